package report

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/hist"
)

func brief(s Summary) []any { return []any{s.Count, s.Mean, s.P50, s.Max} }

func TestLatencies(t *testing.T) {
	a := request(0, 1000, 100, 200, 800)
	a.ChunkTokens, a.ChunkSource, a.OutputTokens, a.HiddenTokens = []int{1, 1, 3}, record.FromEstimate, new(16), 10
	a.FinishUS, a.EndUS, a.AnswerUS = new(int64(1100)), 1200, new(int64(200))
	a.PlannedUS, a.Lag = 500, record.Lag{CapUS: 300, ConnectUS: 150, ClientUS: 50}
	oneChunk := request(1, 3000, 300)
	oneChunk.OutputTokens = new(9)
	noText := request(2, 4000, 400)
	noText.ChunksUS, noText.AnswerUS = nil, nil
	failed, unwritten := request(3, 5000, 5, 10), request(4, 6000, 1)
	failed.Status, failed.PlannedUS = record.CutStream, 4900
	fail(unwritten, record.NoConnect)
	unwritten.Unwritten, unwritten.PlannedUS = true, 0
	plan := scheduled("p")
	plan.Requests = new(int64(6))
	p := onePhase(t, plan, a, oneChunk, noText, failed, unwritten, unmeasured(request(5, 0, 9, 99), record.Warmup))

	same(t, "requests", p.Requests, `{"planned":6,"sent":5,"ok":3,"failed":2,"cancelled":0,"unsent":1,"cancelled_by_plan":0,"no_text":1}`)
	same(t, "ttft", brief(p.TTFT), `[2,0.2,0.1,0.3]`)
	same(t, "ttft from plan", brief(p.TTFTFromPlan), `[2,0.45,0.3,0.6]`)
	same(t, "first answer", brief(p.FirstAnswer), `[2,0.25,0.2,0.3]`)
	same(t, "e2e", brief(p.E2E), `[3,0.6,0.4,1.1]`)
	same(t, "e2e from plan", p.E2EFromPlan.Max, `1.6`)
	same(t, "chunk gap", brief(p.ChunkGap), `[2,0.35,0.1,0.6]`)
	same(t, "itl", brief(p.ITL), `[4,0.175,0.2,0.2]`)
	same(t, "tpot", brief(p.TPOT), `[1,0.2,0.2,0.2]`)
	same(t, "send lag", brief(p.SendLag), `[4,0.15,0,0.5]`)
	same(t, "lag parts", []any{p.CapLag.Max, p.ThrottleLag.Max, p.ConnectLag.Max, p.ClientLag.Max}, `[0.3,0,0.15,0.05]`)
	same(t, "estimated", []bool{p.ITL.Estimated, p.TPOT.Estimated}, `[true,false]`)
	same(t, "tokens", []any{p.Tokens.Input, p.Tokens.Cached, p.Tokens.Output, p.Tokens.Hidden}, `[3000,0,26,10]`)
	same(t, "failures", p.Failures, `[{"cause":"cut-stream","count":1},{"cause":"no-connection","count":1}]`)
}

func TestUnknownIsNull(t *testing.T) {
	r := request(0, 0, 100)
	r.InputTokens, r.CachedTokens = nil, nil
	p := onePhase(t, closedLoop("p", 1), r, request(1, 100, 100))
	same(t, "unknowns", []any{p.Tokens.Input, p.Tokens.Cached, p.Throughput.InputTokens, p.ITL.Mean, p.TPOT.P50, p.Rate.Planned}, `[null,null,null,null,null,null]`)
}

func TestTooFew(t *testing.T) {
	for n, want := range map[int]string{9: `["p50","p90","p95","p99"]`, 10: `["p90","p95","p99"]`, 50: `["p95","p99"]`, 499: `["p99"]`, 500: `null`} {
		same(t, fmt.Sprint(n, " samples"), onePhase(t, closedLoop("p", 1), steady(n, nil)...).TTFT.TooFew, want)
	}
}

func TestSteadyWindow(t *testing.T) {
	// Two users, the second of whom joins at 1 s. Each request takes 2 s and has four tokens.
	at := func(seq, s int64, round int) *record.Record {
		r := request(seq, s*second, second/2, second, 3*second/2, 2*second)
		r.Round, r.InFlight, r.Filling = round, min(int(s)+1, 2), s < 2
		return r
	}
	primer := unmeasured(at(9, -9, 0), record.Prime)
	primer.InFlight = 50
	records := []*record.Record{primer, at(0, 0, 0), at(1, 1, 0), at(2, 2, 1), at(3, 3, 1), unmeasured(at(4, 4, 1), record.Tail)}
	p := onePhase(t, closedLoop("p", 2), records...)
	const rates = `"requests_per_s":1,"input_tokens_per_s":1000,"output_tokens_per_s":4,"output_chars_per_s":16}`
	same(t, "throughput", p.Throughput, `{"window_us":4000000,`+rates)
	same(t, "concurrency", p.Concurrency, `{"planned":2,"peak":2,"mean":2}`)
	same(t, "round 0", p.Rounds[0].Throughput, `{"window_us":1000000,`+rates)
	same(t, "round 1", p.Rounds[1].Throughput, `{"window_us":3000000,`+rates)

	ramp := closedLoop("p", 2)
	ramp.Load.Varying = true
	same(t, "window of a ramp", onePhase(t, ramp, records...).Throughput.WindowUS, `5000000`)
}

