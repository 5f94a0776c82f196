package sim

import (
	"encoding/json"
	"net/http"
	"time"
)

// run takes an accepted request through the queue, prefill and decode.
func (x *exchange) run() {
	if x.streaming {
		x.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		x.w.Header().Set("Cache-Control", "no-cache")
		if x.cfg.EarlyRole {
			x.route.begin(x)
		}
		x.flush()
	}
	if !x.await(x.slot) {
		return
	}
	x.kv = x.replica.kv.claim(len(x.prompt), false)
	if !x.await(x.kv) {
		return
	}
	x.entry.Admitted = time.Now()
	if !x.sleepUntil(x.engine.loaded()) {
		return
	}
	x.stopwatch.endStage(&x.stopwatch.times.QueueUS)
	cost := x.prefillCost() // which may wait for the disk
	due := time.Now().Add(cost + x.stopwatch.extraPrefill)
	x.announcePrefill()
	if !x.sleepUntil(due) {
		return
	}
	x.replica.cache.store(x.cacheable(x.prompt))
	x.stopwatch.endStage(&x.stopwatch.times.PrefillUS)
	due = due.Add(x.stopwatch.delays.Delivery)
	if !x.sleepUntil(due) {
		return
	}
	if x.streaming && !x.cfg.EarlyRole {
		x.route.begin(x)
	}
	x.decode(due)
}

// prefillCost looks the prompt up in the cache and prices the rest.
func (x *exchange) prefillCost() time.Duration {
	cost := x.cfg.FirstToken + x.compileCost() + x.encodingCost()
	sought := min(len(x.cacheable(x.prompt))+1, len(x.prompt)) // the last token is never looked for
	for tier, tokens := range x.replica.cache.lookup(x.prompt[:sought]) {
		if x.cfg.Disk != nil && tier == len(x.cfg.Tiers) && tokens > 0 {
			tokens = x.cfg.BlockTokens * x.cfg.Disk.read(x.r.Context(), tokens/x.cfg.BlockTokens)
		}
		x.entry.CachedTokens += tokens
		if tier == 0 {
			x.replica.metrics.queries.Add(float64(len(x.prompt)))
			x.replica.metrics.hits.Add(float64(tokens))
		} else {
			x.replica.metrics.externalHits.Add(float64(tokens))
			cost += time.Duration(tokens) * x.cfg.Tiers[tier-1].LoadPerToken
		}
	}
	x.replica.metrics.promptTokens.Add(float64(len(x.prompt)))
	cost += time.Duration(len(x.prompt)-x.entry.CachedTokens) * x.cfg.PrefillPerToken
	missed := 2*x.entry.CachedTokens < len(x.prompt)
	x.entry.Slow = x.drawnSlow && (missed || !x.cfg.Slow.MissesOnly)
	if x.entry.Slow {
		cost = scale(cost, x.cfg.Slow.Factor)
	}
	return scale(cost, x.prefillNoise)
}

// decode sends the answer, whose first token was due at the given time. The
// schedule is absolute, so a late timer does not delay the tokens after it.
func (x *exchange) decode(due time.Time) {
	stop := x.length
	if x.fault.Kind.breaks() {
		stop = (x.length + 1) / 2
	}
	for sent := 0; sent < stop; sent = x.entry.OutputTokens {
		n := 1
		if sent > 0 {
			n = min(x.cfg.TokensPerChunk, stop-sent)
			due = x.growKV(n, due).Add(x.decodeCost(n))
		}
		if !x.sleepUntil(due) {
			return
		}
		x.produce(n)
		text := x.answer.text(sent, sent+n)
		if sent+n == x.length && !x.fault.Kind.breaks() {
			x.complete(text)
			return
		}
		if x.streaming {
			x.route.delta(x, text)
			x.flush()
		}
	}
	if x.fault.Kind.breaks() {
		x.breakReply()
	} else {
		x.complete("")
	}
}

// growKV finds room for the next tokens, which were due at the given time, and returns when they
// are due now. A request that finds none is preempted: it waits, and then computes its context again.
func (x *exchange) growKV(tokens int, due time.Time) time.Time {
	kv, held := &x.replica.kv, x.kv
	if kv.grow(held, tokens) {
		return due
	}
	x.replica.metrics.preemptions.Inc()
	// As on vLLM it goes to the front of the queue, and does so before anyone else can take its memory.
	x.kv = kv.claim(held.size+tokens, true)
	kv.release(held)
	x.await(x.kv)
	return time.Now().Add(x.cfg.FirstToken + time.Duration(held.size)*x.cfg.PrefillPerToken)
}

func (x *exchange) decodeCost(tokens int) time.Duration {
	running, _ := x.replica.load()
	step := x.cfg.DecodePerToken + time.Duration(max(0, running-1))*x.cfg.DecodePerSequence
	return scale(step, float64(tokens)*x.decodeNoise)
}

func (x *exchange) produce(tokens int) {
	x.entry.LastToken = time.Now()
	if x.entry.OutputTokens == 0 {
		x.entry.FirstToken = x.entry.LastToken
		x.endStages()
	}
	x.entry.OutputTokens += tokens
	x.replica.metrics.outputTokens.Add(float64(tokens))
}

// complete ends the reply with its last text. The cache, the slot and the log
// are seen to first, since a client may act the moment that it sees the end.
func (x *exchange) complete(text string) {
	x.replica.cache.store(x.cacheable(appendTokens(x.prompt, x.text())))
	if x.fault.Kind == "" {
		x.conclude(OutcomeOK)
	} else {
		x.conclude(OutcomeFault)
	}
	if x.streaming {
		x.route.end(x, text)
		x.timesAfterEnd()
	} else {
		writeJSON(x.w, http.StatusOK, x.route.whole(x))
	}
}

// text is the answer so far.
func (x *exchange) text() string { return x.answer.text(0, x.entry.OutputTokens) }

// await reports whether the client is still there once the claim is granted.
func (x *exchange) await(c *claim) bool {
	select {
	case <-c.granted:
	case <-x.r.Context().Done():
	}
	return x.connected()
}

// sleepUntil reports whether the client is still there at time t.
func (x *exchange) sleepUntil(t time.Time) bool {
	if d := time.Until(t); d > 0 {
		x.timer.Reset(d)
		select {
		case <-x.timer.C:
		case <-x.r.Context().Done():
		}
	}
	return x.connected()
}

func (x *exchange) connected() bool { return !x.gone && x.r.Context().Err() == nil }

func (x *exchange) write(p []byte) {
	if _, err := x.w.Write(p); err != nil {
		x.gone = true
	}
}

// flush reports whether the client is still there.
func (x *exchange) flush() bool {
	_ = http.NewResponseController(x.w).Flush() // a failure shows in the next write, or the context
	return x.connected()
}

// frame writes one server-sent event, with a name unless that is empty.
func (x *exchange) frame(event string, v any) {
	data, _ := json.Marshal(v) // the frame types hold only strings and integers
	if event != "" {
		x.write([]byte("event: " + event + "\n"))
	}
	x.write(append(append([]byte("data: "), data...), "\n\n"...))
}
