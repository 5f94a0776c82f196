package diagnose

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A run is judged on a seeded sample of its requests, so that memory does not grow with its length.
const (
	mostSampled    = 50_000
	mostOfPhase    = 5000
	leastOfPhase   = 100
	mostUnmeasured = 256
)

// A request is what the diagnosis keeps of one that succeeded. Instants are microseconds from the
// start of the run, durations are milliseconds, and what is unknown is NaN.
type request struct {
	phase *phase
	block int

	planned, sent, first, last int64
	// wait is the TTFT, from the planned time where arrivals are scheduled.
	ttft, wait               float64
	connect, clientLag, held float64
	queue, prefill           float64
	input, cached, reusable  float64
	inFlight                 float64
	// pace is the median time of a token, which pauses do not move, and tpot the mean.
	pace, tpot float64
	// The longest gap between chunks, and how much of it or of the TTFT may be the client's late read.
	gapFrom, gapTo       int64
	gapDoubt, firstDoubt float64

	crowd
}

func (r *request) gap() float64 { return millis(r.gapTo - r.gapFrom) }

// computed is the number of prompt tokens that the server had to prefill.
func (r *request) computed() float64 { return r.input - orZero(r.cached) }

// A phase holds the sample of one phase, in the order of sending.
type phase struct {
	*report.Phase
	run *run
	// baseline is the same phase of the baseline, if there is one.
	baseline *phase
	// unmeasured holds the first of the requests that were sent alone or as warm-up.
	measured, unmeasured group
	seen                 int
	// opened holds the time of each block's first measured request.
	opened map[int]int64
	queue  queue
}

type run struct {
	analysis.Run
	options Options
	phases  []*phase
	// changes holds all that differs from the baseline, even where one repeats another.
	changes []Change
	// firstRequest may be of no phase, as a trial is.
	firstRequest *request
}

func load(in analysis.Run) (*run, error) {
	r := &run{Run: in}
	byName := map[string]*phase{}
	for i := range in.Report.Phases {
		p := &phase{Phase: &in.Report.Phases[i], run: r, opened: map[int]int64{}}
		r.phases = append(r.phases, p)
		byName[p.Name] = p
	}
	most := min(mostOfPhase, max(leastOfPhase, mostSampled/max(len(r.phases), 1)))
	random := rand.New(rand.NewPCG(1, 1))
	for split, err := range in.Splits {
		if err != nil {
			return nil, err
		}
		rec := split.Record
		if rec.Status != record.OK || len(rec.ChunksUS) == 0 {
			continue
		}
		p := byName[rec.Phase]
		if r.firstRequest == nil || rec.SentUS < r.firstRequest.sent {
			r.firstRequest = newRequest(rec, p)
		}
		if p == nil {
			continue
		}
		if place := p.place(rec, most, random); place != nil {
			*place = newRequest(rec, p)
			(*place).takeStages(split.Stages)
		}
	}
	for _, p := range r.phases {
		for _, g := range []group{p.measured, p.unmeasured} {
			slices.SortStableFunc(g, func(a, b *request) int { return cmp.Compare(a.sent, b.sent) })
		}
	}
	if err := r.countCrowds(); err != nil {
		return nil, err
	}
	for _, p := range r.phases {
		p.queue = findQueue(p)
	}
	return r, nil
}

// place returns where in the sample a record goes, or nil if it is left out.
func (p *phase) place(rec *record.Record, most int, random *rand.Rand) **request {
	list := &p.unmeasured
	if rec.Measured {
		if at, ok := p.opened[rec.Block]; ok && rec.SentUS < at || !ok && len(p.opened) < most {
			p.opened[rec.Block] = rec.SentUS
		}
		p.seen++
		if p.seen > most {
			if i := random.IntN(p.seen); i < most {
				return &p.measured[i]
			}
			return nil
		}
		list = &p.measured
	} else if len(*list) == min(most, mostUnmeasured) || !slices.Contains([]record.Purpose{record.Trial, record.Control, record.Warmup}, rec.Purpose) {
		return nil
	}
	*list = append(*list, nil)
	return &(*list)[len(*list)-1]
}

