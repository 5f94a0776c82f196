package interleave

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/signing"
)

// sent describes each measured request. Under a schedule that includes its time within its block.
func sent(t testing.TB, dir string, scheduled bool) (lines []string) {
	t.Helper()
	began := map[string]int64{}
	for _, r := range measured(t, dir) {
		block := fmt.Sprint(r.Phase, "/", r.Block)
		if _, ok := began[block]; !ok {
			began[block] = r.PlannedUS
		}
		line := fmt.Sprint(block, r.Seq, r.Round, r.Turn, r.AskedInput, r.AskedOutput, r.Status)
		if scheduled {
			line = fmt.Sprint(line, " at ", r.PlannedUS-began[block])
		}
		lines = append(lines, line)
	}
	return lines
}

// alike allows times to differ by the microsecond that rounding can cost.
func alike(a, b string) bool {
	var x, y int64
	a, timeA, _ := strings.Cut(a, " at ")
	b, timeB, _ := strings.Cut(b, " at ")
	_, _ = fmt.Sscan(timeA+" 0", &x)
	_, _ = fmt.Sscan(timeB+" 0", &y)
	return a == b && max(x-y, y-x) <= 1
}

func TestBothSidesGetTheSameRequests(t *testing.T) {
	var rows strings.Builder
	for i := range 8 {
		fmt.Fprintf(&rows, `{"timestamp":%d,"input_length":%d,"output_length":2,"hash_ids":[%d]}`+"\n", i*i, 100+i, i%2)
	}
	trace := filepath.ToSlash(fileOf(t, "trace.jsonl", rows.String()))
	for name, c := range map[string]struct {
		phase    string
		requests int
	}{
		"closed":       {"{requests: 8, rounds: 2, arrival: {concurrency: 2}, workload: {input_tokens: {distribution: uniform, min: 50, max: 90}}}", 16},
		"rate":         {"{requests: 8, rounds: 2, arrival: {rate: 400}}", 16},
		"duration":     {"{duration: 20ms, rounds: 2, arrival: {rate: 400}}", 16},
		"trace":        {"{rounds: 2, workload: {trace: '" + trace + "', time_unit: ms, block_size: 512}}", 16},
		"conversation": {"{requests: 8, rounds: 2, workload: {turns: 2}}", 16},
		"sweep":        {"{requests: 4, rounds: 2, sweep: {concurrency: [1, 2]}}", 16},
		"warm":         {"{requests: 4, rounds: 2, cache: warm}", 8},
		"evicted":      {"{requests: 4, rounds: 2, cache: {state: evicted, working_set: 600}}", 8},
		"search":       {"{requests: 4, objectives: {ttft: 1h}, search: {by: concurrency, from: 1, to: 2}}", 8},
		"agreement":    {"{requests: 6, agreement: {repeats: 2}}", 6},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			var logs [2]sim.Log
			plan := planOf(t, c.phase)
			d := duelOf(t, plan, simulate(t, "a", sim.Config{Seed: 1, CacheTokens: 512}, &logs[0]), simulate(t, "b", sim.Config{Seed: 2, CacheTokens: 512}, &logs[1]), undecided)
			d.MaxRounds = 4
			fight(t, d)
			scheduled := plan.Phases[0].Load.Scheduled()
			a, b := sent(t, d.Baseline.Dir, scheduled), sent(t, d.Candidate.Dir, scheduled)
			if !slices.EqualFunc(a, b, alike) || len(a) != c.requests {
				t.Errorf("want %d alike, and the sides got\n%q\n%q", c.requests, a, b)
			}
			a, b = prompts(t, d.Baseline.Dir, &logs[0]), prompts(t, d.Candidate.Dir, &logs[1])
			if !slices.Equal(afterNonce(a), afterNonce(b)) || slices.Equal(a, b) != (name == "agreement") {
				t.Errorf("want the same text under nonces of their own, and the sides got\n%q\n%q", a, b)
			}
		})
	}
}

