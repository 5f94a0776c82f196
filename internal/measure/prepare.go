package measure

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// prepare brings the cache and the engine into the state that a block is to meet.
func (p *phase) prepare(ctx context.Context, block scenarios.Block) error {
	if p.Reset {
		if err := p.reset(ctx); err != nil {
			return err
		}
	}
	for _, part := range p.work.Prepare(block) {
		if err := p.fillCaches(ctx, part); err != nil {
			return err
		}
	}
	if p.Engine != nil {
		if err := p.restart(ctx); err != nil {
			return err
		}
	}
	sleep(ctx, p.Idle)
	return nil
}

// fillCaches sends a part to each of the target's URLs.
func (p *phase) fillCaches(ctx context.Context, part scenarios.LoadPart) error {
	router := p.sender.router
	defer router.rotation.Store(0)
	for i := range router.urls {
		router.rotation.Store(int64(i))
		if err := p.fillCache(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// fillCache sends priming or a working set. What the server turns away is sent again for as long as
// that gets anywhere, since the verdict would otherwise blame the cache.
func (p *phase) fillCache(ctx context.Context, part scenarios.LoadPart) (err error) {
	defer func() { p.onEnd = nil }()
	var pending map[int64]bool // by place in the part; nil is all
	retry(ctx, func(last bool) nextTry {
		declined := map[int64]bool{}
		var pause time.Duration
		var lost *record.Record
		p.onEnd = func(rec *record.Record) {
			if rec.Status == record.OK || rec.Status == record.Cancelled || rec.Purpose != record.Prime && rec.Purpose != record.Evict {
				return
			}
			if next := ifTurnedAway(rec); next.again && !last {
				declined[rec.Session] = true
				pause = max(pause, next.after)
			} else {
				lost = rec
			}
		}
		_, err = p.sendWithProgress(ctx, p.log.Name+", preparing", only(part, pending), nil)
		if lost != nil {
			p.find("preparation-failed", "a request that was to prime or fill the cache failed as %s, so the cache may not be as planned: %s", lost.Status, lost.Error)
		}
		progressed := len(declined) < len(pending)
		pending = declined
		return nextTry{again: err == nil && len(declined) > 0, after: pause, progressed: progressed}
	})
	return err
}

// only gives each session its place as its ID, and keeps those at the places, or with nil all.
func only(part scenarios.LoadPart, places map[int64]bool) scenarios.LoadPart {
	all := part.Sessions
	part.Sessions = func(yield func(record.Session) bool) {
		place := int64(0)
		for s := range all {
			s.ID = place
			if (places == nil || places[place]) && !yield(s) {
				return
			}
			place++
		}
	}
	return part
}

// reset calls the engine's reset route. The phase's own prompts are new, and would miss whatever the
// route did, so the first reset is tested with a prompt that is seen to be cached before it.
func (p *phase) reset(ctx context.Context) error {
	if p.blocks > 0 {
		p.callReset(ctx)
		return nil
	}
	prompt := p.work.Sample()
	prompt.OutputTokens = p.sender.body.LeastOutput()
	var cached [3]int // when new, when sent again, and after the reset
	answered := true
	for i := range cached {
		if i == 2 && !p.callReset(ctx) {
			return nil
		}
		rec, err := p.sender.sendRetrying(ctx, p, record.Trial, prompt, ifTurnedAway)
		if err != nil {
			return err
		}
		answered = answered && rec.Status == record.OK
		if rec.CachedTokens != nil {
			cached[i] = *rec.CachedTokens
		}
	}
	switch fresh, primed, after := cached[0], cached[1], cached[2]; {
	case !answered || primed <= fresh:
		p.find("reset-unproven", "the server answered the cache reset with %.100q, but no count of cached tokens shows that it did anything", p.log.Reset)
	case 2*after > fresh+primed:
		p.find("reset-failed", "the server answered the cache reset with %.100q, yet a prompt from before it still found %d tokens cached", p.log.Reset, after)
	}
	return nil
}

func (p *phase) callReset(ctx context.Context) bool {
	for _, s := range slices.Backward(p.sender.router.servers()) {
		answer, err := s.server.ResetCache(ctx)
		if err != nil {
			p.log.Reset = ""
			p.find("reset-failed", "the cache was not reset: %v", err)
			return false
		}
		p.log.Reset = answer
	}
	return true
}

// controlPairs is enough for a median that one slow request does not decide.
const controlPairs = 3

// calibrate sends what a phase needs to know beforehand, alone and unmeasured: a typical request, whose
// time spaces the start of the load, and the same prompt twice over, to see what a cache hit looks like.
func (p *phase) calibrate(ctx context.Context) error {
	load := p.log.Load
	counts := p.sender.server.Identity.CacheCounts
	paced := !load.Varying && (load.Scheduled() || load.Concurrency > 1)
	reuses := p.Cache == record.Warm || p.Cache == record.Replay
	pairs := 0
	switch {
	case p.Agreement || p.Cache == record.Evicted:
		paced = false
	case reuses && (counts != report.CountsTrue || p.ColdTwin == ""):
		pairs = controlPairs
	case reuses && paced, counts == report.CountsUnknown && !p.sender.sawCachedTokens:
		pairs = 1
	}
	if pairs == 0 && paced {
		_, err := p.timeAlone(ctx, record.Trial, p.work.Sample(), true)
		return err
	}
	for i := range pairs {
		// The request that sets the pace is the one that is as warm as the phase will be.
		setsPace := paced && i == 0
		sample := p.work.Sample()
		tokens, err := p.timeAlone(ctx, record.Control, sample, setsPace && !reuses)
		if tokens > 0 {
			sample.ReusableTokens = tokens
			_, err = p.timeAlone(ctx, record.Control, sample, setsPace && reuses)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// timeAlone sends a request, and returns its prompt's length, or 0 if it failed. Unless it sets the
// phase's pace, its answer is cut short.
func (p *phase) timeAlone(ctx context.Context, purpose record.Purpose, request record.Request, setsPace bool) (int, error) {
	if !setsPace {
		request.OutputTokens = p.sender.body.LeastOutput()
	}
	rec, err := p.sender.sendRetrying(ctx, p, purpose, request, ifTurnedAway)
	if err != nil || rec.Status != record.OK {
		return 0, err
	}
	if setsPace {
		p.pace = time.Duration(rec.EndUS) * time.Microsecond
	}
	if rec.InputTokens != nil {
		return *rec.InputTokens, nil
	}
	return max(request.InputTokens, 1), nil
}