func newRequest(rec *record.Record, p *phase) *request {
	chunks := rec.ChunksUS
	r := &request{
		phase: p, block: rec.Block, planned: rec.PlannedUS, sent: rec.SentUS,
		first: rec.SentUS + chunks[0], last: rec.SentUS + chunks[len(chunks)-1], ttft: millis(chunks[0]), wait: millis(chunks[0]),
		input: promptTokens(rec), cached: unknown, reusable: float64(rec.ReusableTokens), inFlight: float64(rec.InFlight),
		queue: unknown, prefill: unknown, pace: unknown, tpot: unknown,
	}
	if p != nil && p.Plan.Load.Scheduled() {
		r.wait += millis(rec.SentUS - rec.PlannedUS)
		r.connect, r.clientLag, r.held = millis(rec.Lag.ConnectUS), millis(rec.Lag.ClientUS), millis(rec.Lag.CapUS+rec.Lag.ThrottleUS)
	}
	// The report gives a hit rate only where it believes the counts.
	if p != nil && p.Cache.HitRate != nil && rec.CachedTokens != nil && (*rec.CachedTokens > 0 || *p.Cache.HitRate == 0 || p.hitsAreCounted()) {
		r.cached = float64(*rec.CachedTokens)
	}
	longest := r.timeStream(rec)
	for _, d := range rec.Doubts {
		switch d.Chunk {
		case 0:
			r.firstDoubt = millis(d.US)
		case longest:
			r.gapDoubt = millis(d.US)
		}
	}
	return r
}

func (r *request) takeStages(stages *report.StageTimes) {
	if stages != nil && stages.QueueUS != nil {
		r.queue = millis(*stages.QueueUS)
	}
	if stages != nil && stages.PrefillUS != nil {
		r.prefill = millis(*stages.PrefillUS)
	}
}

// hitsAreCounted reports whether the phase's hit rate comes from the requests' own counts.
func (p *phase) hitsAreCounted() bool { return p.Tokens.Cached == nil || *p.Tokens.Cached > 0 }

// timeStream returns the index of the chunk that ended the longest gap. Like the report, it skips chunks that show no pace.
func (r *request) timeStream(rec *record.Record) (longest int) {
	chunks, chunkTokens := rec.Paced()
	r.gapFrom, r.gapTo = r.first, r.first
	paces := make([]float64, 0, len(chunks))
	var tokens float64
	// Chunks that were read at once share the gap before them. Those read with the first have none.
	from, together := 0, 0.0
	for i := 1; i < len(chunks); i++ {
		n := 1.0
		if i < len(chunkTokens) {
			n = float64(max(chunkTokens[i], 1))
		}
		gap := chunks[i] - chunks[i-1]
		tokens, together = tokens+n, together+n
		if gap > r.gapTo-r.gapFrom {
			r.gapFrom, r.gapTo, longest = rec.SentUS+chunks[i-1], rec.SentUS+chunks[i], rec.UnpacedChunks+i
		}
		if i+1 < len(chunks) && chunks[i+1] == chunks[i] {
			continue
		}
		for shared := millis(chunks[i] - chunks[from]); from < i; from++ {
			if shared > 0 {
				paces = append(paces, shared/together)
			}
		}
		together = 0
	}
	if tokens > 0 {
		r.tpot = millis(chunks[len(chunks)-1]-chunks[0]) / tokens
	}
	if len(paces) > 0 {
		slices.Sort(paces)
		r.pace = paces[(len(paces)-1)/2]
	}
	return longest
}

func promptTokens(rec *record.Record) float64 {
	if rec.InputTokens != nil {
		return float64(*rec.InputTokens)
	} else if rec.AskedInput > 0 {
		return float64(rec.AskedInput)
	}
	return unknown
}
