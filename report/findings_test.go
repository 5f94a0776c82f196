package report

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func first(n int, edit func(*record.Record)) step {
	return each(func(i int, r *record.Record) {
		if i < n {
			edit(r)
		}
	})
}

func late(n int, us int64) step {
	return first(n, func(r *record.Record) { r.PlannedUS, r.Lag.ClientUS = r.PlannedUS-us, us })
}

func doubted(n int, us int64) step {
	return first(n, func(r *record.Record) { r.Doubts = []record.Doubt{{Chunk: 0, US: us}} })
}

func TestFindingsAndStatus(t *testing.T) {
	type R = *record.Record
	onSchedule := step(func(t *trial) { t.plan.Load = scheduled("p").Load })
	intent := func(c record.Cache) step {
		return func(t *trial) { t.plan.Cache = c; prompts(1000, 1000)(t) }
	}
	oneMore := step(func(t *trial) { t.plan.Requests = new(int64(101)) })
	for i, c := range []struct {
		steps  []step
		status Status
		codes  string
		says   string
	}{
		{nil, Complete, "", ""},
		{[]step{onSchedule, late(100, 400), doubted(100, 100)}, Complete, "", ""},
		{[]step{onSchedule, late(60, 4000)}, Complete, "client-lag", "ttft_from_plan_ms p50 is 104 ms and could have been 100 ms"},
		{[]step{onSchedule, late(60, 12_000)}, Invalid, "client-lag invalid", "p50 could be off by more than 10% and 5 ms"},
		{[]step{onSchedule, late(6, 45_000)}, Complete, "client-lag", "p95"},
		{[]step{onSchedule, late(6, 60_000)}, Invalid, "client-lag invalid", "p95 could be off"},
		{[]step{onSchedule, late(1, 900_000)}, Complete, "", ""},
		{[]step{onSchedule, late(1, 1_100_000)}, Invalid, "invalid", "1.1 s late"},
		{[]step{late(100, 100_000)}, Complete, "", ""},
		{[]step{late(100, 120_000)}, Invalid, "invalid", "users' time"},
		{[]step{late(100, 120_000), oneMore}, Partial, "invalid partial unsent", "1 of 101"},
		{[]step{doubted(60, 3000), first(1, func(r R) { r.MergedChunks = 1 })}, Complete, "merged-reads", "could have been 97 ms"},
		{[]step{first(30, func(r R) { r.MergedChunks = 1 })}, Complete, "merged-reads", "7.5%"},
		{[]step{first(100, func(r R) {
			r.ChunksUS[1], r.ChunksUS[2], r.MergedChunks = second, second, 2
			r.Doubts = []record.Doubt{{Chunk: 1, US: 900_000}, {Chunk: 2, US: 900_000}}
		})}, Invalid, "invalid merged-reads", "itl_ms p50 is 0 ms and could have been 300 ms"},
		{[]step{first(1, func(r R) { fail(r, record.ClientLimit) })}, Complete, "client-limit few-samples", "ulimit -Hn"},
		{[]step{first(2, func(r R) { fail(r, record.ClientLimit) })}, Invalid, "client-limit few-samples invalid", "p95 needs 100"},
		{[]step{first(2, func(r R) { fail(r, record.RateLimited); r.Error = "slow\x1b down" })}, Complete, "failures few-samples throttled", `2 of 100 requests failed as rate-limited: "slow\x1b down"`},
		{[]step{first(1, func(r R) { cancel(r, record.ByStop) })}, Partial, "few-samples partial", ""},
		{[]step{first(1, func(r R) { cancel(r, record.ByPlan) })}, Complete, "few-samples", ""},
		{[]step{oneMore, first(1, func(r R) { cancel(r, record.ByDrain) })}, Complete, "drain-cancelled few-samples unsent", "the drain ended first"},
		{[]step{oneMore, first(1, func(r R) { fail(r, record.CutStream); r.Turn = 1 })}, Complete, "failures few-samples unsent", "ends its conversation"},
		{[]step{first(100, func(r R) { r.AskedInput, r.AskedOutput = 1010, 4 })}, Complete, "", ""},
		{[]step{first(100, func(r R) { r.AskedInput = 1011 })}, Complete, "prompt-length", "1,000 tokens on average, against 1,011"},
		{[]step{first(100, func(r R) { r.AskedInput = 1060 })}, Complete, "prompt-cut", ""},
		{[]step{first(100, func(r R) { r.AskedOutput = 5 })}, Complete, "output-short", ""},
		{[]step{first(100, func(r R) { r.AskedOutput, r.NaturalStop = 5, true })}, Complete, "", ""},
		{[]step{first(100, func(r R) { r.AskedOutput = 3 })}, Complete, "output-long", ""},
		{[]step{first(9, func(r R) { r.AskedOutput, r.InputTokens, r.OutputSource = 5, nil, record.FromChunks })}, Complete, "no-usage", "9 of 100"},
		{[]step{first(9, func(r R) { r.ChunkSource, r.HiddenTokens = record.FromEstimate, 1 })}, Complete, "hidden-reasoning itl-estimated", ""},
		{[]step{first(11, func(r R) { r.ChunksUS = r.ChunksUS[:1] }), first(1, func(r R) { r.Resent = true })}, Complete, "one-chunk resent", ""},
		{[]step{first(1, func(r R) { r.ChunksUS, r.Clock = nil, record.UserClock })}, Complete, "no-text user-clock", ""},
		{[]step{first(30, func(r R) { r.BatchedChunks = 1 })}, Complete, "batched-chunks", ""},
		{[]step{func(t *trial) { t.plan.Load.Concurrency = 4 }}, Complete, "concurrency-not-held", "1 of the 4"},
		{[]step{func(t *trial) { t.plan.Load.Concurrency, t.plan.Load.Thinking = 4, true }}, Complete, "", ""},
		{[]step{onSchedule, first(100, func(r R) { r.PlannedUS /= 2; r.Lag.CapUS = r.PlannedUS })}, Complete, "cap-wait overload rate-not-held", "1 a second, against 2 planned"},
		{[]step{func(t *trial) {
			t.run.Engine.Simulated, t.run.Target.Refused, t.plan.Input = true, []string{"min_tokens"}, &InputLosses{1, 2}
		}}, Complete, "prompts-clipped prompts-skipped refused-fields simulated", "min_tokens"},
		{[]step{first(1, func(r R) { r.PlannedUS, r.Lag.ConnectUS = r.PlannedUS-3*second, 3*second })}, Complete, "connect-wait", "up to 3 s"},
		{[]step{onSchedule, late(100, 20_000), each(func(i int, r R) {
			r.Lag = (record.Lag{ConnectUS: 20_000})
			if i%5 == 1 {
				fail(r, record.NoConnect)
				r.Unwritten = true
			}
		})}, Complete, "failures few-samples rate-not-held", "20 of 100 requests never got a connection"},
		{[]step{cached(999), first(1, func(r R) { r.Resent = true })}, Complete, "cache-refuted resent", "its own first copy"},
		{[]step{intent(record.Warm), cached(999)}, Complete, "", ""},
		{[]step{intent(record.Warm)}, Complete, "cache-refuted", "prefix cache is on"},
		{[]step{intent(record.Warm), cached(999, 0)}, Complete, "cache-refuted low-hit-rate", "all or nothing (50 whole, 50 none)"},
		{[]step{cached(999), func(t *trial) { t.plan.Reset = "200 OK" }}, Complete, "cache-refuted reset-unproven", ""},
		{[]step{cached(omitted), func(t *trial) { t.plan.Starts = []Start{{}} }}, Complete, "cache-unverified weights-in-page-cache", ""},
	} {
		rep := newTrial(record.Cold, 100, c.steps...).report(t)
		if got := strings.Join(codes(rep), " "); got != c.codes || rep.Status != c.status || !strings.Contains(fmt.Sprint(rep.Findings), c.says) {
			t.Errorf("case %d: %s with %v, want %s with %q saying %q", i, rep.Status, rep.Findings, c.status, c.codes, c.says)
		}
	}
}

