package measure_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
)

// A call is one request to a made-up provider, whose tokens are words.
type call struct {
	w http.ResponseWriter
	*http.Request
	input, limit int
}

func (c call) send(format string, args ...any) {
	fmt.Fprintf(c.w, "data: "+format+"\n\n", args...)
	c.w.(http.Flusher).Flush()
}

// say sends tokens 10 ms apart.
func (c call) say(field string, tokens int) {
	for range tokens {
		time.Sleep(10 * time.Millisecond)
		c.send(`{"choices":[{"delta":{%q:" word"}}]}`, field)
	}
}

func (c call) end(reason string, output, beyond int) {
	c.send(`{"choices":[{"delta":{},"finish_reason":%q}]}`, reason)
	c.send(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`, c.input, output, c.input+output+beyond)
}

func (c call) answer() {
	c.say("content", c.limit)
	c.end("length", c.limit, 0)
}

func hosted(t *simtest.T, answer func(call)) measure.Options {
	o := at(t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct {
			Messages []struct{ Content string }
			Old      int `json:"max_tokens"`
			New      int `json:"max_completion_tokens"`
		}
		if !strings.HasSuffix(r.URL.Path, "/chat/completions") || json.NewDecoder(r.Body).Decode(&body) != nil {
			http.NotFound(w, r)
			return
		}
		c := call{w: w, Request: r, input: 7, limit: body.Old + body.New}
		for _, m := range body.Messages {
			c.input += len(strings.Fields(m.Content))
		}
		answer(c)
	})))
	o.Endpoint.Model, o.Telemetry.Off = "m", true
	return o
}

func TestAServiceThatNeedsRoomForItsAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		least int
		short func(call)
	}{
		"refuses under 16":        {16, func(c call) { http.Error(c.w, "too small", http.StatusBadRequest) }},
		"refuses while it thinks": {30, func(c call) { http.Error(c.w, "the limit was reached", http.StatusBadRequest) }},
		"says nothing":            {30, func(c call) { c.end("length", 0, 0) }},
		"thinks in the total":     {30, func(c call) { c.end("length", 0, c.limit) }},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			o := hosted(t, func(call call) {
				if call.limit < c.least {
					c.short(call)
				} else {
					call.answer()
				}
			})
			r := measured(t, planOf(t, "", append(sized("2", "64", "32"), "cache={state: evicted, working_set: 300}")...), o)
			r.wantAllOK()
			r.wantLengths(true)
			for _, code := range []string{"sizing-failed", "preparation-failed", "refused-fields"} {
				r.wantFinding(code, false)
			}
		})
	}
}

func TestTheTrialWaitsOutARateLimit(t *testing.T) {
	t.Parallel()
	for header, lifts := range map[string]time.Duration{"": 7 * time.Second, "50s": 50 * time.Second, "1h": time.Hour} {
		simtest.Subtest(t, "reset "+header, func(t *simtest.T) {
			began := time.Now()
			o := hosted(t, func(c call) {
				if time.Since(began) >= lifts {
					c.answer()
					return
				}
				c.w.Header().Set("X-Ratelimit-Reset-Requests", header)
				http.Error(c.w, "slow down", http.StatusTooManyRequests)
			})
			if plan := planOf(t, "", sized("1", "32", "2")...); lifts == time.Hour {
				refusal(t, plan, o, "429")
			} else {
				measured(t, plan, o).wantAllOK()
			}
		})
	}
}

func TestACapOnCostHoldsWhateverIsBilled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ thinksEach, thinksOnce, preamble int }{
		"reasoning that grows with the cap": {thinksEach: 3},
		"reasoning beyond the cap":          {thinksOnce: 300},
		"a gateway's own prompt":            {preamble: 400},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			var billed atomic.Int64
			o := hosted(t, func(call call) {
				thought := c.thinksEach*call.limit + c.thinksOnce
				call.input += c.preamble
				billed.Add(int64(call.input + call.limit + thought))
				call.say("content", call.limit)
				call.end("length", call.limit, thought)
			})
			prompts := fileOf(t, "prompts.txt", "Say a word.\nSay another.\n")
			r := measured(t, planOf(t, "", "requests=200", "workload.dataset="+prompts, "workload.output_tokens=50", "arrival.concurrency=8",
				"price={input: 1000, output: 1000}", "limits.total_cost=15"), o)
			if spent := r.Spent.InputTokens + r.Spent.OutputTokens; billed.Load() > 15_000 || spent != billed.Load() || spent < 7000 || r.Status != report.Partial {
				t.Errorf("%d tokens were billed and %d reported under a cap of 15000, and the run is %s", billed.Load(), spent, r.Status)
			}
		})
	}
}

func TestTheReportSaysWhatWasAmissInTheReplies(t *testing.T) {
	t.Parallel()
	for finding, c := range map[string]struct {
		answer    func(call)
		itl, tpot float64 // -1 is unknown
	}{
		"odd-finish":    {func(c call) { c.say("content", 5); c.end("recitation", 5, 0) }, 10, 10},
		"usage-mended":  {func(c call) { c.say("content", 5); c.end("stop", 5, 300) }, 10, 10},
		"usage-doubted": {func(c call) { c.say("content", 5); c.end("stop", 300, 0) }, -1, -1},
		"hidden-reasoning": {func(c call) {
			c.say("reasoning", 3)
			time.Sleep(time.Second)
			c.say("content", 5)
			c.end("stop", 5, 300)
		}, 10, 10},
		"no-finish-reason": {func(c call) { c.say("content", 5); c.end("", 5, 0); c.send("[DONE]") }, 10, 10},
		"buffered": {func(c call) {
			time.Sleep(time.Second)
			for range 5 {
				c.send(`{"choices":[{"text":" word"}]}`)
			}
			c.end("stop", 5, 0)
		}, 0, 0},
	} {
		simtest.Subtest(t, finding, func(t *simtest.T) {
			r := measured(t, planOf(t, "", append(sized("2", "32", "400"), "workload.natural_stop=true")...), hosted(t, c.answer))
			r.wantAllOK()
			r.wantFinding(finding, true)
			r.wantFinding("no-usage", false)
			if p := r.Phases[0]; value(p.ITL.Mean) != c.itl || value(p.TPOT.Mean) != c.tpot {
				t.Errorf("ITL is %v ms and TPOT %v", value(p.ITL.Mean), value(p.TPOT.Mean))
			}
		})
	}
}

func TestAReplyEndsWithItsAnswerAndNotWithItsStream(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		answer      func(call)
		end, linger time.Duration
	}{
		"after usage":   {call.answer, 40 * ms, 0},
		"with no usage": {func(c call) { c.say("content", 4); c.send(`{"choices":[{"finish_reason":"stop"}]}`) }, 40 * ms, 2000 * ms},
		"with a finish reason in every chunk": {func(c call) {
			for i := range 4 {
				time.Sleep(time.Second)
				c.send(`{"choices":[{"text":" word","finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, c.input, i+1)
			}
		}, 4000 * ms, 2000 * ms},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			r := measured(t, planOf(t, "", sized("3", "32", "4")...), hosted(t, func(call call) {
				c.answer(call)
				for call.Context().Err() == nil {
					select {
					case <-time.After(30 * ms):
						call.send(`{"choices":[]}`)
					case <-call.Context().Done():
					}
				}
			}))
			r.wantAllOK()
			r.wantFinding("late-end", c.linger > 0)
			for _, rec := range r.measured() {
				if rec.EndUS != c.end.Microseconds() || rec.LingerUS != c.linger.Microseconds() || len(rec.ChunksUS) != 4 || rec.Lag.ClientUS != 0 {
					t.Errorf("%d chunks ended at %d µs, and the client stayed %d more and lagged %d", len(rec.ChunksUS), rec.EndUS, rec.LingerUS, rec.Lag.ClientUS)
				}
			}
		})
	}
}

