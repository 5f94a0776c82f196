//go:build unix

package interleave

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
)

var (
	trials     = flag.Int("trials", 0, "the number of seeded trials of a matrix of 24 settings")
	startNoise = flag.Float64("start-noise", 0.02, "in those, the standard deviation of a server's speed between its starts")
)

// A rig is a machine whose engine has the speed of the setting that was started, and some luck with each start.
type rig struct {
	dir, url string
	speeds   map[string]float64
	noise    float64
	// onRequest, if set, is told how many requests there have been.
	onRequest func(int)

	mu       sync.Mutex
	random   *rand.Rand
	up       string
	engine   http.Handler
	starts   []string
	requests int
}

func newRig(t *simtest.T, seed uint64, noise float64) *rig {
	r := &rig{dir: t.TempDir(), speeds: map[string]float64{}, noise: noise, random: rand.New(rand.NewPCG(seed, 0))}
	r.url = t.Serve(r)
	return r
}

// oneRequest is how long a request takes at a speed of 1.
const oneRequest = 20 * time.Millisecond

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	up, _ := os.ReadFile(filepath.Join(r.dir, "up"))
	name, _, ok := strings.Cut(string(up), " ")
	if !ok {
		panic(http.ErrAbortHandler)
	}
	r.mu.Lock()
	if r.up != string(up) {
		half := time.Duration(float64(oneRequest/2) / r.speeds[name] * math.Exp(r.noise*r.random.NormFloat64()))
		r.up, r.starts = string(up), append(r.starts, name)
		r.engine = sim.New(sim.Config{Slots: 1, FirstToken: half, DecodePerToken: half, Jitter: r.noise * 2.5, Seed: r.random.Uint64(), OnRequest: r.count})
	}
	engine := r.engine
	r.mu.Unlock()
	engine.ServeHTTP(w, request)
}

func (r *rig) count(sim.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	if r.onRequest != nil {
		r.onRequest(r.requests)
	}
}

// setting returns one that fails to start if its speed is 0.
func (r *rig) setting(name string, speed float64) Target {
	r.speeds[name] = speed
	t := target(name, r.url)
	t.AllowCommands, t.Matrix, t.Telemetry.Off = true, map[string]string{"n": name}, true
	t.Start, t.Stop = fmt.Sprintf("echo %s $$ >'%s/up'", name, r.dir), fmt.Sprintf(": >'%s/up'", r.dir)
	if speed == 0 {
		t.Start = "echo no memory at /srv/models; exit 1"
	}
	return t
}

func standings(c *compare.Comparison) string {
	var all []string
	for _, r := range c.Ranking {
		all = append(all, fmt.Sprintf("%s %s %d%v", r.Name, r.Standing, r.Turns, r.Caveats))
	}
	return strings.Join(all, ", ")
}

const (
	fixedLoad  = "{requests: 100, arrival: {concurrency: 2}}"
	rateSearch = "{name: capacity, duration: 1s, arrival: {process: constant}, rounds: 1, objectives: {ttft: 40ms}, search: {by: rate, from: 2, to: 512, precision: 0.03, max_steps: 14}}"
)