// lastLeadIn returns when each request of a run's last lead-in was planned, in ms from the first.
func lastLeadIn(t testing.TB, dir string) (times []int64) {
	t.Helper()
	last := measured(t, dir)
	for r, err := range report.Records(dir) {
		must(t, err)
		if r.Purpose == record.Warmup && r.Block == last[len(last)-1].Block {
			times = append(times, r.PlannedUS)
		}
	}
	slices.Sort(times)
	for i := range slices.Backward(times) {
		times[i] = (times[i] - times[0] + 500) / 1000
	}
	return times
}

func TestBothSidesStartTheirLoadAlike(t *testing.T) {
	for name, c := range map[string]struct {
		arrival string
		paceMS  [2]time.Duration
		want    [2][]int64
	}{
		"the baseline is slower":  {"{concurrency: 4}", [2]time.Duration{120, 80}, [2][]int64{{0, 20, 40, 60}, {0, 20, 40, 60}}},
		"the candidate is slower": {"{concurrency: 4}", [2]time.Duration{80, 120}, [2][]int64{{0, 20, 40, 60}, {0, 20, 40, 60}}},
		"one is far slower":       {"{concurrency: 4}", [2]time.Duration{80, 800}, [2][]int64{{0, 20, 40, 60}, {0, 100, 200, 300}}},
		"under a schedule":        {"{rate: 20, process: constant}", [2]time.Duration{90, 190}, [2][]int64{{0, 50, 100, 150}, {0, 50, 100, 150}}},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			side := func(i int) Target {
				return simulate(t, fmt.Sprint("side", i), sim.Config{FirstToken: c.paceMS[i] * time.Millisecond}, nil)
			}
			d := duelOf(t, planOf(t, "{requests: 16, rounds: 2, arrival: "+c.arrival+"}"), side(0), side(1), undecided)
			d.MaxRounds = 2
			fight(t, d)
			got := [2][]int64{lastLeadIn(t, d.Baseline.Dir), lastLeadIn(t, d.Candidate.Dir)}
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("the lead-ins start at %v ms, want %v", got, c.want)
			}
		})
	}
}

func TestSidesTakeTurnsAsABBA(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		var log sim.Log
		d := duelOf(t, planOf(t, "{requests: 4, rounds: 4}"), simulate(t, "a", sim.Config{}, &log), simulate(t, "b", sim.Config{}, &log), undecided)
		d.MaxRounds = 4
		fight(t, d)
		side, order := map[string]string{}, ""
		for _, s := range []Target{d.Baseline, d.Candidate} {
			for _, r := range measured(t, s.Dir) {
				side[r.ID] = s.Endpoint.Name
			}
		}
		for _, e := range log.Entries() {
			order += side[e.ID]
		}
		if order != "abbaabba" {
			t.Errorf("the order is %s", order)
		}
	})
}

// noisy is a server whose requests take about 40 ms to the first token, and 10 ms for each other.
func noisy(seed uint64, change func(*sim.Config)) sim.Config {
	config := sim.Config{Seed: seed, Jitter: 0.02, FirstToken: 40 * time.Millisecond, DecodePerToken: 10 * time.Millisecond}
	if change != nil {
		change(&config)
	}
	return config
}

