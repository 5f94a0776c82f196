package diagnose

import (
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	tm "github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

func inBursts(edit func(*shot)) func(*shot) {
	return func(s *shot) {
		if s.inBurst() {
			edit(s)
		}
	}
}

var (
	lateInBursts = inBursts(func(s *shot) { s.ttft += 60 })
	slowSteps    = func(s *shot) { s.itl *= 1.4 }
)

func lateAtRandom() func(*shot) {
	random := rand.New(rand.NewPCG(3, 3))
	return func(s *shot) {
		if random.Float64() < 0.2 {
			s.ttft += 60
		}
	}
}

// oneSlot serves requests in turn, each for 190 ms. They arrive in fours.
func oneSlot(s *shot) {
	s.at = float64(s.n/4)*1000 + float64(s.n%4)
	s.ttft += float64(s.n%4) * 200
}

// longNeighbour has every twentieth request stop the one before it for as long as its prefill takes.
func longNeighbour(s *shot) {
	switch s.n % 20 {
	case 4:
		s.ttft, s.itl, s.pause = 40, 10, 180
	case 5:
		s.at, s.ttft, s.itl, s.input = s.at-140, 190, 10, 9000
	}
}

// slowDisk is an engine that reads a disk whose latency rises in the bursts, with further signals.
func slowDisk(more ...*tm.Series) world {
	return with(lateInBursts, append(more, signal(tm.DiskReadLatency, "nvme0n1", 0.2, 4), steady(tm.EngineReadBytes, "", 50e6))...)
}

func (w world) set(name, value string) world {
	w.settings = map[string]string{name: value}
	return w
}

// lostInQueue gives stages by which all of a TTFT beyond 40 ms was spent in the queue.
func (w world) lostInQueue() world {
	w.stages = func(ttft int64) *report.StageTimes {
		return &report.StageTimes{QueueUS: new(max(0, ttft-40_000)), PrefillUS: new(min(ttft, 40_000))}
	}
	return w
}

// lostInPrefill gives stages by which all of a TTFT but a millisecond was spent in prefill.
func (w world) lostInPrefill() world {
	w.stages = func(ttft int64) *report.StageTimes { return &report.StageTimes{PrefillUS: new(ttft - 1000)} }
	return w
}

// inTurn has one slot for requests that arrive in fours, and stages that tell the queue from prefill.
func inTurn(prefill, itl float64) world {
	w := with(func(s *shot) {
		s.at = float64(s.n/4)*1000 + float64(s.n%4)
		s.ttft, s.itl = prefill+float64(s.n%4)*(prefill+15*itl), itl
	}, steady(tm.GPUMemoryBusy, "0", 0.9))
	w.stages = func(ttft int64) *report.StageTimes {
		return &report.StageTimes{QueueUS: new(ttft - int64(1000*prefill)), PrefillUS: new(int64(1000 * prefill))}
	}
	return w
}

func (w world) during(name string) world {
	for at := int64(11); at < seconds; at += 15 {
		w.events = append(w.events, tm.Event{Name: name, FromUS: at * second, ToUS: (at + 4) * second})
	}
	return w
}

func TestTheTrueCauseLeads(t *testing.T) {
	healthy := &world{}
	cpu := func(waited, others float64) []*tm.Series {
		return []*tm.Series{steady(tm.CPUEngine, "", 1-waited), steady(tm.CPUEngineWait, "", waited), steady(tm.CPUOther, "", others)}
	}
	seen := map[Code]bool{}
	for name, c := range map[string]struct {
		run      world
		baseline *world
		want     Code
		says     string
	}{
		"one slot, from the records alone": {with(oneSlot), nil, Queueing, "at most 1 at once"},
		"one slot, with stages":            {with(oneSlot).lostInQueue(), nil, Queueing, "The queue stage"},
		"one slot against many":            {with(oneSlot), healthy, Queueing, "The baseline had"},
		"a backlog":                        {with(func(s *shot) { s.ttft += float64(s.n) * 100 }), nil, Overload, "due and not finished"},
		"a few long prompts": {with(func(s *shot) {
			if s.n%10 == 5 {
				s.input, s.ttft = 9000, 240
			}
		}), nil, LongPrompts, "9,000 tokens"},
		"longer prompts than before": {with(func(s *shot) { s.input, s.ttft = 2000, s.ttft+30 }), healthy, LongPrompts, "2,000 tokens"},
		"replicas without stickiness": {with(func(s *shot) {
			if s.n%3 == 1 {
				s.cached, s.ttft = 0, s.ttft+60
			}
		}), nil, PrefixCacheMiss, "all or nothing"},
		"hits from a lower tier": {with(func(s *shot) { s.ttft += 20 }, steady(tm.CacheHits, tm.TierExternal, 0.9)),
			new(with(nil, steady(tm.CacheHits, tm.TierExternal, 0.1))), PrefixCacheMiss, "lower tier"},
		"slower prefill":                   {with(func(s *shot) { s.ttft *= 3 }).lostInPrefill(), new(world{}.lostInPrefill()), SlowPrefill, "The prefill stage"},
		"that, for some requests":          {with(lateAtRandom()).lostInPrefill(), new(world{}.lostInPrefill()), SlowPrefill, "The prefill stage"},
		"that, with fewer streams at once": {with(func(s *shot) { s.ttft += 600 }).lostInPrefill(), new(with(func(s *shot) { s.itl = 20 }).lostInPrefill()), SlowPrefill, "The prefill stage"},
		"that, by the engine's metrics": {with(func(s *shot) { s.ttft += 90 }, steady(tm.EnginePrefill, "", 121)), new(with(nil, steady(tm.EnginePrefill, "", 31))),
			SlowPrefill, "121 ms on average by the engine's own count, against 31 ms"},
		"that, behind the queue that it makes": {inTurn(100, 10), new(inTurn(40, 10)), SlowPrefill, "100 ms for the slow requests, against 40 ms"},
		"slower steps, behind that queue":      {inTurn(45, 13), new(inTurn(40, 10)), DecodeBound, "13 ms"},
		"longer prompts, with stages":          {with(func(s *shot) { s.input, s.ttft = 2000, s.ttft+30 }).lostInPrefill(), new(world{}.lostInPrefill()), LongPrompts, "The prefill stage"},
		"a hog, and so slower prefill":         {with(func(s *shot) { s.ttft *= 1.4 }, cpu(0.3, 1)...).lostInPrefill(), new(with(nil, cpu(0.01, 0.02)...).lostInPrefill()), HostCPU, "30%"},
		"a model that loads":                   {with(func(s *shot) { s.ttft += math.Max(0, 3000-s.at) }), nil, ColdStart, "opened the run"},
		"a longer round trip": {with(func(s *shot) { s.ttft += 30 }).and(func(r *report.Report) { r.Run.Target.RoundTripUS = new(int64(30_200)) }),
			healthy, Network, "30.2 ms"},
		"lost segments":    {with(inBursts(func(s *shot) { s.ttft += 210 }), signal(tm.TCPRetransmitShare, "", 0.0001, 0.05)), nil, Network, "sent again"},
		"a slow disk":      {slowDisk(), nil, StorageLatency, "nvme0n1"},
		"a saturated disk": {slowDisk(signal(tm.DiskQueue, "nvme0n1", 0.3, 60), signal(tm.DiskReadBytes, "nvme0n1", 50e6, 2e9)), nil, StorageQueue, "outstanding"},
		"a rebuild": {slowDisk(signal(tm.RAIDRebuild, "md0", 0, 1), signal(tm.DiskQueue, "nvme0n1", 0.3, 60), signal(tm.DiskReadBytes, "nvme0n1", 50e6, 2e9)),
			nil, StorageBackground, "rebuilding"},
		"a snapshot":          {slowDisk().during("snapshot"), nil, StorageBackground, `"snapshot"`},
		"a hot drive":         {slowDisk(signal(tm.DriveTemperature, "nvme0", 66, 79), signal(tm.DiskQueue, "nvme0n1", 0.3, 6)), nil, StorageDevice, "79 °C"},
		"another drive, hot":  {slowDisk(signal(tm.DriveTemperature, "nvme1", 66, 79)), nil, StorageLatency, "nvme0n1"},
		"garbage collection":  {slowDisk(steady(tm.DriveWear, "nvme0", 0.97), signal(tm.DiskWriteLatency, "nvme0n1", 0.1, 9)), nil, StorageDevice, "garbage"},
		"a lossy fabric":      {slowDisk(signal(tm.RDMARetransmits, "mlx5_0", 0, 300)), nil, Fabric, "mlx5_0"},
		"that, a local drive": {slowDisk(signal(tm.RDMARetransmits, "mlx5_0", 0, 300)).set("disk.nvme0n1.transport", "pcie"), nil, StorageLatency, "nvme0n1"},
		"preemption": {with(inBursts(func(s *shot) { s.pause = 900 }), signal(tm.Preemptions, "", 0, 4), signal(tm.KVUse, "", 0.5, 1)),
			nil, KVPressure, "needs up to 5,080 tokens"},
		"a long prompt among streams": {with(longNeighbour), nil, PrefillInterference, "8,008 tokens"},
		"slower steps":                {with(slowSteps, steady(tm.GPUMemoryBusy, "0", 0.9)), healthy, DecodeBound, "busy 90%"},
		"drafts refused":              {with(slowSteps, steady(tm.SpecAcceptance, "", 0.2)), new(with(nil, steady(tm.SpecAcceptance, "", 0.7))), Speculation, "20%"},
		"a hot GPU": {with(slowSteps, steady(tm.GPUClock, "0", 1200), steady(tm.GPUThrottleThermal, "0", 1)),
			new(with(nil, steady(tm.GPUClock, "0", 1900), steady(tm.GPUThrottleThermal, "0", 0))), GPUThrottle, "heat"},
		"a steady hog":             {with(nil, cpu(0.5, 1)...), nil, HostCPU, "50%"},
		"a hog since the baseline": {with(slowSteps, cpu(0.3, 1)...), new(with(nil, cpu(0.01, 0.02)...)), HostCPU, "30%"},
		"a late client":            {with(inBursts(func(s *shot) { s.lag.ClientUS = 80_000 })), nil, Client, "80 ms"},
	} {
		seen[c.want] = true
		t.Run(name, func(t *testing.T) {
			d := explained(t, c.run, c.baseline, Options{})
			if len(d.Causes) == 0 || d.Causes[0].Code != c.want {
				t.Fatalf("got %v, want %s first; the symptoms are %+v", codes(d), c.want, d.Symptoms)
			}
			if evidence := strings.Join(d.Causes[0].Evidence, " "); !strings.Contains(evidence, c.says) {
				t.Errorf("the evidence lacks %q: %s", c.says, evidence)
			}
			if correlated := strings.Contains(d.Summary, "correlation"); correlated != (d.Causes[0].Basis == Correlation) {
				t.Errorf("the basis is %s, and the summary %q", d.Causes[0].Basis, d.Summary)
			}
		})
	}
	if len(seen) != len(suspects) {
		t.Errorf("only %d causes are tested", len(seen))
	}
}

func TestWhatOnlyLooksGuiltyIsNotNamed(t *testing.T) {
	noise := func() *tm.Series { return signal(tm.DiskReadLatency, "nvme0n1", 0.2, 4) }
	for name, c := range map[string]struct {
		run      world
		baseline *world
		symptom  bool
	}{
		"disk noise and no slow request":            {with(nil, noise(), steady(tm.EngineReadBytes, "", 50e6)), nil, false},
		"disk noise at other times":                 {with(lateAtRandom(), noise(), steady(tm.EngineReadBytes, "", 50e6)), nil, true},
		"a disk that the engine does not read":      {with(lateInBursts, noise(), steady(tm.EngineReadBytes, "", 0)), nil, true},
		"another disk than the engine's":            {slowDisk(steady(tm.EngineDisk, "nvme1n1", 1)), nil, true},
		"a slow disk, and quick reads of the tier":  {slowDisk(steady(tm.TierReadTime, "", 2)), nil, true},
		"the client's disk":                         {with(lateInBursts, on(tm.Client, noise())), nil, true},
		"the disk of an unknown host":               {with(lateInBursts, on(tm.Unknown, noise())), nil, true},
		"a disk that is slower all through one run": {with(func(s *shot) { s.ttft *= 2 }, steady(tm.DiskReadLatency, "sda", 4)), new(with(nil, steady(tm.DiskReadLatency, "sda", 0.2))), true},
		"an event that is not housekeeping":         {with(lateInBursts).during("deploy"), nil, true},
		"an engine that fills the processors":       {with(nil, steady(tm.CPUBusy, "", 1), steady(tm.CPUEngine, "", 1.9), steady(tm.CPUEngineWait, "", 1), steady(tm.CPUOther, "", 0.05)), nil, false},
		"a hog on the client":                       {with(lateInBursts, on(tm.Client, signal(tm.CPUBusy, "", 0.1, 1)), on(tm.Client, signal(tm.PressureCPU, "", 0, 0.9))), nil, true},
		"a GPU at its power cap, as always":         {with(lateAtRandom(), steady(tm.GPUClock, "0", 1500), steady(tm.GPUThrottlePower, "0", 1)), nil, true},
		"a full KV cache and no wait":               {with(lateAtRandom(), steady(tm.KVUse, "", 0.97), steady(tm.Preemptions, "", 0)), nil, true},
		"longer prompts, and no longer prefill":     {with(func(s *shot) { s.input, s.ttft = 2000, s.ttft+30 }).lostInQueue(), new(world{}.lostInQueue()), true},
		"a hog that costs a request under 20 ms":    {with(func(s *shot) { s.ttft, s.itl = 2, 0.1 }, steady(tm.CPUEngine, "", 0.5), steady(tm.CPUEngineWait, "", 0.5), steady(tm.CPUOther, "", 1)), nil, false},
		"pauses that nothing counted":               {with(inBursts(func(s *shot) { s.pause = 900 })), nil, true},
		"everything slower, for no seen reason":     {with(func(s *shot) { s.ttft, s.itl = s.ttft*1.4, s.itl*1.4 }), &world{}, true},
		"a gateway's delay, and the same prefill":   {with(func(s *shot) { s.ttft += 90 }, steady(tm.EnginePrefill, "", 35)), new(with(nil, steady(tm.EnginePrefill, "", 31))), true},
		"slower prefill on a busier host": {with(func(s *shot) { s.ttft *= 1.4 }, steady(tm.CPUEngine, "", 0.92), steady(tm.CPUEngineWait, "", 0.08)).lostInPrefill(),
			new(with(nil, steady(tm.CPUEngine, "", 1), steady(tm.CPUEngineWait, "", 0)).lostInPrefill()), true},
		"slower prefill at a higher rate": {with(func(s *shot) { s.ttft += 200 }).lostInPrefill().and(func(r *report.Report) { r.Phases[0].Plan.Load.Rate = 8 }),
			new(world{}.lostInPrefill()), true},
		"slow prefill, without a baseline":  {with(lateAtRandom()).lostInPrefill(), nil, true},
		"a queue that the baseline has too": {with(oneSlot), new(with(oneSlot)), false},
	} {
		t.Run(name, func(t *testing.T) {
			d := explained(t, c.run, c.baseline, Options{})
			if len(d.Causes) > 0 || len(d.Symptoms) > 0 != c.symptom || !strings.HasPrefix(d.Summary, "No cause was found") {
				t.Errorf("got %v for %+v", codes(d), d.Symptoms)
			}
		})
	}
}

func TestHealthyRunsNameNoCause(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 9))
		w := with(func(s *shot) { s.ttft *= math.Exp(0.4 * random.NormFloat64()) }, signal(tm.DiskReadLatency, "sda", 0.2, 9), steady(tm.EngineReadBytes, "", 1e6))
		w.seed = seed
		for _, baseline := range []*world{nil, &w} {
			if d := explained(t, w, baseline, Options{}); len(d.Causes) > 0 {
				t.Errorf("seed %d: %+v", seed, d.Causes[0])
			}
		}
	}
}

