package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// route is what differs between the generation APIs.
type route interface {
	// fields lists the body fields, beyond commonFields, that OpenAI's API has.
	fields() []string
	// prompt returns the prompt's tokens and the cap on the answer, if any.
	prompt(*Config, *request) ([]uint32, *int, *refusal)
	// begin, delta, end and fail write frames; begin's carry no token.
	begin(*exchange)
	delta(x *exchange, text string)
	end(x *exchange, text string)
	fail(*exchange, *refusal)
	// whole is the body of an unstreamed reply.
	whole(*exchange) any
}

// exchange is one generation request, from arrival to its last byte.
type exchange struct {
	engine *Engine
	cfg    *Config
	route  route
	w      http.ResponseWriter
	r      *http.Request

	req       request
	prompt    []uint32
	answer    answer
	length    int    // of the whole answer, in tokens
	most      int    // the cap on that
	finish    string // "stop" or "length"
	call      string // the tool that the answer calls, if any
	called    bool   // its name has been sent
	streaming bool
	fault     Fault

	prefillNoise, decodeNoise float64
	drawnSlow                 bool // within Slow.Share

	replica   *replica
	slot, kv  *claim
	timer     *time.Timer
	events    int  // frames of a Responses stream so far
	gone      bool // a write failed
	stopwatch stopwatch
	entry     Entry
}

func (x *exchange) serve() {
	x.entry = Entry{
		ID: x.r.Header.Get("X-Request-Id"), Path: x.r.URL.Path, Header: x.r.Header,
		Status: http.StatusOK, Arrived: time.Now(),
	}
	x.timer = time.NewTimer(0)
	defer x.conclude(OutcomeCancelled) // unless it has ended otherwise
	f := x.parse()
	if f == nil {
		f = x.accept()
	}
	switch {
	case f != nil:
		x.entry.Status = f.Code
		x.conclude(OutcomeRefused)
		f.send(x.w)
	case x.fault.Kind == FaultHang:
		x.entry.Status = 0
		<-x.r.Context().Done()
	default:
		x.run()
	}
}

// parse reads the request and decides what the answer will be.
func (x *exchange) parse() (f *refusal) {
	if f = x.engine.checkAccess(x.r); f != nil {
		return f
	}
	if x.route == (transcriptionsRoute{}) {
		return x.hear()
	}
	if x.entry.Body, f = x.cfg.read(x.w, x.r, &x.req); f != nil {
		return f
	}
	if f = x.cfg.checkFields(x.entry.Body, x.route.fields()); f != nil {
		return f
	}
	prompt, limit, f := x.route.prompt(x.cfg, &x.req)
	if f != nil {
		return f
	}
	if _, ok := x.route.(interface{ generatesNothing() }); ok {
		x.prompt, x.entry.PromptTokens, x.answer = prompt, len(prompt), newAnswer(nil, x.cfg.Variant)
		return nil
	}
	if x.prompt, x.length, f = x.cfg.fit(prompt, limit); f != nil {
		return f
	}
	x.entry.PromptTokens, x.most = len(x.prompt), x.length
	x.answer = newAnswer(x.prompt, x.cfg.Variant)
	x.finish = "length"
	natural := x.answer.naturalLen(x.cfg.AnswerTokens)
	if !x.cfg.NoIgnoreEOS {
		if x.req.IgnoreEOS {
			return nil
		}
		natural = max(natural, x.req.MinTokens)
	}
	if natural < x.length {
		x.length, x.finish = natural, "stop"
	}
	return nil
}

// accept numbers the request, makes its random draws, and finds it a place in a queue.
func (x *exchange) accept() *refusal {
	if wait := x.engine.limit.take(); wait > 0 {
		return x.throttle(wait)
	}
	x.entry.N = int(x.engine.accepted.Add(1))
	x.draw()
	x.script(x.most)
	x.streaming = x.req.Stream && x.fault.Kind != FaultJSONBody
	switch x.fault.Kind {
	case Fault429:
		return x.throttle(cmp.Or(x.fault.RetryAfter, time.Second))
	case Fault503:
		return refuse(http.StatusServiceUnavailable, "", "The server is overloaded.")
	case FaultHang:
		return nil
	case FaultEmpty:
		x.length, x.finish, x.call = 0, "stop", ""
	case FaultEndlessStream:
		x.length = math.MaxInt
	}
	x.delayUntilQueued()
	x.slot = x.replica.slots.claim(1, false)
	if x.slot == nil {
		return refuse(http.StatusServiceUnavailable, "", "The request queue is full.")
	}
	return nil
}

// draw depends on the seed and the request's number alone, and always draws in
// one order, so that changing one setting leaves the other draws as they were.
func (x *exchange) draw() {
	seed := mix(x.cfg.Seed, uint64(x.entry.N))
	rng := rand.New(rand.NewPCG(seed, mix(seed, 0)))
	x.entry.Replica = int(rng.Float64() * float64(x.cfg.Replicas))
	x.replica = x.engine.replicas[x.entry.Replica]
	x.drawnSlow = rng.Float64() < x.cfg.Slow.Share
	x.prefillNoise = math.Exp(x.cfg.Jitter * rng.NormFloat64())
	x.decodeNoise = math.Exp(x.cfg.Jitter * rng.NormFloat64())
	x.fault = pickFault(x.cfg.Faults, x.entry.N, rng)
	x.entry.Fault = x.fault.Kind
}

func (x *exchange) throttle(wait time.Duration) *refusal {
	seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
	x.w.Header().Set("Retry-After", seconds)
	return refuse(http.StatusTooManyRequests, "", "Rate limit reached. Try again in %s s.", seconds)
}

// conclude frees the slot and logs the request, the first time it is called.
func (x *exchange) conclude(outcome Outcome) {
	if x.entry.Outcome != "" {
		return
	}
	if x.kv != nil {
		x.replica.kv.release(x.kv)
	}
	if x.slot != nil {
		x.replica.slots.release(x.slot)
	}
	x.entry.Outcome, x.entry.Ended = outcome, time.Now()
	if x.cfg.OnRequest != nil {
		x.cfg.OnRequest(x.entry)
	}
}

// id is the reply's id, which holds the client's as on vLLM.
func (x *exchange) id(prefix string) string {
	if x.gives(ShapeTRTPerf) {
		return prefix + strconv.Itoa(x.entry.N)
	}
	return prefix + cmp.Or(x.entry.ID, strconv.Itoa(x.entry.N))
}

// cachedDetails is nil where the engine leaves the count out.
func (x *exchange) cachedDetails() *cachedDetails {
	mode, n := x.cfg.Cached, x.entry.CachedTokens
	switch {
	case mode == CachedOmitted, mode == CachedOmitZero && n == 0:
		return nil
	case mode == CachedZero:
		return &cachedDetails{}
	default:
		return &cachedDetails{n}
	}
}

type cachedDetails struct {
	CachedTokens int `json:"cached_tokens"`
}