func TestDuelEnds(t *testing.T) {
	const typicalOnly = "{default_rules: false, rules: {metric: ttft, statistic: typical}}"
	for name, c := range map[string]struct {
		change  func(*sim.Config)
		rules   string
		maxTime time.Duration
		verdict gate.Outcome
		code    string
		rounds  int
	}{
		"at a pass":                             {rules: typicalOnly, verdict: gate.Pass, rounds: 10},
		"once it has seen enough slow requests": {verdict: gate.Pass, rounds: 23},
		"if it is faster":                       {change: func(c *sim.Config) { c.FirstToken /= 2 }, rules: typicalOnly, verdict: gate.Pass, rounds: 10},
		"if it is slower":                       {change: func(c *sim.Config) { c.FirstToken = 50 * time.Millisecond }, verdict: gate.Fail, code: gate.CodeRulesFailed, rounds: 10},
		"if load is shed":                       {change: func(c *sim.Config) { c.Faults = []sim.Fault{{Kind: "503", After: 8}} }, verdict: gate.Fail, rounds: 10},
		"if answers are cut": {
			change:  func(c *sim.Config) { c.NoIgnoreEOS, c.AnswerTokens = true, 2 },
			verdict: gate.Inconclusive, code: "shortened", rounds: 10,
		},
		"with its rounds": {rules: undecided, verdict: gate.Inconclusive, code: gate.CodeRulesOpen, rounds: 23},
		// A round of both sides takes 0.9 s, and the planned ones run whatever the time.
		"with its time": {rules: undecided, maxTime: 13 * time.Second, verdict: gate.Inconclusive, code: gate.CodeRulesOpen, rounds: 15},
		"with its plan": {rules: undecided, maxTime: time.Second, verdict: gate.Inconclusive, code: gate.CodeRulesOpen, rounds: 10},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			plan := planOf(t, "{requests: 50, warmup: 0, workload: {output_tokens: 6}}")
			d := duelOf(t, plan, simulate(t, "a", noisy(1, nil), nil), simulate(t, "b", noisy(2, c.change), nil), c.rules)
			d.MaxRounds, d.MaxTime = 23, c.maxTime
			reports, v := fight(t, d)
			wantVerdict(t, v, c.verdict, c.code)
			for _, rep := range reports {
				if p := rep.Phases[0]; len(p.Rounds) != c.rounds || p.Requests.Planned != int64(5*c.rounds) {
					t.Errorf("a run has %d rounds and %+v, want %d rounds", len(p.Rounds), p.Requests, c.rounds)
				}
			}
			again, err := app.Gate{Policy: d.Gate.Policy, Trust: []signing.Policy{signer.Policy()}}.Judge(t.Context(), d.Baseline.Dir, d.Candidate.Dir)
			must(t, err)
			if !reflect.DeepEqual(again, v) || !v.Evidence.Interleaved {
				t.Errorf("the gate gives\n%+v\nand the duel gave\n%+v", again, v)
			}
		})
	}
}

func TestAnInvalidRunEndsADuelWithoutAVerdict(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		t.LimitConnections(12)
		d := duelOf(t, planOf(t, "{requests: 160, arrival: {concurrency: 8}}"), simulate(t, "a", noisy(1, nil), nil), simulate(t, "b", noisy(2, nil), nil), "")
		reports, err := d.Run(t.Context())
		must(t, err)
		if rep := reports[1]; rep.Status != report.Invalid || len(rep.Phases[0].Rounds) != 10 {
			t.Errorf("the candidate's run is %s after %d rounds", rep.Status, len(rep.Phases[0].Rounds))
		}
		v, err := d.Judge(t.Context())
		must(t, err)
		wantVerdict(t, v, gate.Inconclusive, "invalid-run")
	})
}

func TestBudgetIsNeverPassed(t *testing.T) {
	for _, restarted := range []bool{false, true} {
		for planned := 1; planned <= 25; planned++ {
			for _, budget := range []int{1, 2, 7, 10, 60, gate.MostRounds} {
				c := &schedule{plan: new(scenarios.Plan), rounds: planned, restarted: restarted}
				looks := c.setBudget(budget, gate.ScheduleOf(nil))
				last := looks[len(looks)-1]
				if c.roundsAfter(last, planned) != budget || c.roundsAfter(last-1, planned) == budget {
					t.Errorf("%+v looks after %v, and ends with %d rounds", c, looks, c.roundsAfter(last, planned))
				}
				if first := c.roundsAfter(looks[0], planned); planned > 1 && first != min(planned, budget) {
					t.Errorf("%+v first looks after %d rounds", c, first)
				}
			}
		}
	}
}

func TestDuelThatCannotStartLeavesNoRun(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		d := duelOf(t, planOf(t, "{requests: 2}"), simulate(t, "old", sim.Config{}, nil), simulate(t, "new", sim.Config{APIKey: "unknown-to-us"}, nil), "")
		_, err := d.Run(t.Context())
		wantError(t, err, "new: ")
		if left, _ := os.ReadDir(filepath.Dir(d.Baseline.Dir)); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
}

