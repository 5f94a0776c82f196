package compare

import (
	"reflect"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
)

func TestTellUnknowns(t *testing.T) {
	for _, c := range []struct {
		setting string
		values  []string
		unknown bool
	}{
		{"cache_verdict", []string{"confirmed", "unverified", "confirmed"}, true},
		{"cache_verdict", []string{"confirmed", "unverified", "refuted"}, false},
		{"input_tokens", []string{"128.00", "128.50", ""}, true},
		{"input_tokens", []string{"128.00", "107.00", ""}, false},
		{"output_tokens", []string{"16.00", "16.00", "13.00"}, true}, // the last counts chunks
		{"output_tokens", []string{"16.00", "13.00", "16.00"}, false},
		{"slots", []string{"4", "", ""}, true},
		{"server.process", []string{"recorded", "not recorded", "recorded"}, true},
		{"proxy", []string{"", "squid", ""}, false},
		{"labels.engine", []string{"", "a", ""}, false},
	} {
		var d differences
		d.add(c.setting, Conditions, "", c.values)
		if got := TellUnknowns(d, func(run int) bool { return run == 2 })[0].Kind; (got == Unknown) != c.unknown {
			t.Errorf("%s %q is of the kind %s", c.setting, c.values, got)
		}
	}
}

func TestAComparisonHoldsCostsAndSetups(t *testing.T) {
	var runs []analysis.Run
	for i, s := range []*server{newServer("one", 1), newServer("four", 1)} {
		s.run.GPUs, s.run.GPUHourPrice = float64(1+3*i), 2
		runs = append(runs, s.make(t, step(4)))
	}
	runs[0].Config = setup.New(setup.Section{Host: telemetry.Server, Settings: map[string]string{"engine.quantization_by_name": "Q8_0", setup.ModelBytes: "143",
		"process.command": "llama-server", "process.-np": "4", "process.--metrics": "true", "gpu.0.name": "H100"}})
	c := build(t, runs...)
	must(t, Check(encode(t, c), runs))
	cost := figure(t, c.Matches[0], "cost_per_million_output_tokens", "")
	if r := cost[1].Ratio; !near(r.Value, 4) || r.Interval == nil || *c.Ranking[0].At[0].Economics.CostPerMillionOutput != cost[0].Value ||
		*c.Sweeps[0].Points[1].Economics.CostPerMillionOutput != cost[1].Value {
		t.Errorf("four GPUs cost %+v of one, and the best is %+v", r, c.Ranking[0])
	}
	if got, want := c.Runs[0].Setup, (&Setup{Quantization: "Q8_0", Bytes: 143, Flags: []string{"--metrics", "-np 4"}, GPUs: []string{"H100"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
