package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func slowBy(name string, seed uint64, slow float64) *server {
	s := newServer(name, seed)
	s.slow = slow
	return s
}

// ranked builds and checks a comparison, and gives its ranking in a line.
func ranked(t *testing.T, goal string, runs ...analysis.Run) (*Comparison, string) {
	t.Helper()
	g, err := ParseGoal(goal)
	must(t, err)
	c, err := BuildWith(runs, Given{Goal: g})
	must(t, err)
	must(t, Check(encode(t, c), runs))
	return c, c.Goal.String() + ": " + strings.Join(mapped(c.Ranking, func(r Rank) string {
		return strings.TrimSuffix(fmt.Sprintf("%d %s %s %v", r.Rank, r.Name, r.Standing, r.Caveats), " []")
	}), ", ")
}

func wantRanking(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRankingCallsTiesAndPutsFailuresLast(t *testing.T) {
	flaky, dead := slowBy("flaky", 4, 0.5), planned("dead", closed("load", 2))
	flaky.failEvery = 5
	load := closed("load", 2)
	runs := []analysis.Run{
		dead, slowBy("slow", 1, 2).make(t, load), flaky.make(t, load),
		slowBy("twin", 2, 1.004).make(t, load), slowBy("quick", 2, 1).make(t, load),
	}
	dead.Report.Method = runs[1].Report.Method
	const order = "1 quick best, 1 twin tie, 3 slow behind, 4 flaky behind [many-failed], 0 dead unranked [load-not-reached]"
	c, got := ranked(t, "goodput", runs...)
	wantRanking(t, got, "throughput: "+order)
	if in := c.Ranking[2].Ratio.Interval; in.Low > 0.5 || in.High < 0.5 || in.High > 0.55 {
		t.Errorf("half the speed has the ratio %+v", in)
	}
	c.Ranking[0], c.Ranking[2] = c.Ranking[2], c.Ranking[0]
	if err := Check(encode(t, c), runs); !errors.Is(err, report.ErrMismatch) {
		t.Errorf("with another winner: %v", err)
	}
	_, got = ranked(t, "TTFT_p90", runs...)
	wantRanking(t, got, "ttft.p90: "+order)
}

func TestRankingWeighsEveryPhase(t *testing.T) {
	cold, warm := closed("cold", 1), closed("warm", 1)
	warm.Cache = record.Warm
	even, uneven := slowBy("even", 1, 1.1).make(t, cold, warm), newServer("uneven", 2).make(t, cold)
	uneven.Report.Phases = append(uneven.Report.Phases, slowBy("uneven", 2, 3.3).make(t, warm).Report.Phases...)
	c, got := ranked(t, "e2e", uneven, even)
	wantRanking(t, got, "e2e.p50: 1 even best, 2 uneven behind")
	if at := c.Ranking[1].At; len(at) != 2 || at[0].Ratio.Value > 1 || at[1].Ratio.Value < 2.8 {
		t.Errorf("the loads are %s", encode(t, at))
	}
}

func TestRankingTakesASweepAtItsBestGoodput(t *testing.T) {
	steps := []record.Phase{step(4), step(16)}
	for _, p := range steps {
		p.Series.Search = false
	}
	c, got := ranked(t, "goodput", slowBy("slow", 1, 1.4).make(t, steps...), slowBy("quick", 2, 0.8).make(t, steps...))
	wantRanking(t, got, "good_requests_per_s: 1 quick best, 2 slow behind")
	if a, b := c.Ranking[0].At[0].Load.Concurrency, c.Ranking[1].At[0].Load.Concurrency; a != 16 || b != 4 {
		t.Errorf("the best loads are %d and %d users", a, b)
	}
}

func TestRankingByCapacity(t *testing.T) {
	search := func(name string, slow float64) analysis.Run {
		return slowBy(name, 1, slow).make(t, step(2), step(8), step(32))
	}
	c, got := ranked(t, "goodput", search("none", 2), search("two", 1.35), search("eight", 1), search("same", 1.01), search("all", 0.5))
	wantRanking(t, got, "capacity: 1 all best [limit-not-found], 2 eight behind, 2 same behind, 4 two behind, 0 none unranked [objectives-missed]")
	if r := c.Ranking[1]; *r.Value != 8 || r.Interval.High != 31 || !near(r.Ratio.Value, 0.25) || c.Goal.Unit != "users" {
		t.Errorf("the second is %s", encode(t, r))
	}
}

func TestGoals(t *testing.T) {
	for text, says := range map[string]string{"speed": "give one of goodput, ttft", "throughput.p95": "only a latency", "": "give one of", "ttft.p42": "give one of"} {
		if _, err := ParseGoal(text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: %v", text, err)
		}
	}
	runs := []analysis.Run{planned("a", closed("load", 1)), planned("b", closed("load", 1))}
	if _, err := BuildWith(runs, Given{Goal: Goal{Metric: "capacity"}}); err == nil || !strings.Contains(err.Error(), "needs a search") {
		t.Errorf("capacity without a search: %v", err)
	}
	c, err := BuildWith(runs[:1], Given{Unstarted: []Unstarted{{Name: "big"}}})
	must(t, err)
	must(t, Check(encode(t, c), runs[:1]))
	if last := c.Ranking[1]; last.Name != "big" || !slices.Contains(last.Caveats, NotStarted) {
		t.Errorf("the last is %+v", last)
	}
}

func TestUnlikeTokensAreRankedAsCharacters(t *testing.T) {
	load, other := closed("load", 2), slowBy("short-tokens", 2, 0.8)
	other.run.Target.Model = "another"
	runs := []analysis.Run{other.make(t, load), newServer("long-tokens", 1).make(t, load)}
	p := &runs[0].Report.Phases[0]
	*p.Throughput.OutputChars /= 2
	for _, round := range p.Rounds {
		*round.Throughput.OutputChars /= 2
	}
	_, got := ranked(t, "goodput", runs...)
	wantRanking(t, got, "output_chars_per_s: 1 long-tokens best, 2 short-tokens behind")
	_, got = ranked(t, "throughput", runs...)
	wantRanking(t, got, "throughput: 1 short-tokens best, 2 long-tokens behind")
}

func TestAHindranceIsToldAndNotRecomputed(t *testing.T) {
	load := closed("load", 2)
	runs := []analysis.Run{newServer("a", 1).make(t, load), newServer("b", 2).make(t, load)}
	heat := &telemetry.Series{Signal: telemetry.GPUThrottleThermal, Host: telemetry.Server, Phases: map[string]telemetry.Summary{"load": {Samples: 9, Mean: 0.4}}}
	runs[1].Telemetry = &telemetry.Timeline{Stretches: []telemetry.Stretch{{Phase: "load"}}, Series: []*telemetry.Series{heat}}
	c := build(t, runs...)
	if a, b := c.Runs[0].Hindrance, c.Runs[1].Hindrance; a != "" || !strings.Contains(b, "heat slowed the GPU 40") {
		t.Errorf("the hindrances are %q and %q", a, b)
	}
	runs[1].Telemetry = nil
	must(t, Check(encode(t, c), runs))
}