func TestBlocksLeaveOutTheTimeBetween(t *testing.T) {
	p := onePhase(t, scheduled("p"), steady(20, func(i int, r *record.Record) {
		r.Block = i / 10
		r.PlannedUS += int64(r.Block) * 100 * second
		r.SentUS = r.PlannedUS
	})...)
	same(t, "figures", []any{p.Throughput.WindowUS, p.Throughput.Requests, p.Rate}, `[20000000,1,{"planned":1,"achieved":1}]`)
}

func TestOverloadShowsWhatWasCompleted(t *testing.T) {
	// Two arrivals a second, served one a second.
	var records []*record.Record
	for i := range int64(100) {
		end := (i+1)*second - i*second/2
		r := request(i, i*second/2, end-second/2, end)
		r.Round = int(i / 10)
		records = append(records, r)
	}
	// Arrivals go on until the last measured request ends, and wait in the same queue.
	for i := int64(100); i < 200; i++ {
		end := (i+1)*second - i*second/2
		records = append(records, unmeasured(request(i, i*second/2, end-second/2, end), record.Tail))
	}
	rep := figures(t, testRun(), []PhaseLog{scheduled("p")}, records)
	p := rep.Phases[0]
	same(t, "rates", []any{p.Rate.Planned, p.Throughput.OutputTokens, p.Throughput.Requests, p.Throughput.InputTokens}, `[2,2,1,1000]`)
	same(t, "findings", codes(rep), `["overload"]`)
}

func TestGoodput(t *testing.T) {
	plan := scheduled("p")
	plan.Requests, plan.Objectives = new(int64(11)), &record.Objectives{TTFTUS: 100_000, ITLUS: 300_000, E2EUS: second, Share: 0.4}
	records := steady(10, func(i int, r *record.Record) {
		switch i {
		case 0:
			r.PlannedUS--
		case 1:
			r.ChunksUS[0]++
		case 2:
			r.ChunksUS[0] -= 3
		case 3:
			fail(r, record.HTTPError)
		case 4:
			cancel(r, record.ByDrain)
		case 5:
			cancel(r, record.ByPlan)
		}
	})
	same(t, "goodput", onePhase(t, plan, records...).Goodput, `{"good":4,"judged":10,"share":0.4,"per_s":0.4,"met":true}`)
	if good, _ := Judge(records[0], record.Load{Arrival: record.Closed}, *plan.Objectives); !good {
		t.Error("a closed loop's send lag counted against it")
	}
	if _, judged := Judge(records[5], plan.Load, *plan.Objectives); judged {
		t.Error("a planned cancellation was judged")
	}
}

func TestCapacity(t *testing.T) {
	var plans []PhaseLog
	var records []*record.Record
	for i, step := range []struct {
		rate float64
		ttft int64
	}{{1, 10}, {2, 10}, {8, 10}, {4, 99}, {3, 10}, {6, 10}} {
		plan := scheduled(fmt.Sprint("rate ", step.rate))
		plan.Requests, plan.Objectives = new(int64(1)), &record.Objectives{TTFTUS: 50, Share: 1}
		plan.Series = &record.Series{Name: "s", Setting: "rate", Value: step.rate, Search: true}
		r := request(int64(i), 0, step.ttft)
		r.Phase = plan.Name
		if step.rate == 8 {
			plan.Overloaded, plan.Requests = true, new(int64(9))
			cancel(r, record.ByStop)
		}
		plans, records = append(plans, plan), append(records, r)
	}
	rep := figures(t, testRun(), plans, records)
	same(t, "capacities", rep.Capacities, `[{"name":"s","setting":"rate","met":3,"missed":4,"phase":"rate 3"}]`)
	same(t, "status", rep.Status, `"complete"`)
	for code, i := range map[string]int{"capacity-not-reached": 0, "capacity-not-met": 3} {
		if got := codes(figures(t, testRun(), plans[i:i+1], records[i:i+1])); !slices.Contains(got, code) {
			t.Errorf("findings %v lack %s", got, code)
		}
	}
}

