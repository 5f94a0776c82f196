package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

// A trial is twenty measured prompts of 1,000 tokens, with a TTFT of 100 ms and a template of 24.
type trial struct {
	run     Run
	plan    PhaseLog
	records []*record.Record
}

type step func(*trial)

const omitted = -1

// cached gives the requests these counts in turn.
func cached(counts ...int) step {
	return each(func(i int, r *record.Record) {
		if r.CachedTokens = new(counts[i%len(counts)]); *r.CachedTokens == omitted {
			r.CachedTokens = nil
		}
	})
}

func each(edit func(int, *record.Record)) step {
	return func(t *trial) {
		for i, r := range t.records {
			if r.Measured {
				edit(i, r)
			}
		}
	}
}

func prompts(input, reusable int) step {
	return each(func(_ int, r *record.Record) { r.InputTokens, r.ReusableTokens = new(input), reusable })
}

func engine(counts CacheCounts, block int) step {
	return func(t *trial) { t.run.Engine.CacheCounts, t.run.Engine.CacheBlockTokens = counts, block }
}

func counters(queries, hits int64) step {
	return func(t *trial) { t.plan.Counters = &CacheCounters{queries, hits} }
}

func control(reusable, count int, ttftMS int64) step {
	return func(t *trial) {
		r := unmeasured(request(0, -9*second, ttftMS*1000), record.Control)
		r.ReusableTokens, r.CachedTokens = reusable, new(count)
		if count == omitted {
			r.CachedTokens = nil
		}
		t.records = append(t.records, r)
	}
}

func restarted(t *trial) {
	t.plan.Starts = []Start{{Method: "restart", WeightsCached: new(0.0)}}
	t.records[0].ReusableTokens = 1000
}

func newTrial(intent record.Cache, n int, steps ...step) *trial {
	t := &trial{testRun(), closedLoop("p", 1), steady(n, nil)}
	t.plan.Cache, t.plan.TemplateTokens = intent, new(24)
	if intent != record.Cold && intent != record.EngineCold {
		prompts(1000, 1000)(t)
	}
	for _, s := range steps {
		s(t)
	}
	return t
}

