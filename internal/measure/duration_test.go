package measure_test

import (
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
)

func TestALongRunSaysFirstHowLongItWillTake(t *testing.T) {
	slow := sim.Config{Slots: 1, FirstToken: time.Second, PrefillPerToken: 50 * time.Millisecond, DecodePerToken: time.Second}
	for want, sets := range map[string][]string{
		"will take about 2 min;":         append(sized("14", "80", "4"), "arrival.concurrency=1"), // 8 s each
		"will take about 42 s to 3 min;": append(sized("15", "80", "4"), "arrival.concurrency=4"), // in fact 2m40s, with its one slot
		"will take about 60 s;":          {"duration=60s", "arrival.concurrency=1"},
		"smoke: ":                        append(sized("2", "80", "2"), "arrival.concurrency=1"),
	} {
		simtest.Run(t, func(t *simtest.T) {
			var said strings.Builder
			o, _ := simulate(t, slow)
			o.Progress = progress.New(&said)
			measured(t, planOf(t, "smoke", sets...), o)
			if got := said.String(); !strings.Contains(got, want) || strings.Count(got, "will take") != strings.Count(want, "will take") {
				t.Errorf("want %q of:\n%s", want, got)
			}
		})
	}
}

func TestQuickAnswersWithinAMinuteOnAVerySlowServer(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{Slots: 1, FirstToken: time.Second, PrefillPerToken: 30 * time.Millisecond, DecodePerToken: 300 * time.Millisecond})
		began := time.Now()
		if r := measured(t, planOf(t, "quick"), o); time.Since(began) > time.Minute || r.Phases[0].Requests.OK == 0 {
			t.Errorf("after %v it has %+v", time.Since(began), r.Phases[0].Requests)
		}
	})
}
