//go:build unix

package measure_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
)

// restartable serves an engine that the returned command replaces with a new one.
func restartable(t *simtest.T) (o measure.Options, command string) {
	mark := filepath.Join(t.TempDir(), "restart")
	var mu sync.Mutex
	engine := sim.New(sim.Config{})
	url := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if os.Remove(mark) == nil {
			engine = sim.New(sim.Config{})
		}
		current := engine
		mu.Unlock()
		current.ServeHTTP(w, r)
	}))
	return at(url), fmt.Sprintf("touch '%s'", mark)
}

const engineCold = "phases: [{cache: engine-cold, requests: 4, workload: {input_tokens: 256, output_tokens: 2}, engine: {times: 2%s}}]"

func TestARestartIsProvedByTheCacheItLoses(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, restart := restartable(t)
		for command, want := range map[string]report.Verdict{restart: report.Confirmed, "true": report.Refuted} {
			r := measured(t, planOf(t, fmt.Sprintf(engineCold, ""), "engine.restart="+command), o)
			r.wantAllOK()
			r.wantFinding("weights-in-page-cache", true)
			if starts := r.wantVerdict("engine-cold", want).Starts; len(starts) != 2 || starts[1].ReadyUS == nil || starts[1].FirstTTFTUS == nil {
				t.Errorf("the starts are %+v", starts)
			}
		}
	})
}

func TestAFileRunsCommandsOnlyIfAllowed(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, restart := restartable(t)
		plan := planOf(t, fmt.Sprintf(engineCold, fmt.Sprintf(", restart: %q", restart)))
		refusal(t, plan, o, "--allow-commands")
		o.AllowCommands = true
		measured(t, plan, o).wantVerdict("engine-cold", report.Confirmed)
	})
}

func TestAnEngineThatCannotBeMadeCold(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := restartable(t)
		refusal(t, planOf(t, fmt.Sprintf(engineCold, "")), o, "--restart")
		measured(t, planOf(t, fmt.Sprintf(engineCold, ", if_possible: true")), o).wantFinding("phase-skipped", true)

		r := measured(t, planOf(t, fmt.Sprintf(engineCold, ""), "engine.restart=echo no such container; exit 3"), o)
		if want := "phase engine-cold could not make the engine cold: the restart command: exit status 3; its output ends:\nno such container"; r.Status != report.Partial || r.Stopped != want {
			t.Errorf("the run is %s: %q", r.Status, r.Stopped)
		}
	})
}
