package measure

import (
	"context"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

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