func TestCacheVerdicts(t *testing.T) {
	unknown, noTemplate := engine(CountsUnknown, 0), step(func(t *trial) { t.plan.TemplateTokens = nil })
	laterTurns := each(func(i int, r *record.Record) { r.Turn, r.ReusableTokens = i%2, i%2*600 })
	for _, c := range []struct {
		name    string
		intent  record.Cache
		steps   []step
		want    Verdict
		hitRate string
		reason  string
	}{
		{"template and nonce digits hit", record.Cold, []step{cached(24, 32)}, Confirmed, "0.028", ""},
		{"one token more", record.Cold, []step{cached(33)}, Refuted, "0.033", "20 of 20"},
		{"a short prompt hit whole", record.Cold, []step{noTemplate, prompts(40, 0), cached(39)}, Refuted, "0.975", ""},
		{"later turns hit, answers too", record.Cold, []step{laterTurns, cached(0, 900)}, Confirmed, "0.45", ""},
		{"first turns hit", record.Cold, []step{laterTurns, cached(900)}, Refuted, "0.9", "10 of 20"},
		{"zeros of an unknown server", record.Cold, []step{unknown}, Unverified, "null", "always 0"},
		{"zeros after a control moved", record.Cold, []step{unknown, control(1000, 992, 10)}, Confirmed, "0", ""},
		{"omitted zeros", record.Cold, []step{unknown, cached(omitted), control(1000, 992, 10)}, Confirmed, "0", ""},
		{"omitted where zeros are stated", record.Cold, []step{unknown, cached(omitted), control(0, 0, 99), control(1000, 992, 10)}, Unverified, "null", ""},
		{"omitted by a true counter", record.Cold, []step{cached(omitted)}, Unverified, "null", "no count"},
		{"a false count", record.Cold, []step{engine(CountsFalse, 0), cached(7)}, Unverified, "null", ""},
		{"counters quiet", record.Cold, []step{cached(omitted), counters(20_000, 320)}, Confirmed, "0.016", "counters"},
		{"counters hit", record.Cold, []step{cached(omitted), counters(20_000, 9000)}, Refuted, "0.45", ""},
		{"counters shared", record.Cold, []step{cached(omitted), counters(40_000, 9000)}, Unverified, "0.225", "other clients"},
		{"counters of another replica", record.Cold, []step{cached(omitted), counters(900, 0)}, Unverified, "null", ""},

		{"all but the last token", record.Warm, []step{cached(999)}, Confirmed, "0.999", "100%"},
		{"whole blocks, inferred", record.Warm, []step{prompts(250, 250), cached(128)}, Confirmed, "0.512", ""},
		{"small blocks, inferred", record.Warm, []step{prompts(250, 250), cached(129)}, Refuted, "0.516", ""},
		{"only the template", record.Warm, []step{prompts(44, 44), cached(24, 25)}, Refuted, "0.5568181818181818", ""},
		{"cache off", record.Warm, nil, Refuted, "0", "0%"},
		{"shorter than a block", record.Warm, []step{engine(CountsTrue, 128), prompts(100, 100)}, Refuted, "0", "can never be warm"},
		{"four of five", record.Warm, []step{cached(999, 999, 999, 999, 0)}, Confirmed, "0.7992", "80%"},
		{"two replicas", record.Warm, []step{cached(999, 0)}, Refuted, "0.4995", "50%"},
		{"zero and no faster", record.Warm, []step{unknown, control(0, 0, 100), control(1000, 0, 95)}, Refuted, "null", "no faster"},
		{"zero and faster", record.Warm, []step{unknown, control(0, 0, 900), control(1000, 0, 95)}, Unverified, "null", "clearly faster"},
		{"zero and nothing to compare", record.Warm, []step{unknown}, Unverified, "null", ""},
		{"no count and no faster", record.Warm, []step{unknown, cached(omitted), control(0, omitted, 100), control(1000, omitted, 95)}, Unverified, "null", ""},
		{"counters hit", record.Warm, []step{cached(omitted), counters(20_000, 17_920)}, Confirmed, "0.896", ""},
		{"counters still", record.Warm, []step{unknown, cached(omitted), counters(0, 0)}, Refuted, "null", ""},
		{"counters shared", record.Warm, []step{cached(omitted), counters(40_000, 18_000)}, Unverified, "0.45", "other clients"},

		{"half", record.Replay, []step{cached(999, 0)}, Confirmed, "0.4995", ""},
		{"a fifth", record.Replay, []step{cached(999, 0, 0, 0, 0)}, Refuted, "0.1998", ""},
		{"nothing shared", record.Replay, []step{prompts(1000, 0)}, Unverified, "0", "nothing to reuse"},
		{"only the template and the run's nonce shared", record.Replay, []step{engine(CountsTrue, 1), prompts(1000, 30), cached(24)}, Unverified, "0.024", "nothing to reuse"},

		{"gone", record.Evicted, []step{control(1000, 999, 10)}, Confirmed, "0", "gone"},
		{"a slower tier", record.Evicted, []step{cached(999), control(1000, 999, 50)}, Confirmed, "0.999", "lower tier"},
		{"still there", record.Evicted, []step{cached(999), control(1000, 999, 90)}, Refuted, "0.999", "as fast"},
		{"never primed", record.Evicted, []step{control(1000, 0, 10)}, Unverified, "0", "never took"},
		{"no control", record.Evicted, nil, Unverified, "0", "no control"},

		{"restarted", record.EngineCold, []step{restarted}, Confirmed, "0", ""},
		{"no start", record.EngineCold, nil, Unverified, "0", "no start"},
		{"the cache outlived it", record.EngineCold, []step{restarted, func(t *trial) { t.records[0].CachedTokens = new(1000) }}, Refuted, "0.05", "outlived"},
		{"no counts", record.EngineCold, []step{restarted, cached(omitted)}, Unverified, "null", ""},
	} {
		trial := newTrial(c.intent, 20, c.steps...)
		got := onlyPhase(t, trial).Cache
		if got.Verdict != c.want || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s, %s: %s (%s), want %s (%s)", c.intent, c.name, got.Verdict, got.Reason, c.want, c.reason)
		}
		same(t, c.name+": hit rate", got.HitRate, c.hitRate)
	}
}

func (c *trial) report(t *testing.T) *Report {
	t.Helper()
	return figures(t, c.run, []PhaseLog{c.plan}, c.records)
}

func onlyPhase(t *testing.T, c *trial) Phase {
	t.Helper()
	return c.report(t).Phases[0]
}

func TestSpeedup(t *testing.T) {
	c := newTrial(record.Warm, 20, engine(CountsFalse, 0), control(0, 0, 800))
	p := onlyPhase(t, c)
	same(t, "over the control", []any{p.Cache.Verdict, p.Cache.Speedup, p.Cache.SpeedupOver, p.Tokens.Cached}, `["unverified",8,"control",null]`)

	c.records[20].InputTokens = new(50)
	same(t, "over a control of another length", onlyPhase(t, c).Cache.Speedup, `null`)

	cold := request(99, 0, 500_000)
	cold.Phase, c.plan.ColdTwin = "cold", "cold"
	p = figures(t, c.run, []PhaseLog{c.plan, closedLoop("cold", 1)}, append(c.records, cold)).Phases[0]
	same(t, "over the twin", []any{p.Cache.Speedup, p.Cache.SpeedupOver}, `[5,"cold"]`)
}

func TestStarts(t *testing.T) {
	c := newTrial(record.EngineCold, 3, restarted)
	c.records[0].ChunksUS[0] = 345_000
	slices.Reverse(c.records)
	same(t, "first TTFT", onlyPhase(t, c).Starts[0].FirstTTFTUS, `345000`)
}