func TestGroups(t *testing.T) {
	p := onePhase(t, closedLoop("p", 1), steady(200, func(i int, r *record.Record) {
		r.Turn, r.Tags = i%100, []string{"all", fmt.Sprintf("t%03d", 199-i), "all"}
	})...)
	var got []any
	for _, i := range []int{0, 64, 65, 66, 128} {
		got = append(got, p.Groups[i].Name, p.Groups[i].TTFT.Count)
	}
	same(t, "groups", append(got, len(p.Groups)), `["turn 1",2,"turn 65+",72,"all",200,"t000",1,"t062",1,129]`)
	same(t, "groups of plain requests", onePhase(t, closedLoop("p", 1), steady(3, nil)...).Groups, `null`)
}

func TestSpent(t *testing.T) {
	run := testRun()
	run.Price = &Price{Input: 2, CachedInput: 0.5, Output: 250}
	records := steady(4, func(_ int, r *record.Record) { r.CachedTokens = new(400) })
	unmeasured(records[1], record.Sizing).Phase = ""
	fail(records[2], record.RateLimited)
	fail(records[3], record.Timeout)
	same(t, "spent", figures(t, run, []PhaseLog{closedLoop("p", 1)}, records).Spent,
		`{"requests":4,"input_tokens":2000,"cached_tokens":800,"output_tokens":8,"uncounted":1,"cost":0.0048}`)
}

func TestPercentilesMatchSortedSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.Int64Range(0, 1<<47), 1, 300).Draw(t, "samples")
		var h hist.H
		for _, v := range samples {
			h.Add(v, 1)
		}
		slices.Sort(samples)
		s, n := new(summarizer).summary(&h, false), len(samples)
		permille := rapid.IntRange(1, 1000).Draw(t, "permille")
		chosen, err := s.Percentile(float64(permille) / 10)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range []struct {
			permille int
			got      *float64
		}{{500, s.P50}, {900, s.P90}, {950, s.P95}, {990, s.P99}, {permille, chosen}} {
			want := samples[(c.permille*n+999)/1000-1]
			if *c.got < ms(want-want/2000) || *c.got > ms(want+want/1000) || *c.got > *s.Max {
				t.Fatalf("permille %d is %v, want %v", c.permille, *c.got, ms(want))
			}
		}
		buckets, err := s.Buckets()
		if err != nil || buckets[len(buckets)-1].US != samples[n-1] || *s.Max != ms(samples[n-1]) {
			t.Fatalf("buckets %v and max %v do not end at %d: %v", buckets, *s.Max, samples[n-1], err)
		}
	})
}

func TestOrderOfRecordsDoesNotMatter(t *testing.T) {
	run, plans, records := varied()
	want := figures(t, run, plans, records)
	rapid.Check(t, func(rt *rapid.T) {
		if d := strict.Diff(want, figures(t, run, plans, rapid.Permutation(records).Draw(rt, "records")), strict.Options{}); d != nil {
			rt.Fatal(*d)
		}
	})
}

func TestRoundsLoseNoWork(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var records []*record.Record
		var tokens float64
		for i := range rapid.Int64Range(1, 30).Draw(rt, "n") {
			chunks := rapid.SliceOfN(rapid.Int64Range(1, 1000), 1, 5).Draw(rt, "chunks")
			slices.Sort(chunks)
			r := request(i, rapid.Int64Range(0, 1000).Draw(rt, "sent"), chunks...)
			r.Round, r.OutputTokens = rapid.IntRange(0, 5).Draw(rt, "round"), new(rapid.IntRange(1, 9).Draw(rt, "tokens"))
			records, tokens = append(records, r), tokens+float64(*r.OutputTokens)
		}
		got := onePhase(t, scheduled("p"), records...).Throughput
		if w := float64(got.WindowUS); *got.OutputTokens != tokens*second/w || *got.Requests != float64(len(records))*second/w {
			rt.Fatalf("%v tokens and %v requests a second over %v µs, from %v and %d", *got.OutputTokens, *got.Requests, w, tokens, len(records))
		}
	})
}

func TestBurstsCountThePauseAfterTheLast(t *testing.T) {
	plan := scheduled("p")
	plan.Load = record.Load{Arrival: record.Burst, Rate: 8, Varying: true}
	var records []*record.Record
	for i := range int64(24) {
		records = append(records, request(i, i/8*second, 10_000, 40_000))
	}
	p := onePhase(t, plan, records...)
	same(t, "rate", p.Rate, `{"planned":8,"achieved":8}`)
	same(t, "throughput", p.Throughput.Requests, `8`)
}

func TestAnOutageLowersTheAchievedRateAlone(t *testing.T) {
	p := onePhase(t, scheduled("p"), steady(11, func(i int, r *record.Record) {
		if r.Unwritten = i >= 3 && i < 8; r.Unwritten {
			fail(r, record.NoConnect)
		}
	})...)
	same(t, "rate", p.Rate, `{"planned":1,"achieved":0.5}`)
}
