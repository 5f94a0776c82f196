package diagnose

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

const (
	second  = 1_000_000
	seconds = 60
)

// A shot is one request of a constructed run, in milliseconds. Its start is given; the rest may be changed.
type shot struct {
	n                int
	at               float64
	ttft, itl, pause float64
	input, cached    int
	lag              record.Lag
	control          bool
}

// burst is on for 4 seconds in every 15.
func burst(atSeconds float64) bool { return int(atSeconds)%15 >= 11 }

func (s *shot) inBurst() bool { return burst(s.at / 1000) }

// A world constructs a run of a minute: four warm requests a second, with noise, and series beside them.
type world struct {
	seed     uint64
	edit     func(*shot)
	report   func(*report.Report)
	series   []*telemetry.Series
	events   []telemetry.Event
	settings map[string]string
	stages   func(ttftUS int64) *report.StageTimes
}

func with(edit func(*shot), series ...*telemetry.Series) world {
	return world{edit: edit, series: series}
}

func (w world) and(edit func(*report.Report)) world {
	w.report = edit
	return w
}

// signal is a series of the server that has one value in the bursts, and another between them.
func signal(name telemetry.Signal, device string, calm, inBurst float64) *telemetry.Series {
	s := &telemetry.Series{Signal: name, Device: device, Source: "host", Host: telemetry.Server}
	for i := range int64(seconds + 10) {
		v := calm
		if burst(float64(i)) {
			v = inBurst
		}
		s.Points = append(s.Points, telemetry.Point{FromUS: i * second, ToUS: (i + 1) * second, Value: v, Max: v, Weight: 1})
	}
	sum, _ := s.Over(0, seconds*second)
	s.Phases = map[string]telemetry.Summary{"p": sum}
	return s
}

func steady(name telemetry.Signal, device string, v float64) *telemetry.Series {
	return signal(name, device, v, v)
}

func on(host telemetry.Host, s *telemetry.Series) *telemetry.Series {
	s.Host = host
	return s
}

func (w world) records() (all []*record.Record) {
	random := rand.New(rand.NewPCG(w.seed, 7))
	for n := range 4 * seconds {
		s := shot{n: n, at: float64(n) * 250, ttft: 40 * (1 + 0.1*random.NormFloat64()), itl: 10 * (1 + 0.03*random.NormFloat64()), input: 1000, cached: 992}
		if w.edit != nil {
			w.edit(&s)
		}
		r := &record.Record{Phase: "p", Measured: true, Status: record.OK, InputTokens: &s.input, CachedTokens: &s.cached,
			ReusableTokens: min(s.input, 1000), OutputTokens: new(16), PlannedUS: int64(s.at * 1000), Lag: s.lag}
		if s.control {
			r.Measured, r.Purpose = false, record.Control
		}
		r.SentUS = r.PlannedUS + s.lag.ClientUS + s.lag.ConnectUS + s.lag.CapUS
		for i := range 16 {
			r.ChunksUS = append(r.ChunksUS, int64(1000*(s.ttft+float64(i)*s.itl+float64(i/8)*s.pause)))
		}
		r.EndUS, r.InFlight = r.ChunksUS[15], 1
		for _, other := range all {
			if other.SentUS+other.EndUS > r.SentUS {
				r.InFlight++
			}
		}
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b *record.Record) int { return cmp.Compare(a.SentUS+a.EndUS, b.SentUS+b.EndUS) })
	return all
}

func (w world) run() *analysis.Run {
	records := w.records()
	p := report.Phase{Name: "p", Requests: report.Counts{Sent: int64(len(records))}, Cache: report.Cache{HitRate: new(0.99), Reusable: new(1.0)}}
	p.Plan.Cache, p.Plan.Load = record.Warm, record.Load{Arrival: record.Constant, Rate: 4}
	rep := &report.Report{Phases: []report.Phase{p}, Run: report.Run{Target: report.Target{URL: "http://engine.invalid", RoundTripUS: new(int64(200))}}}
	if w.report != nil {
		w.report(rep)
	}
	return &analysis.Run{
		Report: rep, Telemetry: &telemetry.Timeline{IntervalUS: second, Series: w.series, Events: w.events},
		Config: setup.New(setup.Section{Host: telemetry.Server, Settings: w.settings}),
		Splits: func(yield func(report.Split, error) bool) {
			for _, r := range records {
				split := report.Split{Record: r}
				if w.stages != nil {
					split.Stages = w.stages(r.ChunksUS[0])
				}
				if !yield(split, nil) {
					return
				}
			}
		},
	}
}

// explained also wants the diagnosis to be whole: fit for JSON, and with every code in exactly one list.
func explained(t *testing.T, w world, baseline *world, o Options) *Diagnosis {
	t.Helper()
	var before *analysis.Run
	if baseline != nil {
		b := *baseline
		b.seed = w.seed + 1000
		before = b.run()
	}
	d, err := Explain(*w.run(), before, o)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(d); err != nil {
		t.Fatal(err)
	}
	listed := codes(d)
	for _, x := range slices.Concat(d.RuledOut, d.NotMeasured) {
		listed = append(listed, x.Code)
	}
	slices.Sort(listed)
	if len(listed) != len(suspects) || len(slices.Compact(listed)) != len(suspects) {
		t.Fatalf("the codes accounted for are %v", listed)
	}
	return d
}

func codes(d *Diagnosis) (all []Code) {
	for _, c := range d.Causes {
		all = append(all, c.Code)
	}
	return all
}
