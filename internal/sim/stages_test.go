package sim

import (
	"testing"
	"time"
)

func publishedStages() Config {
	const us = time.Microsecond
	return Config{
		FirstToken: 34_940 * us, DecodePerToken: 10 * ms,
		Delays: Delays{Outside: 5240 * us, Admission: 2690 * us, Queued: 5650 * us, Delivery: 2040 * us},
	}
}

func TestStagesAddUpToTheFirstTokenAtAnyStreamInterval(t *testing.T) {
	for _, interval := range []int{1, 30} {
		cfg := publishedStages()
		cfg.TokensPerChunk = interval
		withEngine(t, cfg, func(r *rig) {
			r.must(r.do(textPath, streamed("a", 61)).err)
			equal(r, "stages", *r.last().Stages, StageTimes{OutsideUS: 5240, AdmissionUS: 2690, QueueUS: 5650, PrefillUS: 34_940, DeliveryUS: 2040})
			equal(r, "TTFT", r.last().TTFT(), 50_560*time.Microsecond)
		})
	}
}

func TestASpikeReplacesDelays(t *testing.T) {
	cfg := publishedStages()
	var err error
	if cfg.Spike, err = parseSpike("2:tokenize=3ms,admission=616ms,queued=401ms,prefill=277.78ms"); err != nil {
		t.Fatal(err)
	}
	withEngine(t, cfg, func(r *rig) {
		equal(r, "the first TTFT", r.ask("a").TTFT(), 50_560*time.Microsecond)
		e := r.ask("b")
		equal(r, "the second", e.TTFT(), 1340*ms)
		equal(r, "its stages", *e.Stages, StageTimes{5240, 3000, 616_000, 401_000, 312_720, 2040})
	})
	for _, spec := range []string{"2", "0:queued=1s", "2:decode=1s", "2:queued=1"} {
		if _, err := parseSpike(spec); err == nil {
			t.Errorf("%q is taken", spec)
		}
	}
}

func TestTimesCostOnlyTheRequestsThatGetThem(t *testing.T) {
	withEngine(t, Config{FirstToken: 10 * ms, Timings: []string{ShapeLlama}, TimingCost: 2 * ms}, func(r *rig) {
		equal(r, "unasked", r.ask("a").TTFT(), 10*ms)
		contains(r, r.do(textPath, streamed("b", 1, fields{"return_progress": true})).body, `"prompt_progress"`)
		equal(r, "asked", r.last().TTFT(), 12*ms)
	})
}
