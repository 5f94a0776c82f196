package scenarios_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// outline writes a block's parts as runs of purposes, such as "4 prime | 2 prime, 10 measure".
func outline(w *scenarios.Workload, b scenarios.Block) string {
	var parts []string
	for _, part := range append(w.Prepare(b), w.Measure(b)) {
		var runs []string
		for all := sessions(part); len(all) > 0; {
			n := slices.IndexFunc(all, func(s record.Session) bool { return s.Purpose != all[0].Purpose })
			if n < 0 {
				n = len(all)
			}
			runs, all = append(runs, fmt.Sprint(n, " ", all[0].Purpose)), all[n:]
		}
		parts = append(parts, strings.Join(runs, ", "))
	}
	return strings.Join(parts, " | ")
}

func TestWhatSurroundsTheMeasuredRequests(t *testing.T) {
	for settings, want := range map[string]string{
		"":                               "1 warmup, 20 measure",
		"arrival.concurrency=4":          "4 warmup, 20 measure, 16 tail",
		"arrival.concurrency=4;warmup=0": "20 measure, 16 tail",
		"arrival.concurrency=4;warmup=7": "7 warmup, 20 measure, 16 tail",
		"arrival.concurrency=4;arrival.together=true":           "20 measure, 16 tail",
		"arrival.concurrency=20;arrival.together=true;warmup=3": "3 warmup | 20 measure",
		"arrival.rate=10":                                             "5 warmup, 20 measure, 10 tail",
		"arrival.rate=0.1":                                            "1 warmup, 20 measure, 1 tail",
		"arrival.rate=1000":                                           "20 warmup, 20 measure, 20 tail",
		"arrival.burst={size: 5, every: 1s}":                          "5 warmup | 20 measure",
		"arrival.idle=1s;arrival.concurrency=2":                       "20 measure",
		"cache.state=warm;arrival.concurrency=3":                      "3 prime | 3 prime, 20 measure, 12 tail",
		"cache.state=warm;arrival.concurrency=3;cache.pool=1":         "3 prime | 3 prime, 20 measure, 12 tail",
		"cache.state=warm;cache.pool=50;warmup=2":                     "2 warmup | 20 prime | 1 prime, 20 measure",
		"cache.state=warm;arrival.rate=2":                             "4 prime | 1 prime, 20 measure, 2 tail",
		"cache.state=warm;cache.shared_prefix=0.5;cache.groups=6":     "6 prime | 1 prime, 20 measure",
		"cache.state=evicted;cache.working_set=1000;arrival.rate=100": "20 prime | 20 control | 8 evict | 20 measure",
		"cache.state=engine-cold;arrival.concurrency=2":               "1 prime | 20 measure",
	} {
		w := workload(t, strings.Split(strings.TrimSuffix("requests=20;"+settings, ";"), ";")...)
		expect(t, settings, outline(w, whole(w, 500*time.Millisecond)), want)
	}
}

func TestSchedules(t *testing.T) {
	for settings, want := range map[string][]int64{
		"requests=4;arrival.rate=8":                                           {0, 125, 250, 375},
		"duration=1s;arrival.rate=3.6":                                        {0, 250, 500, 750},
		"duration=2s;arrival.ramp={from: 0, to: 4}":                           {0, 1000, 1414, 1732},
		"duration=2s;arrival.ramp={from: 4, to: 0}":                           {0, 268, 586, 1000},
		"arrival.steps=[{rate: 1, duration: 2s}, {rate: 4, duration: 500ms}]": {0, 1000, 2000, 2250},
		"requests=8;arrival.rate=2;arrival.burst={size: 3, every: 1200ms}":    {0, 0, 0, 0, 500, 1000, 1200, 1200},
	} {
		w := workload(t, append(strings.Split(settings, ";"), "arrival.process=constant")...)
		expectAll(t, settings, each(measured(w), milliseconds), want...)
	}
}

func TestLeadInAndTailKeepTheRate(t *testing.T) {
	w := workload(t, "requests=4", "rounds=2", "arrival.rate=10", "arrival.process=constant")
	b := scenarios.Block{Index: 1, FirstRound: 1, Rounds: 1, Pace: 150 * time.Millisecond}
	expectAll(t, "times", each(sessions(w.Measure(b)), milliseconds), -200, -100, 0, 100, 200, 300)
}

