package measure

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/target/service"
	"github.com/assay/assay/report"
)

// checkRestart makes sure, before any load, that an engine-cold phase has a way to make the engine cold.
func (p *phase) checkRestart() error {
	e := p.Engine
	if e == nil {
		return nil
	}
	if e.Weights != "" {
		if _, err := service.PageCacheShare(e.Weights, false); err != nil {
			return fmt.Errorf("phase %s: the weights: %w", p.Name, err)
		}
	}
	if e.Restart != "" || e.Start != "" || p.sender.server.CanUnload() {
		return nil
	}
	why := "this engine cannot be asked to unload its model, and no restart command is given"
	if !e.IfPossible {
		return fmt.Errorf("phase %s: %s\nhint: give --restart 'COMMAND'", p.Name, why)
	}
	p.log.Skipped = why + "; give --restart 'COMMAND'"
	p.journal.note("warning: phase %s is skipped: %s", p.Name, p.log.Skipped)
	return nil
}

// restart makes the engine cold, and logs how.
func (p *phase) restart(ctx context.Context) (err error) {
	e, start := p.Engine, report.Start{Block: p.blocks, Method: "restart"}
	var took time.Duration
	switch {
	case e.Restart != "":
		start.WeightsCached = p.weightsCached()
		took, err = p.run.service.Restart(ctx, e.Restart)
	case e.Start != "":
		if err = p.run.service.Stop(ctx, e.Stop); err == nil {
			start.WeightsCached = p.weightsCached()
			took, err = p.run.service.Start(ctx, e.Start)
		}
	default:
		start.Method, err = "unload", p.sender.server.Unload(ctx)
		start.WeightsCached = p.weightsCached()
	}
	if err != nil {
		return fmt.Errorf("phase %s could not make the engine cold: %w", p.Name, err)
	}
	if start.Method == "restart" {
		start.ReadyUS = new(took.Microseconds())
		p.journal.note("%s: ready %v after the restart", p.Name, took.Round(time.Millisecond))
	}
	p.log.Starts = append(p.log.Starts, start)
	return nil
}

// weightsCached looks at the weights that the scenario names, or that a server on this machine does.
// This machine's page cache is no evidence about another's.
func (p *phase) weightsCached() *float64 {
	path := p.Engine.Weights
	if path == "" && p.sender.endpoint.Local() {
		path = p.sender.server.WeightsPath
	}
	if path == "" {
		return nil
	}
	share, err := service.PageCacheShare(path, p.Engine.DropPageCache)
	if err != nil {
		return nil
	}
	return &share
}
