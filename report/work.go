package report

import (
	"math/big"
	"slices"
	"sort"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
)

const million = 1_000_000

// work is what was done inside a window. Requests and their input count in parts per million.
type work struct {
	windowUS                    int64
	busyUS                      exact.Sum
	requests, input             exact.Sum
	outputTokens, outputText    exact.Sum
	inputUnknown, outputUnknown bool
	inputs, audioUS             exact.Sum
	hasAudio                    bool
	// hasInputs is set once a request embedded or ranked, and generated once one did anything else.
	hasInputs, generated bool
}

func (w *work) merge(o *work) {
	w.windowUS += o.windowUS
	w.busyUS.Merge(o.busyUS)
	w.requests.Merge(o.requests)
	w.input.Merge(o.input)
	w.inputs.Merge(o.inputs)
	w.audioUS.Merge(o.audioUS)
	w.hasAudio = w.hasAudio || o.hasAudio
	w.hasInputs, w.generated = w.hasInputs || o.hasInputs, w.generated || o.generated
	w.outputTokens.Merge(o.outputTokens)
	w.outputText.Merge(o.outputText)
	w.inputUnknown = w.inputUnknown || o.inputUnknown
	w.outputUnknown = w.outputUnknown || o.outputUnknown
}

func (w *work) concurrency() *float64 {
	return exact.Quotient(w.busyUS.Int(), big.NewInt(w.windowUS))
}

func (w *work) throughput() Throughput {
	us := big.NewInt(w.windowUS)
	t := Throughput{
		WindowUS:    w.windowUS,
		Requests:    exact.Quotient(w.requests.Int(), us),
		OutputChars: exact.Quotient(w.outputText.Times(million), us),
	}
	if !w.outputUnknown {
		t.OutputTokens = exact.Quotient(w.outputTokens.Times(million), us)
	}
	if w.hasAudio {
		t.AudioSeconds = exact.Quotient(w.audioUS.Int(), exact.Product(w.windowUS, million))
	}
	if w.hasInputs {
		t.Inputs = exact.Quotient(w.inputs.Int(), us)
	}
	if w.hasInputs && !w.generated {
		t.OutputTokens, t.OutputChars = nil, nil
	}
	if !w.inputUnknown {
		t.InputTokens = exact.Quotient(w.input.Int(), us)
	}
	return t
}

// A timeline shares a phase's work out among its windows.
type timeline struct {
	windows []window
	work    []work
	peak    int
	// scheduled marks a load under which the queue may grow without bound.
	scheduled bool
}

func newTimeline(windows []window, load record.Load) timeline {
	t := timeline{windows: windows, scheduled: load.Scheduled(), work: make([]work, len(windows))}
	for i, w := range windows {
		t.work[i].windowUS = w.to - w.from
	}
	return t
}

func (t *timeline) add(r *record.Record, s *sample) {
	if r.Unwritten {
		return
	}
	if r.Measured {
		t.peak = max(t.peak, r.InFlight)
	}
	end := r.SentUS + r.EndUS
	i := sort.Search(len(t.windows), func(i int) bool {
		w := t.windows[i]
		return w.block > r.Block || w.block == r.Block && w.to >= r.SentUS
	})
	for ; i < len(t.windows) && t.windows[i].block == r.Block && t.windows[i].from < end; i++ {
		from, to, w := t.windows[i].from-r.SentUS, t.windows[i].to-r.SentUS, &t.work[i]
		if from <= 0 {
			t.peak = max(t.peak, r.InFlight)
		}
		if to <= from {
			continue
		}
		w.busyUS.Add(max(min(to, r.EndUS)-max(from, 0), 0), 1)
		if r.Status == record.OK {
			w.credit(r, t.progressAt(r, s, from), t.progressAt(r, s, to))
		}
	}
}

func (w *work) credit(r *record.Record, before, after progress) {
	ppm := after.ppm - before.ppm
	w.requests.Add(ppm, 1)
	w.inputs.Add(ppm, int64(r.Inputs))
	w.audioUS.Add(ppm, r.Media.AudioUS)
	w.hasAudio = w.hasAudio || r.Media.AudioUS > 0
	w.hasInputs, w.generated = w.hasInputs || r.Inputs > 0, w.generated || r.Inputs == 0
	if r.InputTokens != nil {
		w.input.Add(ppm, int64(*r.InputTokens))
	} else if ppm > 0 {
		w.inputUnknown = true
	}
	w.outputUnknown = w.outputUnknown || r.Unstreamed && r.OutputTokens == nil && r.OutputChars > 0 && ppm > 0
	w.outputTokens.Add(after.tokens-before.tokens, 1)
	w.outputText.Add(after.chars-before.chars, 1)
}

// progress is how much of a request was done by some time. Taking differences of it shares the
// request out with nothing lost to rounding.
type progress struct{ ppm, tokens, chars int64 }

// progressAt takes a time from the request's sending. Tokens that came in no chunk count at the finish.
func (t *timeline) progressAt(r *record.Record, s *sample, us int64) (p progress) {
	switch {
	case us < 0:
		return p
	case us >= r.EndUS:
		return progress{million, s.output, int64(r.OutputChars)}
	}
	// Under a schedule a request makes no progress before its first token. Time in a growing queue
	// would count as work, and pull the throughput up towards the rate that was offered.
	var start int64
	if t.scheduled {
		start = s.e2e
		if s.hasTTFT {
			start = s.ttft
		}
	}
	if us > start {
		p.ppm = exact.Share(million, us-start, r.EndUS-start)
	}
	if r.Unstreamed {
		p.tokens, p.chars = exact.Share(s.output, p.ppm, million), exact.Share(int64(r.OutputChars), p.ppm, million)
	}
	if s.streamed > 0 {
		chunks, _ := slices.BinarySearch(r.ChunksUS, us+1)
		seen := streamedTokens(r, chunks)
		p.tokens = exact.Share(min(s.output, s.streamed), seen, s.streamed)
		p.chars = exact.Share(int64(r.OutputChars), seen, s.streamed)
	}
	if us >= s.e2e {
		p.tokens = s.output
	}
	return p
}