func TestRounds(t *testing.T) {
	expectAll(t, "rounds", each(measured(workload(t, "requests=7", "rounds=3")), round), 0, 0, 0, 1, 1, 2, 2)
	bursts := measured(workload(t, "duration=3s", "arrival.burst={size: 2, every: 1s}"))
	expectAll(t, "rounds of bursts", each(bursts, round), 0, 0, 1, 1, 2, 2)
	conversations := workload(t, "requests=10", "workload.turns=4")
	expect(t, "rounds of three sessions", conversations.Phase.Load.Rounds, 3)
	expectAll(t, "turns", each(measured(conversations), func(s record.Session) int { return s.Turns }), 4, 4, 2)
}

func TestTags(t *testing.T) {
	count := func(settings ...string) map[string]int {
		tags := map[string]int{}
		for _, s := range measured(workload(t, settings...)) {
			tags[strings.Join(s.First.Tags, "+")]++
		}
		return tags
	}
	steps := count("arrival.steps=[{rate: 2.5, duration: 2s}, {rate: 10, duration: 1s}]")
	bursts := count("duration=4s", "arrival.rate=1", "arrival.burst={size: 3, every: 2s}")
	if !maps.Equal(steps, map[string]int{"step 1 (2.5/s)": 5, "step 2 (10/s)": 10}) || !maps.Equal(bursts, map[string]int{"burst": 6, "background": 4}) {
		t.Errorf("steps are tagged %v, and bursts %v", steps, bursts)
	}
	if mix := count("requests=2000", "workload.mix=[{name: a, weight: 3}, {name: b}]"); mix["a"] < 1440 || mix["a"] > 1560 || mix["a"]+mix["b"] != 2000 {
		t.Errorf("a mix of 3 to 1 came out as %v", mix)
	}
}

func TestJoins(t *testing.T) {
	joins := func(b scenarios.Block, settings ...string) (ms []int64) {
		b.Pace = 400 * time.Millisecond
		part := workload(t, settings...).Measure(b)
		for _, at := range part.Joins {
			ms = append(ms, at.Milliseconds())
		}
		if ms != nil && len(ms) != part.Load.Concurrency {
			t.Errorf("%d users join a loop of %d", len(ms), part.Load.Concurrency)
		}
		return ms
	}
	all := scenarios.Block{Rounds: 10}
	expectAll(t, "staggered", joins(all, "arrival.concurrency=4"), 0, 100, 200, 300)
	expectAll(t, "thinking", joins(all, "arrival.concurrency=2", "arrival.think_time=1s"), 0, 700)
	expectAll(t, "together", joins(all, "arrival.concurrency=4", "arrival.together=true"))
	ramp := []string{"duration=10s", "arrival.ramp={from: 2, to: 6, of: concurrency}"}
	expectAll(t, "ramp", joins(all, ramp...), 0, 200, 2000, 4000, 6000, 8000)
	expectAll(t, "the middle of a ramp", joins(scenarios.Block{FirstRound: 5, Rounds: 3}, ramp...), 0, 100, 200, 300, 1000)
	expectAll(t, "steps", joins(all, "arrival.steps=[{concurrency: 1, duration: 3s}, {concurrency: 3, duration: 1s}]"), 0, 3000, 3200)
}

func TestAClosedLoopBoundByTimeHasNoEnd(t *testing.T) {
	w := workload(t, "duration=30s", "arrival.concurrency=2", "workload.input_tokens=40")
	if w.Phase.Requests != nil || w.Phase.Load.DrainUS != 60e6 {
		t.Errorf("phase = %+v, want no count and a drain of a minute", w.Phase)
	}
	var nonces []string
	var seqs []string
	for i := range 3 {
		part := w.Measure(scenarios.Block{Index: i, FirstRound: 2 * i, Rounds: 2})
		expect(t, "duration", part.Load.DurationUS, 6e6)
		for _, s := range measuredOf(sessions(part)) {
			head, _ := nonce(text(s))
			nonces, seqs = append(nonces, head), append(seqs, fmt.Sprint(s.Seq))
		}
	}
	expect(t, "first seq", seqs[0], "0")
	expect(t, "nonces", distinct(nonces), 3*1998)
	expect(t, "seqs", distinct(seqs), 3*1998)
}