func TestDuelWarnsOfSignersThatItLacks(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		prefix := filepath.Join(t.TempDir(), "customer")
		must(t, signing.GenerateKeyPair(prefix, nil))
		customer, err := signing.LoadPublicKey(t.Context(), prefix+".pub")
		must(t, err)
		for threshold, enough := range map[int]bool{1: true, 0: false} {
			var notes strings.Builder
			d := duelOf(t, planOf(t, "{requests: 2}"), simulate(t, "a", sim.Config{}, nil), simulate(t, "b", sim.Config{}, nil), "")
			d.MaxRounds, d.Baseline.Progress = 2, progress.New(&notes)
			d.Gate.Trust = []signing.Policy{{Keys: append(signer.Policy().Keys, customer), Threshold: threshold}}
			_, err := d.Run(t.Context())
			must(t, err)
			_, err = d.Judge(t.Context())
			if folder.NotTrusted(err) == enough || strings.HasPrefix(notes.String(), "warning: the policy requires other signers") == enough {
				t.Errorf("with a threshold of %d the error is %v, after\n%s", threshold, err, &notes)
			}
		}
	})
}

func TestEnter(t *testing.T) {
	common := measure.Options{Dir: "out", Progress: progress.New(io.Discard)}
	common.Endpoint.KeyOptional = true
	file := func(names ...string) string {
		text := "targets:\n"
		for _, name := range names {
			text += "- {name: " + name + ", url: 'http://127.0.0.1:1'}\n"
		}
		return fileOf(t, "targets.yaml", text)
	}
	d := &Duel{Plan: new(scenarios.Plan)}
	must(t, d.SetTargets(common, nil, nil, file("candidate", "old")))
	if d.Baseline.Endpoint.Name != "old" || d.Baseline.Dir != filepath.Join("out", "baseline") {
		t.Errorf("the baseline is %+v", d.Baseline)
	}
	wantError(t, d.SetTargets(common, nil, nil, file("a", "b", "c")), "a duel takes two")
	wantError(t, d.SetTargets(common, []string{"http://127.0.0.1:1"}, nil, ""), "needs either")
	wantError(t, d.SetTargets(common, []string{"http://127.0.0.1:1"}, nil, file("a", "b")), "needs either")
	d.MaxRounds = gate.MostRounds + 1
	wantError(t, d.SetTargets(common, nil, nil, file("a", "b")), "give 1 to 1000")
}

func TestOneModelGetsTheSameTextWhateverItsServerCounts(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		var chars [2]int
		// The second server counts two tokens to a word, and takes twice as long over the same text.
		server := func(name string, perWord int) Target {
			side := target(name, t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				var body struct{ Messages []record.Message }
				if !strings.HasSuffix(r.URL.Path, "/chat/completions") || json.NewDecoder(r.Body).Decode(&body) != nil {
					http.NotFound(w, r)
					return
				}
				tokens := perWord * len(strings.Fields(record.Flatten(body.Messages)))
				time.Sleep(time.Duration(tokens) * time.Millisecond)
				fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"length"}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`+"\n\ndata: [DONE]\n\n", tokens)
			})))
			side.Endpoint.Model = "one"
			return side
		}
		d := duelOf(t, planOf(t, "{requests: 50, workload: {output_tokens: 1}}"), server("a", 1), server("b", 2), "")
		_, v := fight(t, d)
		wantVerdict(t, v, gate.Fail, gate.CodeRulesFailed)
		for i, side := range []Target{d.Baseline, d.Candidate} {
			for _, r := range measured(t, side.Dir) {
				chars[i] += r.PromptChars
			}
		}
		if ratio := float64(chars[1]) / float64(chars[0]); !(ratio > 0.98 && ratio < 1.02) {
			t.Errorf("the sides were sent %v characters", chars)
		}
	})
}
