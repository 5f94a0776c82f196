package measure

import (
	"context"
	"net/http"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// longestPause is the most that is waited for a server that turned an unmeasured request away.
const longestPause = 2 * time.Minute

// turnedAway returns how long to wait before sending again a request that the server declined for
// now. Such a request costs no tokens, so sending it again keeps the plan's bound on them.
func turnedAway(rec *record.Record) (pause time.Duration, again bool) {
	pause = max(pauseAtLeast, time.Duration(rec.RetryAfterUS)*time.Microsecond)
	return pause, pause <= longestPause && (rec.HTTPStatus == http.StatusTooManyRequests || rec.HTTPStatus >= http.StatusInternalServerError)
}

// prepare sends a stage that sets the cache up. Priming and working sets that the server turns away
// are sent again while that gets anywhere, since the verdict would otherwise blame the cache.
func (r *Runner) prepare(ctx context.Context, p *phase, stage scenarios.Stage) error {
	defer func() { p.ended = nil }()
	var pending map[int64]bool // by place in the stage; nil is all
	for stuck := 0; ; {
		declined, wait := map[int64]bool{}, time.Duration(0)
		var lost *record.Record
		p.ended = func(rec *record.Record) {
			if rec.Status == record.OK || rec.Status == record.Cancelled || rec.Purpose != record.Prime && rec.Purpose != record.Evict {
				return
			}
			if pause, again := turnedAway(rec); again && stuck < attempts-1 {
				declined[rec.Session], wait = true, max(wait, pause)
			} else {
				lost = rec
			}
		}
		_, err := r.shown(ctx, p, p.log.Name+", preparing", only(stage, pending), nil)
		if lost != nil {
			r.find("preparation-failed", p.log.Name, "a request that was to prime or fill the cache failed as %s, so the cache may not be as planned: %s", lost.Status, lost.Error)
		}
		if err != nil || len(declined) == 0 {
			return err
		}
		stuck++
		if len(declined) < len(pending) {
			stuck = 0
		}
		pending = declined
		sleep(ctx, wait)
	}
}

// only gives each session its place as its ID, and keeps those at the places, or with nil all.
func only(stage scenarios.Stage, places map[int64]bool) scenarios.Stage {
	all := stage.Sessions
	stage.Sessions = func(yield func(record.Session) bool) {
		place := int64(0)
		for s := range all {
			s.ID = place
			if (places == nil || places[place]) && !yield(s) {
				return
			}
			place++
		}
	}
	return stage
}

// ask is alone for a request that is sent again if the server turns it away.
func (r *Runner) ask(ctx context.Context, p *phase, purpose record.Purpose, request record.Request) (*record.Record, error) {
	for attempt := 1; ; attempt++ {
		rec, err := r.alone(ctx, p, purpose, request)
		if err != nil {
			return nil, err
		}
		pause, again := turnedAway(rec)
		if !again || attempt == attempts {
			return rec, nil
		}
		sleep(ctx, pause)
	}
}

// reset calls the engine's reset route. The phase's own prompts are new, and would miss whatever the
// route did, so the first reset is tested with a prompt that is seen to be cached before it.
func (r *Runner) reset(ctx context.Context, p *phase) error {
	if p.blocks > 0 {
		r.callReset(ctx, p)
		return nil
	}
	witness := p.work.Sample()
	witness.OutputTokens = r.body.LeastOutput()
	var cached [3]int // when new, when sent again, and after the reset
	answered := true
	for i := range cached {
		if i == 2 && !r.callReset(ctx, p) {
			return nil
		}
		rec, err := r.ask(ctx, p, record.Trial, witness)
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
		r.find("reset-unproven", p.log.Name, "the server answered the cache reset with %.100q, but no count of cached tokens shows that it did anything", p.log.Reset)
	case 2*after > fresh+primed:
		r.find("reset-failed", p.log.Name, "the server answered the cache reset with %.100q, yet a prompt from before it still found %d tokens cached", p.log.Reset, after)
	}
	return nil
}

func (r *Runner) callReset(ctx context.Context, p *phase) bool {
	answer, err := r.server.ResetCache(ctx)
	p.log.Reset = answer
	if err != nil {
		p.log.Reset = ""
		r.find("reset-failed", p.log.Name, "the cache was not reset: %v", err)
	}
	return err == nil
}