func TestAMatrixIsScreenedInterruptedAndResumed(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t, 1, 0.002)
		settings := []Target{r.setting("slow", 0.5), r.setting("huge", 0), r.setting("second", 0.9), r.setting("first", 1)}
		plan := planOf(t, "{requests: 16, rounds: 4}")
		o := app.CompareOptions{Out: filepath.Join(t.TempDir(), "out"), Signer: signer, Publish: true, Resume: resume.GoOn}
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		r.onRequest = func(n int) {
			if len(r.starts) == 2 && n > 14 {
				interrupt()
			}
		}
		_, _, err := Compare(ctx, plan, settings, o)
		wantError(t, err, "no ranking yet")

		c, reports, err := Compare(t.Context(), plan, settings, o)
		must(t, err)
		if got := standings(c); got != "first best 4[], second behind 4[], slow behind 1[screened-out], huge unranked 0[not-started]" {
			t.Errorf("the ranking is %s", got)
		}
		if got := strings.Join(r.starts, " "); got != "slow second second first first second second first first second second first" {
			t.Errorf("the starts were %s", got)
		}
		// The winner's figures have none of the requests by which it was chosen.
		if rep := reports[0]; rep.Phases[0].Requests.OK != 16 || len(rep.Run.Resumed) != 1 || rep.Run.Resumed[0].Where != "heat 1, with second" {
			t.Errorf("the winner has %+v, and was resumed at %+v", rep.Phases[0].Requests, rep.Run.Resumed)
		}
		if u := c.Unstarted[0]; strings.Contains(u.Cause+u.Start+u.URL, "/") {
			t.Errorf("this is published: %+v", u)
		}
		_, err = folder.Verify(t.Context(), o.Out, signer.Policy())
		must(t, err)
	})
}

func TestTheLeadersSearchesAreRepeated(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t, 1, 0)
		settings := []Target{r.setting("first", 1), r.setting("slow", 0.4), r.setting("second", 0.65)}
		// Each user adds one request's time to the wait.
		plan := planOf(t, "{name: users, requests: 12, rounds: 1, objectives: {e2e: 105ms}, search: {by: concurrency, from: 1, to: 8}}")
		c, _, err := Compare(t.Context(), plan, settings, app.CompareOptions{Out: t.TempDir(), Signer: signer})
		must(t, err)
		if got := standings(c); got != "first best 4[], second behind 4[], slow behind 1[screened-out]" || math.Round(*c.Ranking[0].Value) != 5 {
			t.Errorf("the ranking is %s, with %v users", got, *c.Ranking[0].Value)
		}
	})
}

// TestMatrixTrials measures the screening: go test ./internal/app/interleave -run MatrixTrials/fixed -v -trials 100
func TestMatrixTrials(t *testing.T) {
	if *trials == 0 {
		t.Skip("only with -trials")
	}
	for name, phase := range map[string]string{"fixed": fixedLoad, "search": rateSearch} {
		t.Run(name, func(t *testing.T) {
			grid := runTrial(t, phase, 0, false).requests
			if phase == rateSearch {
				t.Logf("one search of each setting takes %d requests, and the grid has as many of them as a leader gets", grid)
				grid *= plannedBlocks
			}
			all := make([]trial, *trials)
			t.Run("seed", func(t *testing.T) {
				for i := range all {
					t.Run(fmt.Sprint(i), func(t *testing.T) {
						t.Parallel()
						all[i] = runTrial(t, phase, uint64(i), true)
					})
				}
			})
			var within, covered, requests, bias float64
			for _, trial := range all {
				requests, bias = requests+float64(trial.requests), bias+trial.error
				within += map[bool]float64{true: 1}[trial.share >= 0.97]
				covered += map[bool]float64{true: 1}[trial.covered]
			}
			n := float64(len(all))
			t.Logf("within 3%% of the best in %.0f of %.0f trials, for %.0f%% of the grid's %d requests", within, n, 100*requests/n/float64(grid), grid)
			if phase == rateSearch {
				t.Logf("that is %.0f%% of one search of each setting", 100*plannedBlocks*requests/n/float64(grid))
			} else {
				t.Logf("the winner's figure is off by %+.2f%% on average, and its interval holds the truth in %.0f", 100*bias/n, covered)
			}
			if within < 0.95*n || requests/n > float64(grid)/2 {
				t.Error("the aim is 95% of the trials, for at most half of the requests")
			}
		})
	}
}

type trial struct {
	requests int
	// share is the winner's true speed over the best's, and error that of its figure.
	share, error float64
	covered      bool
}

