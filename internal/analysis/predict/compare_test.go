package predict

import (
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

type times = map[report.Stage]int64

func TestWhetherAConstantExplainsTheGap(t *testing.T) {
	engine := times{report.Queue: 5, report.Prefill: 25}
	for name, c := range map[string]struct {
		stages    times
		slower    int64 // added to every other request's 50 ms
		predicted float64
		want      Answer
		words     string
	}{
		"the engine is predicted well":    {engine, 0, 30, Could, "steady"},
		"the engine is slower":            {engine, 0, 20, Cannot, "The other 10.00 ms"},
		"the engine is quicker":           {engine, 0, 50, Cannot, "at most 30.00 ms"},
		"the front end varies":            {engine, 40, 30, Cannot, "not constant"},
		"admission may be queueing":       {times{report.Admission: 15, report.Queue: 5, report.Prefill: 25}, 0, 40, Unknown, "step in progress"},
		"queue and prefill come together": {times{report.Undivided: 30}, 0, 30, Could, "steady"},
		"the queue is not measured":       {times{report.Prefill: 30}, 0, 30, Unknown, "look alike"},
		"prefill alone is too slow":       {times{report.Prefill: 30}, 0, 20, Cannot, "The other 10.00 ms"},
		"no stages":                       {nil, 0, 20, Unknown, "look alike"},
		"no stages, and no gap":           {nil, 0, 49, NoGap, "1.00 ms apart"},
		"no stages, and a negative gap":   {nil, 0, 70, Cannot, "only adds"},
	} {
		t.Run(name, func(t *testing.T) {
			r := simulate(t, traceOf(t, request(0, 50, c.stages), request(200, 50+c.slower, c.stages)), 5, c.predicted, nil)
			if got := r.Constant; got.Answer != c.want || !strings.Contains(got.Reason, c.words) || (got.Outside == nil) != (c.stages == nil) {
				t.Errorf("got %+v, want %s with %q", got, c.want, c.words)
			}
		})
	}
}

func TestEveryFigureIsOfOnePopulation(t *testing.T) {
	stages := times{report.Queue: 5, report.Prefill: 25}
	lead, refused, cut := request(0, 900, stages), request(1000, 900, nil), request(2000, 900, stages)
	lead.Record.Measured, lead.Record.Purpose = false, record.Warmup
	refused.Record.Status, refused.Record.ChunksUS, cut.Record.Status = record.RateLimited, nil, record.CutStream
	trace := traceOf(t, lead, refused, cut, request(3000, 100, stages), request(4000, 200, stages), request(5000, 300, nil), request(6000, 40, stages), request(7000, 60, stages))
	r := simulate(t, trace, 5, 30, func(i int, l *aisimLine) bool {
		if i == 3 {
			l.Status = "rejected"
		}
		return i != 2
	})
	near(t, "mean of those left out", r.Coverage.LeftOutTTFT, 200)
	r.Coverage.LeftOutTTFT = nil
	if want := (Coverage{Measured: 7, Compared: 2, Failed: 2, Missing: 1, Unfinished: 1, Unjoined: 1, Traced: 7}); r.Coverage != want {
		t.Errorf("the coverage is %+v, want %+v", r.Coverage, want)
	}
	if c := r.Constant; c.Answer != Unknown || !strings.Contains(c.Reason, "Only 2 of the 7") {
		t.Errorf("the answer is %+v", c)
	}
	if m := r.TTFT.Measured; m.Mean != 50 || m.P50 != 40 || m.P99 != 60 || len(m.TooFew) != 4 || r.E2E.Gap.Mean != 20 || r.Decode.Gap.Mean != 0 {
		t.Errorf("TTFT is %+v, decode %+v and E2E %+v", r.TTFT, r.Decode, r.E2E)
	}
}

func TestAnotherWorkloadGivesNoAnswer(t *testing.T) {
	trace := traceOf(t, request(0, 50, nil), request(200, 50, nil), request(400, 50, nil))
	for name, edit := range map[string]func(*aisimLine){
		"later":   func(l *aisimLine) { *l.Arrival, l.Admit = *l.Arrival+2, nil },
		"shorter": func(l *aisimLine) { *l.Input-- },
		"foreign": func(l *aisimLine) { l.Session = new("request_9") },
		"a turn":  func(l *aisimLine) { *l.Turn++ },
	} {
		r := simulate(t, trace, 5, 50, func(i int, l *aisimLine) bool {
			if i == 1 {
				edit(l)
			}
			return true
		})
		if !r.OtherWorkload() || r.Constant.Answer != Unknown {
			t.Errorf("%s: %+v, %+v", name, r.Checks, r.Constant)
		}
	}
	r := simulate(t, trace, 5, 50, func(_ int, l *aisimLine) bool {
		*l.Arrival, *l.Admit = *l.Arrival+777, *l.Admit+777
		return true
	})
	wantCheck(t, r, Arrivals, 3, 0, 0)
}

func TestBatchesAreComparedByWhoRanTogether(t *testing.T) {
	// The second request's prefill runs while the first decodes, and the third is alone.
	stages := times{report.Queue: 0, report.Prefill: 10}
	trace := traceOf(t, request(0, 10, stages), request(11, 10, stages), request(100, 10, stages))
	wantCheck(t, simulate(t, trace, 0, 10, nil), Batches, 3, 0, 0)
	// With a slower prefill, the first two share it.
	slow := simulate(t, trace, 0, 40, nil)
	wantCheck(t, slow, Batches, 1, 2, 0)
	wantCheck(t, slow, InFlight, 3, 0, 0)
	wantCheck(t, simulate(t, trace, 0, 0.5, nil), InFlight, 2, 1, 0)
	wantCheck(t, simulate(t, traceOf(t, request(0, 10, nil), request(11, 10, nil)), 0, 10, nil), Batches, 0, 0, 2)

	// One other request is in decode either way, but not the same one.
	long := request(0, 10, stages)
	long.Record.FinishUS = new(int64(500_000))
	swapped := simulate(t, traceOf(t, long, request(50, 10, stages), request(100, 10, stages)), 0, 10, func(i int, l *aisimLine) bool {
		*l.E2E = []float64{70, 500, 20}[i]
		return true
	})
	wantCheck(t, swapped, Batches, 2, 1, 0)
}

func TestVidurIsReadInSecondsAndByID(t *testing.T) {
	stages := times{report.Queue: 5, report.Prefill: 25}
	cached := request(450, 50, stages)
	cached.Record.CachedTokens = new(64)
	r := compareText(t, traceOf(t, request(0, 50, stages), request(200, 50, stages), cached, request(600, 50, stages)), vidurSample)
	near(t, "predicted TTFT", &r.TTFT.Predicted.Mean, 20)
	near(t, "predicted queue", r.Stages[0].Predicted, 2)
	wantCheck(t, r, Arrivals, 4, 0, 0)
	wantCheck(t, r, Lengths, 4, 0, 0)
	wantCheck(t, r, Reuse, 2, 1, 0)
	if r.Simulator != "Vidur" || r.Coverage.Unfinished != 1 {
		t.Errorf("%s, %+v", r.Simulator, r.Coverage)
	}
}
