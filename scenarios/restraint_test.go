package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/scenarios"
)

func planOfSettings(t *testing.T, settings string) (*scenarios.Plan, error) {
	t.Helper()
	var overrides []scenarios.Override
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		overrides = append(overrides, scenarios.Override{Key: key, Value: value})
	}
	return scenarios.Load(t.Context(), "", overrides...)
}

func TestTenRequestsThatWouldBecomeHundredsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"cache=warm cache.shared_prefix=0.5 cache.groups=5000":               "priming 5000 groups",
		"cache=evicted cache.working_set=1000000000":                         "takes 7812500 unmeasured",
		"objectives.ttft=1s search.by=concurrency search.from=500":           "a concurrency of 500",
		"arrival.rate=5 cache=warm cache.shared_prefix=0.5 cache.groups=900": "priming 900 groups",
	} {
		if _, err := planOfSettings(t, "requests=10 "+settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", settings, err, want)
		}
	}
}

func TestTenRequestsThatAreAcceptedStayFew(t *testing.T) {
	for _, settings := range []string{
		"arrival.concurrency=64", "arrival.concurrency=1000000 arrival.together=true", "arrival.concurrency=8 workload.turns=5",
		"arrival.rate=1000000 arrival.concurrency=1000000 cache=warm", "cache=warm cache.pool=1000000", "workload.turns=1000 arrival.concurrency=4",
		"arrival.burst.size=1000000 arrival.burst.every=1s",
	} {
		plan, err := planOfSettings(t, "requests=10 "+settings)
		if err != nil {
			t.Errorf("%s: %v", settings, err)
		} else if most := *plan.Phases[0].Estimate.MaxRequests; most > 199 { // with the most trials and sizing probes
			t.Errorf("%s may send %d requests", settings, most)
		}
	}
}

func TestManyUsersNeedOnlyToBeAskedFor(t *testing.T) {
	for _, settings := range []string{"arrival.concurrency=1024", "requests=10 arrival.concurrency=300 warmup=300", "duration=1s arrival.concurrency=9000"} {
		if _, err := planOfSettings(t, settings); err != nil {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func TestASearchStopsShortOfTooManyUsers(t *testing.T) {
	plan, err := planOfSettings(t, "requests=10 objectives.ttft=1s search.by=concurrency")
	if err != nil {
		t.Fatal(err)
	}
	if to := plan.Phases[0].Search.To; to != 64 || len(plan.Findings) != 1 || plan.Findings[0].Code != "search-shortened" {
		t.Errorf("it goes to %v, with the findings %v", to, plan.Findings)
	}
}

func TestTooManyUsersAreLoweredAndNamed(t *testing.T) {
	for settings, want := range map[string]string{
		"arrival.concurrency=65":                                   "cold 64",
		"arrival.concurrency=1000000":                              "cold 64",
		"arrival.concurrency=300 warmup=0":                         "cold 128",
		"arrival.concurrency=8,300,400":                            "cold/concurrency=8 8, cold/concurrency=64 64",
		"arrival.concurrency=300 workload.input_tokens=200,400":    "cold/input_tokens=200 64, cold/input_tokens=400 64",
		"arrival.concurrency=300 arrival.together=true cache=warm": "warm 128",
		"arrival.concurrency=30 workload.turns=10":                 "replay 11",
		"arrival.concurrency=20 cache=warm arrival.idle=1s":        "warm 12",
	} {
		plan, err := planOfSettings(t, "requests=10 "+settings)
		if err != nil {
			t.Errorf("%s: %v", settings, err)
			continue
		}
		var phases []string
		for _, p := range plan.Phases {
			phases = append(phases, fmt.Sprint(p.Name, " ", p.Load.Concurrency))
		}
		if got := strings.Join(phases, ", "); got != want || len(plan.Findings) == 0 || plan.Findings[0].Code != "concurrency-lowered" {
			t.Errorf("%s: %s with the findings %v, want %s", settings, got, plan.Findings, want)
		}
	}
}

func TestASweepSaysWhatTenRequestsBecome(t *testing.T) {
	for settings, want := range map[string]string{
		"requests=10 arrival.concurrency=8,16,32":                                 "246",
		"requests=10 arrival.rate=1,2,3,4,5,6":                                    "180",
		"requests=10 objectives.ttft=1s search.by=concurrency search.max_steps=5": "690",
		"requests=10 arrival.concurrency=1,2,4":                                   "",
		"requests=100 arrival.concurrency=1,8,64":                                 "",
		"duration=9s arrival.rate=1,50,90":                                        "",
		"duration=1s arrival.concurrency=8,16,32":                                 "",
	} {
		plan, err := planOfSettings(t, settings)
		if err != nil {
			t.Fatal(err)
		}
		_, got, _ := strings.Cut(strings.Join(plan.Warnings, "\n"), "together send up to ")
		if got != want {
			t.Errorf("%s: warned of %q, want %q", settings, got, want)
		}
	}
}
