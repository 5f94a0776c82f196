package render

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/view/compareview"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func about(v float64) *compare.Estimate {
	return &compare.Estimate{Value: v, Interval: &stats.Interval{Low: v * 0.99, High: v * 1.01}}
}

// sides compares the runs a, b and so on, which rank in that order, each a tenth behind the last.
func sides(n int) *compare.Comparison {
	c := &compare.Comparison{Confidence: 0.95, Goal: &compare.Goal{Metric: metric.TokenRate.Name, Unit: metric.TokensPerSecond}}
	for i := range n {
		name, rate := string(rune('a'+i)), about(110/(1+float64(i)/10))
		c.Runs = append(c.Runs, compare.Side{Name: name, Model: "smol", Interleaved: i > 0})
		c.Ranking = append(c.Ranking, compare.Rank{Name: name, Rank: i + 1, Standing: compare.Behind, Value: &rate.Value, Interval: rate.Interval, Ratio: about(rate.Value / 110),
			Turns: 4, Start: "serve --as " + name, At: []compare.RankedLoad{{Place: users(8), Figure: rate, Economics: &report.Economics{CostPerMillionOutput: new(4.2)}}}})
	}
	c.Ranking[0].Standing = compare.Best
	return c
}

func users(n int) compare.Place {
	return compare.Place{Load: record.Load{Arrival: record.Closed, Concurrency: n}, Cache: record.Cold}
}

// withPhase adds a match with each run's median TTFT.
func withPhase(c *compare.Comparison, name string, ttft ...float64) *compare.Match {
	m := compare.Match{Name: name, Place: users(8), Figures: []compare.Figure{{Metric: metric.TTFT.Name, Statistic: "p50"}}}
	for i, ms := range ttft {
		m.Phases = append(m.Phases, &compare.Population{Phase: name, Requests: report.Counts{Planned: 10, Sent: 10, OK: 10}, OutputTokens: new(8.0), CacheVerdict: report.Confirmed})
		value := &compare.Value{Estimate: *about(ms)}
		if i > 0 {
			value.Ratio = about(ms / ttft[0])
		}
		m.Figures[0].Values = append(m.Figures[0].Values, value)
	}
	c.Matches = append(c.Matches, m)
	return &c.Matches[len(c.Matches)-1]
}

func briefly(t *testing.T, c *compare.Comparison) string {
	t.Helper()
	return rendered(t, viewed(func(c *compare.Comparison) *doc.Document { return compareview.Brief(c, "") }), Text, c)
}

// inEveryForm checks the one screen, and the whole comparison in each format.
func inEveryForm(t *testing.T, c *compare.Comparison, texts ...string) {
	t.Helper()
	says(t, briefly(t, c), texts...)
	for _, format := range []Format{Text, Markdown, HTML} {
		says(t, rendered(t, Comparison, format, c), texts...)
	}
}

func TestTheHeadlineCoversEveryPhase(t *testing.T) {
	c := sides(2)
	withPhase(c, "cold", 500, 498)
	withPhase(c, "warm", 40, 130.8)
	withPhase(c, "long", 900, 600)
	inEveryForm(t, c, "a is best, with 110 output tokens/s at 8 users, cold. That is 1.10 times (1.09 to 1.11) the 100 of b.",
		"b is 3.27 times slower than a in warm, by median TTFT; but a is 1.50 times slower than b in long", "in cold no difference shows",
		"3.27x worse", "1.50x better", "same", "!unclear", "serve --as a", "4.20")
}

func TestTheBestNeedNotBeTheFirstRun(t *testing.T) {
	c := sides(3)
	c.Runs[0].Name, c.Runs[1].Name = "b", "a"
	withPhase(c, "warm", 80, 40, 120)
	inEveryForm(t, c, "b is 2.00 times slower than a in warm", "c is 3.00 times slower than a in warm")
}

func TestTiesAndDoubtsNameNoWinner(t *testing.T) {
	c := sides(3)
	c.Ranking[1].Standing, c.Ranking[1].Rank, c.Ranking[1].Ratio = compare.Tie, 1, about(0.999)
	inEveryForm(t, c, "a and b tie for best", "the 91.7 of c", "The tie holds to within 1.1%", "!is best")
	c.Ranking[1].Standing, c.Ranking[1].Ratio.Interval = compare.Unclear, nil
	inEveryForm(t, c, "a leads", "too little was measured to tell it from b", "!is best")
	c.Goal = &compare.Goal{Metric: metric.TTFT.Name, Statistic: "p95", Unit: metric.Milliseconds}
	c.Ranking[1].Standing, c.Ranking[1].Ratio = compare.Behind, about(2)
	inEveryForm(t, c, "a is best, with a TTFT p95 of 110 ms", "has 2.00 times that (1.98 to 2.02)")
	for i := range c.Ranking {
		c.Ranking[i] = compare.Rank{Name: c.Runs[i].Name, Standing: compare.Unranked, Caveats: []compare.Caveat{compare.ObjectivesMissed}}
	}
	inEveryForm(t, c, "No run can be ranked by TTFT p95", "it missed the objectives")
}

func TestWhatWasNotFinishedIsNamedAndCarriesNoRatio(t *testing.T) {
	c := sides(3)
	m := withPhase(c, "peak", 100, 777, 100)
	m.Phases[1].Requests = report.Counts{Planned: 10, Sent: 3, OK: 3, Unsent: 7}
	m.Phases[2], m.Figures[0].Values[2] = nil, nil
	inEveryForm(t, c, "b has no result in peak", "c has no result in peak", "3/10", "abandoned", "not reached", "!777", "!7.77", "!No request failed")
	says(t, rendered(t, Comparison, HTML, c), "Some requests are missing")

	c = sampleComparison(t)
	for i := range c.Unmatched {
		c.Unmatched[i].Series.Search = false
	}
	inEveryForm(t, c, "new has no result at 16 users", "old has no result at 12 users")
}