func TestUsersDoNotWaitForAnEndThatIsAlwaysLate(t *testing.T) {
	t.Parallel()
	pause := func(c call) {
		select {
		case <-time.After(30 * time.Millisecond):
		case <-c.Context().Done():
		}
	}
	for name, c := range map[string]struct {
		after     func(call)
		waits     bool
		reasoning int
	}{
		"prompt":    {after: func(call) {}},
		"late":      {after: pause},
		"very late": {after: func(c call) { <-c.Context().Done() }},
		"with more usage": {waits: true, reasoning: 9, after: func(c call) {
			c.end("length", c.limit, 9)
			pause(c)
		}},
		"with the server's times": {waits: true, after: func(c call) {
			pause(c)
			c.send(`{"choices":[],"timings":{"prompt_ms":1}}`)
		}},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			r := measured(t, planOf(t, "", append(sized("24", "32", "4"), "arrival.concurrency=2")...), hosted(t, func(call call) {
				call.answer()
				c.after(call)
				call.send("[DONE]")
			}))
			r.wantAllOK()
			for _, rec := range r.measured()[12:] {
				if rec.LingerUS > 0 != c.waits || rec.HiddenTokens != c.reasoning || rec.NewConnection != (name == "very late") || rec.Lag.ClientUS != 0 {
					t.Fatalf("%+v", rec)
				}
			}
			if users := r.Phases[0].Concurrency.Mean; !c.waits && value(users) < 1.8 {
				t.Errorf("%v of 2 users were in flight", value(users))
			}
		})
	}
}