func TestAdviceFitsTheCause(t *testing.T) {
	forbidden, command := regexp.MustCompile(`(?i)precision|quanti[sz]|FP8|specul`), regexp.MustCompile("`[^`]+`")
	for _, s := range suspects {
		if !command.MatchString(s.check) {
			t.Errorf("the check for %s names no command", s.code)
		}
		advice := strings.Join(advise(s.remedies, nil), " ")
		if slices.Contains([]Code{Queueing, ColdStart, LongPrompts, Overload}, s.code) && forbidden.MatchString(advice) {
			t.Errorf("%s has the remedies %q", s.code, advice)
		}
	}
	remedies := func(w world) string {
		return strings.Join(explained(t, w, &world{}, Options{}).Causes[0].Remedies, " ")
	}
	if got := remedies(with(slowSteps).set("gpu.0.compute_cap", "8.0")); !strings.Contains(got, "this GPU has 8.0: keep to weight-only") || !strings.Contains(got, "speculative") {
		t.Errorf("at light load on an older GPU: %s", got)
	}
	if got := remedies(with(func(s *shot) { s.itl *= 40 }).set("gpu.0.compute_cap", "9.0")); !strings.Contains(got, "this GPU has 9.0.") || strings.Contains(got, "speculative") {
		t.Errorf("at heavy load on a newer GPU: %s", got)
	}
}

