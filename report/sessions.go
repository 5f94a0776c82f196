package report

import (
	"cmp"
	"math/bits"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
)

// Sessions holds the figures of a phase whose sessions have several turns. Started = Finished + Failed + CutOff.
type Sessions struct {
	Started int64 `json:"started"`
	// Finished counts those whose every planned request was measured, and ended as planned. Only they have a session_ms.
	Finished int64 `json:"finished"`
	// Failed counts those with a request that failed, and CutOff those that the end of the phase or the run cut short.
	Failed int64 `json:"failed"`
	CutOff int64 `json:"cut_off"`
	// PossibleHitRate is the hit rate of a cache that forgets nothing: the share of the input that the plan had
	// sent before, or that the server had just written. The achieved one is Cache.HitRate.
	PossibleHitRate *float64 `json:"possible_hit_rate"`
	// Depths divides the requests that succeeded by the length of their prompt, where that is known.
	Depths []Depth `json:"depths"`
}

// A Depth holds the requests whose prompts have at least FromTokens, and fewer than ToTokens.
type Depth struct {
	FromTokens      int64    `json:"from_tokens"`
	ToTokens        int64    `json:"to_tokens"`
	Requests        int64    `json:"requests"`
	HitRate         *float64 `json:"hit_rate"`
	PossibleHitRate *float64 `json:"possible_hit_rate"`
	TTFT            Summary  `json:"ttft_ms"`
}

// The first depth ends at this many tokens, and each later one at twice as many as the one before.
const shallowest = 250

// A sessionTally joins measured records into sessions. It holds one only until its last record is in.
type sessionTally struct {
	template int64
	// open is by the Seq of the first turn.
	open map[int64]*session
	// several says that some session has more than one turn, and undated that a record is too old to say how many.
	several, undated bool

	counts  Sessions
	time    hist.H
	byRound map[roundID]*hist.H
	depths  []depthTally
	ok      int64
}

type session struct {
	round            roundID
	seen             int
	fromUS, toUS     int64
	failed, cutShort bool
}

type depthTally struct {
	tokens          tokenTally
	input, possible int64
	ttft            hist.H
}

func newSessionTally(_ *Run, plan *PhaseLog) statistic {
	return &sessionTally{template: int64(*cmp.Or(plan.TemplateTokens, new(0))), open: map[int64]*session{}, byRound: map[roundID]*hist.H{}}
}

func (t *sessionTally) add(r *record.Record, s *sample) {
	if !r.Measured || r.Inputs > 0 && r.Turns <= 1 { // Embeddings and scores beside conversations are none themselves.
		return
	}
	t.several = t.several || r.Turns > 1
	t.undated = t.undated || r.Turn >= max(r.Turns, 1)
	if t.undated {
		return
	}
	t.join(r)
	if r.Status == record.OK {
		t.addDepth(r, s)
	}
}

func (t *sessionTally) join(r *record.Record) {
	key := r.Seq - int64(r.Turn)
	s := session{round: roundID{r.Block, r.Round}, fromUS: r.PlannedUS, toUS: r.SentUS}
	if earlier := t.open[key]; earlier != nil {
		s = *earlier
	}
	s.seen++
	s.round.round = min(s.round.round, r.Round)
	s.fromUS, s.toUS = min(s.fromUS, r.PlannedUS), max(s.toUS, r.SentUS+r.EndUS)
	s.failed = s.failed || r.Status != record.OK && r.Status != record.Cancelled
	s.cutShort = s.cutShort || r.Status == record.Cancelled && r.CancelledBy != record.ByPlan
	if s.seen < r.Turns {
		t.open[key] = new(s)
		return
	}
	delete(t.open, key)
	t.close(s)
}

func (t *sessionTally) close(s session) {
	t.counts.Started++
	switch {
	case s.failed:
		t.counts.Failed++
	case s.cutShort:
		t.counts.CutOff++
	default:
		t.counts.Finished++
		if t.byRound[s.round] == nil {
			t.byRound[s.round] = new(hist.H)
		}
		t.byRound[s.round].Add(max(s.toUS-s.fromUS, 0), 1)
	}
}

func (t *sessionTally) addDepth(r *record.Record, s *sample) {
	t.ok++
	u := usageOf(r)
	if u.input == 0 {
		return
	}
	level := bits.Len64(uint64(u.input / shallowest))
	for len(t.depths) <= level {
		t.depths = append(t.depths, depthTally{})
	}
	d := &t.depths[level]
	d.tokens.add(r, s)
	d.input += u.input
	d.possible += min(max(u.reusable+int64(r.CarriedTokens), t.template), u.input)
	if s.hasTTFT {
		d.ttft.Add(s.ttft, 1)
	}
}

func (t *sessionTally) fill(p *Phase, z *summarizer) {
	if !t.several || t.undated {
		return
	}
	for _, s := range t.open {
		s.cutShort = true
		t.close(*s)
	}
	for i := range p.Rounds {
		r := &p.Rounds[i]
		times := cmp.Or(t.byRound[roundID{r.Block, r.Round}], new(hist.H))
		r.Session = z.summary(times, false)
		t.time.Merge(times)
	}
	p.Session = z.summary(&t.time, false)
	p.Sessions = &t.counts
	t.fillDepths(p.Sessions, z)
}

func (t *sessionTally) fillDepths(s *Sessions, z *summarizer) {
	s.Depths = []Depth{}
	var requests, input, possible int64
	for level := range t.depths {
		d := &t.depths[level]
		if d.tokens.requests == 0 {
			continue
		}
		to := int64(shallowest) << level
		s.Depths = append(s.Depths, Depth{
			FromTokens: to / 2 * one(level > 0), ToTokens: to, Requests: d.tokens.requests,
			HitRate: d.tokens.hitRate(z.belief), PossibleHitRate: exact.Ratio(d.possible, d.input), TTFT: z.summary(&d.ttft, false),
		})
		requests, input, possible = requests+d.tokens.requests, input+d.input, possible+d.possible
	}
	// Without usage only the turns that give a whole prompt have a length, and they reuse the least.
	if requests*10 >= t.ok*9 {
		s.PossibleHitRate = exact.Ratio(possible, input)
	}
}

func sessionFindings(n *notes, p *Phase) {
	s := p.Sessions
	if s == nil || s.Finished == s.Started {
		return
	}
	if series := p.Plan.Series; series != nil && series.Search && s.Failed == 0 {
		return // A step is judged by its requests, and cuts sessions off by design.
	}
	advice := ""
	if s.CutOff > 0 && p.Plan.Load.DurationUS > 0 {
		advice = " Bound the phase by --sessions to time them all."
	}
	n.add("sessions-unfinished", "%s of %s did not finish: %s failed, %s cut off. The time of a session leaves them out, "+
		"and long ones are the likeliest to be among them.%s",
		words.Count(s.Started-s.Finished), words.Plural(s.Started, "session"), words.Count(s.Failed), words.Count(s.CutOff), advice)
}