// runTrial has 6 by 4 settings, whose speeds fall away from a peak at a random place: by 4% at a distance of one.
// Without a matrix they are plain targets, all measured in full.
func runTrial(t *testing.T, phase string, seed uint64, asMatrix bool) (result trial) {
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t, seed, *startNoise)
		x, y := 5*r.random.Float64(), 3*r.random.Float64()
		var settings []Target
		var speeds []float64
		for i := range 24 {
			speeds = append(speeds, math.Exp(-0.04*(math.Pow(float64(i/4)-x, 2)+math.Pow(float64(i%4)-y, 2))))
			if settings = append(settings, r.setting(fmt.Sprint("s", i), speeds[i])); !asMatrix {
				settings[i].Matrix = nil
			}
		}
		c, _, err := Compare(t.Context(), planOf(t, phase), settings, app.CompareOptions{Out: t.TempDir(), Signer: signer})
		must(t, err)
		winner := c.Ranking[0]
		tokens := 2 * r.speeds[winner.Name] / oneRequest.Seconds() * math.Exp(-(2.5*r.noise)*(2.5*r.noise)/2)
		result = trial{r.requests, r.speeds[winner.Name] / slices.Max(speeds), *winner.Value/tokens - 1,
			winner.Interval != nil && winner.Interval.Low <= tokens && tokens <= winner.Interval.High}
	})
	return result
}

func TestASettingWithoutAFigureHasNotLost(t *testing.T) {
	lacking := func(caveats ...compare.Caveat) []compare.Rank {
		return []compare.Rank{{Value: new(1.0)}, {Caveats: caveats}}
	}
	if judgesAll(lacking(compare.NothingShared)) || judgesAll(lacking(compare.SomeFailed)) || !judgesAll(lacking(compare.ObjectivesMissed)) {
		t.Error("only a setting's own fault may cost it a heat")
	}
}

func TestLongWorkSaysWhatIsLeft(t *testing.T) {
	s := screening{others: 1}
	if got := s.timeLeft(0, 24); got != " (up to 48 starts in all)" { // 24, 8, and 4 times 4
		t.Errorf("at the start: %q", got)
	}
	s.starts, s.spent = 2, time.Minute
	if got := s.timeLeft(2, 24); got != " (up to about 23 min left in all)" {
		t.Errorf("after two settings: %q", got)
	}
	var said strings.Builder
	c := schedule{sides: []*side{{}}, work: &work{Turns: 2, Elapsed: time.Minute}}
	c.sides[0].Progress = progress.New(&said)
	c.sayTimeLeft(10, 62)
	c.sayTimeLeft(10, 62)
	if got := said.String(); strings.Count(got, "about 4 min, or with the whole budget 30 min\n") != 1 {
		t.Errorf("a duel says %q", got)
	}
}

func TestNamesThatDifferAreToldBeforeAnyStart(t *testing.T) {
	var said strings.Builder
	targets := []Target{target("a", "http://127.0.0.1:1"), target("b", "http://127.0.0.1:1")}
	for i, model := range []string{"smol", "smol:latest"} {
		targets[i].Endpoint.Model, targets[i].Progress, targets[i].Dir = model, progress.New(&said), t.TempDir()
	}
	c, err := newSchedule(planOf(t, fixedLoad), targets)
	must(t, err)
	must(t, c.newRunners(nil, false))
	for _, s := range c.sides {
		s.runner.Close()
	}
	if !strings.Contains(said.String(), "will be taken for different models") {
		t.Errorf("it said %q", said.String())
	}
}

func TestASearchThatTheClientEndedHasNotLost(t *testing.T) {
	got := scores(compare.Goal{Metric: "capacity"}, []compare.Rank{
		{Value: new(30.0)}, {Value: new(20.0)}, {Value: new(10.0), Caveats: []compare.Caveat{compare.LimitNotFound, compare.ClientLate}},
	})
	if got[1] >= got[0] || got[2] != got[0] {
		t.Errorf("the scores are %v", got)
	}
}