func TestNoFigureIsShownThatTheSamplesCannotCarry(t *testing.T) {
	c := sides(2)
	m := withPhase(c, "cold", 300, 300)
	tail := func(tooFew bool, v, high float64) *compare.Value {
		return &compare.Value{Estimate: compare.Estimate{Value: v, Interval: &stats.Interval{Low: 34, High: high}}, TooFew: tooFew}
	}
	m.Figures = append(m.Figures, compare.Figure{Metric: metric.TTFT.Name, Statistic: "p99", Values: []*compare.Value{tail(true, 661, 12700), tail(true, 661, 12700)}},
		compare.Figure{Metric: metric.TTFT.Name, Statistic: "mean", Values: []*compare.Value{tail(false, 321, 9876), tail(false, 321, 9876)}})
	inEveryForm(t, c, "!TTFT p99", "!12,700", "!9,876")
	says(t, rendered(t, Comparison, Text, c), "TTFT mean 321 321", "Left out: percentiles")
	says(t, rendered(t, Comparison, JSON, c), "12700")
}

func TestAnUnknownIsNoDifference(t *testing.T) {
	c := sides(2)
	m := withPhase(c, "cold", 300, 300)
	m.Phases[0].HitRate, m.Phases[1].CacheVerdict = new(0.43), report.Unverified
	c.Differences = []compare.Difference{{Setting: "cache_verdict", Kind: compare.Conditions, Phase: "cold", Values: []*string{new("confirmed"), new("unverified")}}}
	c.Runs[1].Findings = []string{"cache-unverified"}
	inEveryForm(t, c, "!NOT LIKE", "the cache state of b.", "a served 43% of each cold prompt from its cached template, and the share of b is unknown",
		"state could not be checked", "!cache-unverified")
	c.Differences[0].Values[1] = new("refuted")
	inEveryForm(t, c, "NOT LIKE FOR LIKE", "confirmed for a, refuted for b")
}

func TestTurnsAreClaimedOnlyWhereThereWereSome(t *testing.T) {
	c := sides(2)
	inEveryForm(t, c, "At least 4 turns each")
	c.Ranking[1].Turns = 1
	inEveryForm(t, c, "once each", "!took turns", "!evened out")
	inEveryForm(t, sampleComparison(t), "!took turns", "!evened out")
}

func TestAMatrixStaysShort(t *testing.T) {
	c := sides(24)
	for i := range 5 {
		withPhase(c, fmt.Sprint("p", i), slices.Repeat([]float64{40}, 24)...)
	}
	c.Unstarted = []compare.Unstarted{{Name: "huge", Cause: "out of memory"}}
	c.Ranking = append(c.Ranking, compare.Rank{Name: "huge", Standing: compare.Unranked, Caveats: []compare.Caveat{compare.NotStarted}})
	inEveryForm(t, c, "did not start: out of memory")
	if got := briefly(t, c); strings.Count(got, "\n") > 40 || !strings.Contains(got, "19 more follow") {
		t.Error(got)
	}
	says(t, rendered(t, Comparison, Text, c), "24. x")
	c.Ranking[1].Caveats = []compare.Caveat{compare.ScreenedOut}
	says(t, briefly(t, c), "a 10 40.0 ms c 10 same", "b: dropped before the final turns")
}

func TestTheFrontierIsAcrossTargets(t *testing.T) {
	c := sides(2)
	point := func(run string, users, tpot, rate float64) compare.Point {
		return compare.Point{Run: run, Value: users, Requests: report.Counts{Planned: 10, Sent: 10, OK: 10}, TPOT: &tpot, OutputTokens: &rate,
			Economics: &report.Economics{OutputTokensPerGPU: new(rate / 2)}}
	}
	abandoned := point("b", 64, 5, 9000)
	abandoned.Requests = report.Counts{Planned: 10, Sent: 3, OK: 3, Unsent: 7}
	c.Sweeps = []compare.Sweep{{Name: "load", Setting: "concurrency",
		Points: []compare.Point{point("a", 1, 10, 100), point("b", 1, 8, 124), point("a", 8, 20, 400), point("b", 8, 25, 320), abandoned}}}
	says(t, rendered(t, Comparison, Text, c), "per GPU a at 8 users 50.0 200 b at 1 user 125 62.0 No step", "!--gpus")
	wantTip(t, tipsOf(t, rendered(t, Comparison, HTML, c)), "Throughput against each user's speed", "a, 8 users\n200 output tokens/s per GPU\n50.0 tokens/s per user\non the frontier")
	c.Sweeps[0].Points[0].Economics = nil
	says(t, rendered(t, Comparison, Text, c), "in total a at 8 users 50.0 400", "--gpus N gives them per GPU")
}

func TestAFrontierRisesInOneWayAsItFallsInTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		steps := make([]runview.TradeStep, 12)
		for i := range steps {
			steps[i] = runview.TradeStep{TPOT: new(1 + random.Float64()), OutputTokens: new(1 + random.Float64())}
		}
		trade := runview.NewTrade("rate", steps)
		frontier := trade.Frontier()
		for i := 1; i < len(frontier); i++ {
			if frontier[i].Output >= frontier[i-1].Output {
				t.Fatalf("%+v beats %+v", frontier[i], frontier[i-1])
			}
		}
		for _, s := range trade.Steps {
			if !slices.ContainsFunc(frontier, func(f runview.TradeStep) bool { return f.PerUser >= s.PerUser && f.Output >= s.Output }) {
				t.Fatalf("%+v is beyond the frontier", s)
			}
		}
	}
}