func TestNoncesAreNeverUsedTwice(t *testing.T) {
	plan := load(t, "", "requests=10", "sweep.concurrency=2,3")
	binder := plan.Bind(server(1))
	var nonces []string
	for _, phase := range append(plan.Phases, plan.Phases[0]) {
		w, err := binder.Workload(t.Context(), phase)
		if err != nil {
			t.Fatal(err)
		}
		all := append(sessions(w.Measure(whole(w, 0))), record.Session{First: w.Sample()}, record.Session{First: w.Sample()})
		for _, s := range all {
			head, _ := nonce(text(s))
			nonces = append(nonces, head)
		}
		first := each(measuredOf(all), func(s record.Session) string { return strings.Fields(text(s))[0] })
		expect(t, "first words", distinct(first), 10)
	}
	expect(t, "nonces", distinct(nonces), len(nonces))
}

func TestAWarmPhaseCyclesThroughItsPool(t *testing.T) {
	w := workload(t, "requests=10", "cache.state=warm", "cache.pool=3", "arrival.concurrency=2")
	b := scenarios.Block{FirstRound: 4, Rounds: 4}
	priming := w.Prepare(b)[0]
	pool := each(sessions(priming), text)
	expect(t, "priming concurrency", priming.Load.Concurrency, 2)
	expectAll(t, "priming answers", each(sessions(priming), outputTokens), 16, 16, 16)
	places := each(sessions(w.Measure(b)), func(s record.Session) int { return slices.Index(pool, text(s)) })
	expectAll(t, "places in the pool", places, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0)

	varied := workload(t, "cache.state=warm", "workload.input_tokens={distribution: uniform, min: 50, max: 90}")
	expect(t, "prompts of varied lengths", distinct(each(measured(varied), text)), 8)
}

func TestGroupsFollowZipf(t *testing.T) {
	w := workload(t, "requests=2200", "cache.state=warm", "cache.shared_prefix=0.75", "cache.groups=3", "cache.zipf=1")
	uses := map[string]int{}
	for _, s := range measured(w) {
		head, _ := nonce(text(s))
		uses[head]++
		expect(t, "reusable tokens", reusable(s), 96)
	}
	for i, s := range sessions(w.Prepare(whole(w, 0))[0]) {
		if head, _ := nonce(text(s)); uses[head] < 1200/(i+1)-70 || uses[head] > 1200/(i+1)+70 {
			t.Errorf("group %d is used %d times, want about %d", i, uses[head], 1200/(i+1))
		}
	}
}

func TestEvictedPromptsArePrimedCheckedAndPushedOut(t *testing.T) {
	w := workload(t, "requests=4", "cache.state=evicted", "cache.working_set=500", "workload.input_tokens=200", "arrival.rate=5")
	parts, all := w.Prepare(whole(w, 0)), measured(w)
	prime, control, evict := sessions(parts[0]), sessions(parts[1]), sessions(parts[2])
	expect(t, "prompts", distinct(each(slices.Concat(all, evict), text)), 7)
	expectAll(t, "primed", each(prime, text), each(all, text)...)
	expectAll(t, "controlled", each(control, text), each(all, text)...)
	expectAll(t, "the control's times", each(control, milliseconds), each(all, milliseconds)...)
	expectAll(t, "reusable", each(slices.Concat(prime[:1], control[:1], all[:1]), reusable), 0, 200, 200)
	expectAll(t, "the working set", append(each(evict, inputTokens), each(evict, outputTokens)...), 200, 200, 200, 1, 1, 1)
}

func TestEachEngineStartBeginsWithAPrimedPrompt(t *testing.T) {
	w := workload(t, "requests=6", "cache.state=engine-cold", "engine.times=3")
	b := scenarios.Block{Index: 1, FirstRound: 1, Rounds: 1}
	all := sessions(w.Measure(b))
	expect(t, "rounds", w.Phase.Load.Rounds, 3)
	expectAll(t, "primed", each(sessions(w.Prepare(b)[0]), text), text(all[0]))
	expectAll(t, "reusable", each(all, reusable), 128, 0)
}