func TestTierEnds(t *testing.T) {
	var phases []Phase
	for i, ttft := range []float64{10, 11, 40, 41, 300} {
		p := Phase{Cache: Cache{HitRate: new(float64(one(i < 4)))}}
		p.TTFT.P50, p.Plan.Series = &ttft, &record.Series{Setting: "working_set", Value: float64(i+1) * 1000}
		phases = append(phases, p)
	}
	var n notes
	tierFindings(&n, phases)
	tierFindings(&n, phases[:2])
	same(t, "findings", []any{n.all[0].Message, n.all[1].Message, n.all[2].Code, len(n.all)},
		`["A cache tier ends between working sets of 2000 and 3000 tokens: median TTFT rose from 11 ms to 40 ms.",`+
			`"A cache tier ends between working sets of 4000 and 5000 tokens: median TTFT rose from 41 ms to 300 ms and the hit rate fell from 100% to 0%.","no-tier-end",3]`)
}

func TestEveryFindingIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../docs/metrics.md")
	must(t, err)
	sources, err := filepath.Glob("findings*.go")
	must(t, err)
	var found int
	for _, path := range sources {
		source, err := os.ReadFile(path)
		must(t, err)
		for _, m := range regexp.MustCompile(`n\.add\("([a-z-]+)"`).FindAllSubmatch(source, -1) {
			found++
			if !strings.Contains(string(doc), "`"+string(m[1])+"`") {
				t.Errorf("docs/metrics.md lacks %s", m[1])
			}
		}
	}
	if found == 0 {
		t.Error("no finding was found in the source")
	}
}