func TestTheBandwidthLimitIsShownWithoutASymptom(t *testing.T) {
	d := explained(t, with(func(s *shot) { s.itl = 10 }), nil, Options{WeightBytes: 16e9, Bandwidth: 2e12})
	if b := d.Bandwidth[0]; b.LimitMS != 8 || b.Share != 0.8 || !strings.Contains(b.Message, "125 tokens a second") || len(d.Causes) > 0 {
		t.Errorf("%+v", d)
	}
}

func TestBytes(t *testing.T) {
	for text, want := range map[string]Bytes{"16GB": 16e9, "3.5TB/s": 3.5e12, "128KiB": 131072, "900 GB/s": 9e11, "512B": 512,
		"16": 0, "400Gb/s": 0, "0GB": 0, "-1GB": 0, "NaN": 0, "1e999GB": 0, "": 0} {
		var got Bytes
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

// A sample must count the crowd as the whole would, since the requests left out still took places.
func TestALongRunIsSampled(t *testing.T) {
	in := with(oneSlot).run()
	minute := with(oneSlot).records()
	const minutes = 100
	in.Splits = func(yield func(report.Split, error) bool) {
		for i := range int64(minutes) {
			for _, r := range minute {
				later := *r
				later.PlannedUS, later.SentUS = r.PlannedUS+i*seconds*second, r.SentUS+i*seconds*second
				if !yield(report.Split{Record: &later}, nil) {
					return
				}
			}
		}
	}
	d, err := Explain(*in, nil, Options{})
	if err != nil || !slices.Equal(codes(d), []Code{Queueing}) || d.Symptoms[0].Requests != mostOfPhase || !strings.Contains(d.Notes[0], "5000 of the 24000") {
		t.Errorf("%+v, %v", d, err)
	}
}