func TestAgreementSendsTheSameTextToEveryServer(t *testing.T) {
	plan := load(t, "", "agreement.repeats=2", "arrival.concurrency=8")
	b := server(1)
	one, other := bind(t, plan, b), bind(t, plan, scenarios.Binding{Nonce: 2})
	if p := one.Phase; p.Name != "agreement" || p.Cache != record.Warm || !p.Agreement || p.Load.Concurrency != 1 || one.Probes != 0 || len(plan.Warnings) != 1 {
		t.Errorf("phase = %+v after %d probes, with the warnings %q", p, one.Probes, plan.Warnings)
	}
	all := sessions(one.Measure(whole(one, 0)))
	expectAll(t, "prompts", each(all, text), each(sessions(other.Measure(whole(other, 0))), text)...)
	expect(t, "first prompt", text(all[0]), "What is the capital of Canada? Answer with the city only.")
	expect(t, "its answer", all[1].First.Keep.Expected, "Ottawa")
	var ids []string
	for three := range slices.Chunk(all, 3) {
		prime, a, b := three[0], three[1], three[2]
		if prime.Purpose != record.Prime || prime.First.Keep != nil || distinct(each(three, text)) != 1 ||
			!reflect.DeepEqual(a.First.Keep, b.First.Keep) || a.Round != b.Round || !a.First.NaturalStop || reusable(a) != 0 {
			t.Fatalf("one prompt is sent as %+v", three)
		}
		ids = append(ids, a.First.Keep.Prompt)
	}
	expect(t, "prompt ids", distinct(ids), 50)
}

func TestAConversationCarriesTheAnswersForward(t *testing.T) {
	s := measured(workload(t, "workload.turns=3", "workload.input_tokens=50", "arrival.rate=1", "arrival.think_time=2s"))[0]
	second := s.Next(&record.Record{InputTokens: new(51)}, "First answer")
	third := s.Next(&record.Record{}, "Second answer")
	var roles []string
	for _, m := range third.Messages {
		roles = append(roles, m.Role)
	}
	expectAll(t, "roles", roles, "user", "assistant", "user", "assistant", "user")
	expectAll(t, "history", each(third.Messages[:3], sent), each(second.Messages, sent)...)
	expectAll(t, "text", []string{third.Messages[0].Content, third.Messages[1].Content, third.Messages[3].Content}, text(s), "First answer", "Second answer")
	expectAll(t, "counts", []int{second.InputTokens, second.ReusableTokens, third.ReusableTokens}, 0, 51, 0)
	expectAll(t, "pauses", []time.Duration{s.First.Delay, second.Delay}, 0, 2*time.Second)
	if n := len(tokenize(third.Messages[4:])) - templateTokens; n < 48 || n > 52 {
		t.Errorf("a later turn adds %d tokens, want 50", n)
	}
}

func TestCancellationAndThinkTime(t *testing.T) {
	var cancelled int
	var thought time.Duration
	for _, s := range measured(workload(t, "requests=1000", "arrival.cancel={share: 0.15, after_tokens: 5}", "arrival.think_time={distribution: exponential, mean: 1s}")) {
		cancelled, thought = cancelled+s.First.CancelAfterChunks/5, thought+s.First.Delay
	}
	expect(t, "cancelled", cancelled, 150)
	if thought < 900*time.Second || thought > 1100*time.Second {
		t.Errorf("1000 pauses with a mean of 1s take %v", thought)
	}
}

func TestLengthDistributions(t *testing.T) {
	for length, want := range map[string][3]int{
		"{distribution: uniform, min: 100, max: 300}":                       {132, 200, 268},
		"{distribution: normal, mean: 200, stddev: 30}":                     {170, 200, 230},
		"{distribution: lognormal, median: 200, sigma: 0.5}":                {121, 200, 330},
		"{distribution: normal, mean: 200, stddev: 99, min: 190, max: 220}": {190, 200, 220},
	} {
		lengths := slices.Sorted(slices.Values(each(measured(workload(t, "requests=4000", "workload.input_tokens=32", "workload.output_tokens="+length)), outputTokens)))
		for i, rank := range []int{635, 2000, 3365} { // the median, and one deviation to each side
			if got := lengths[rank]; got < want[i]*96/100 || got > want[i]*104/100 {
				t.Errorf("%s has %d at rank %d, want about %d", length, got, rank, want[i])
			}
		}
	}
}

func BenchmarkSession(b *testing.B) {
	w := workload(b, "duration=1h", "arrival.concurrency=64")
	b.ReportAllocs()
	for range w.Measure(whole(w, 0)).Sessions {
		if !b.Loop() {
			break
		}
	}
}
