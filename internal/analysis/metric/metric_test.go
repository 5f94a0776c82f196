package metric

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/report"
)

func TestEachMetricReadsTheFieldOfItsName(t *testing.T) {
	for _, m := range All {
		if Named(m.Name) != m {
			t.Errorf("%s is declared twice", m.Name)
		}
		var p report.Phase
		fill := func(format string, name string) {
			if err := json.Unmarshal(fmt.Appendf(nil, format, name), &p); err != nil {
				t.Fatal(err)
			}
		}
		var found bool
		switch {
		case m.Latency != nil || m.PhaseOnly != nil:
			fill(`{%q: {"p95": 7}}`, m.Name)
			found = Statistic(m.In(&p), "p95") != nil
		case m.Rate != nil:
			fill(`{"throughput": {%q: 7}}`, m.Name)
			found = m.Rate(&p.Throughput) != nil
		case m.StartUS != nil:
			fill(`{"starts": [{%q: 7}]}`, strings.TrimSuffix(m.Name, "_ms")+"_us")
			found = m.StartUS(&p.Starts[0]) != nil
		default:
			continue
		}
		if !found {
			t.Errorf("%s reads another field", m.Name)
		}
	}
}

func TestWaitsCountFromThePlanUnderASchedule(t *testing.T) {
	if TTFT.Under(true) != TTFTFromPlan || E2E.Under(true) != E2EFromPlan || ITL.Under(true) != ITL || TTFT.Under(false) != TTFT {
		t.Error("the wrong metric stands in")
	}
}
