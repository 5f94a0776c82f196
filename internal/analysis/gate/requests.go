package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/loadgen/record"
)

// mostRequests bounds what is kept of a phase, and so the gate's memory. Of a longer phase, twins are
// an even sample of about this many. Counts and percentiles still come from all of it.
const mostRequests = 50_000

// ofRequests lists the metrics that are kept for each request.
var ofRequests = [...]*metric.Metric{
	metric.TTFT, metric.TTFTFromPlan, metric.TPOT, metric.E2E, metric.E2EFromPlan, metric.FirstWord, metric.FirstAnswer,
	metric.TTFTWithConnect, metric.Delivery, metric.LongestPause, metric.CharsPerToken,
}

// A request is what is kept of a measured one.
type request struct {
	seq          int64
	block, round int32
	// unit numbers its unit of evidence, and place is the same for its twin in another run.
	unit, place int32
	turn        int32
	// planned says that place is the request's in the plan, and not among the records.
	planned bool
	tags    []string
	ok      bool
	// figures holds the metrics of ofRequests, which are NaN where it has none or did not succeed.
	figures [len(ofRequests)]float32
	// tokens holds the lengths of the prompt and the answer, in the order of lengths, or 0.
	tokens [2]int32
}

func (r *request) figure(m *metric.Metric) float64 {
	return float64(r.figures[slices.Index(ofRequests[:], m)])
}

// in reports whether the request belongs to a group of the report, such as "turn 2" or a tag.
func (r *request) in(group string) bool {
	return slices.Contains(r.tags, group) || strings.HasPrefix(group, "turn ") && group == fmt.Sprint("turn ", r.turn+1)
}

// A traffic is one phase's requests in one run, in the order of the plan, with sums over all of them.
type traffic struct {
	requests []request
	stride   uint64
	// sessions says that some have several turns, and firstSeq has the first of each block.
	sessions bool
	firstSeq map[int32]int64

	// prompts counts the requests whose promptChars are known.
	prompts, promptChars int64
	// The rest are of those that succeeded.
	streamed, chunks, bursts int64
	// unanswered counts those with no text, or none but reasoning.
	unanswered int64
	// overclaimed counts the requests whose text does not bear out their count of tokens.
	overclaimed int64
	finishes    map[string]int64
}

// readTraffic reads a run's records, and returns each phase's traffic and the time that the run took.
// strides thins the phases that it names.
func readTraffic(run analysis.Run, strides map[string]uint64) (phases map[string]*traffic, tookUS int64, err error) {
	phases = map[string]*traffic{}
	for name, stride := range strides {
		phases[name] = &traffic{stride: stride, firstSeq: map[int32]int64{}, finishes: map[string]int64{}}
	}
	for rec, err := range run.Records {
		if err != nil {
			return nil, 0, err
		}
		tookUS = max(tookUS, rec.SentUS+rec.EndUS)
		if t := phases[rec.Phase]; t != nil && rec.Measured {
			t.add(rec)
		}
	}
	turns := run.Report.Run.Interleaving
	for _, t := range phases {
		t.number(turns != nil && turns.Restarted)
	}
	return phases, tookUS, nil
}

// mostFinishReasons bounds the tally, since a server may write anything there.
const mostFinishReasons = 32

func (t *traffic) add(rec *record.Record) {
	t.sessions = t.sessions || rec.Turns > 1
	if first, seen := t.firstSeq[int32(rec.Block)]; !seen || rec.Seq < first {
		t.firstSeq[int32(rec.Block)] = rec.Seq
	}
	if rec.PromptChars > 0 {
		t.prompts++
		t.promptChars += int64(rec.PromptChars)
	}
	ok := rec.Status == record.OK
	if ok {
		t.streamed += int64(metric.Streamed(rec))
		t.chunks += int64(len(rec.ChunksUS))
		t.bursts += bursts(rec.ChunksUS)
		if rec.AnswerUS == nil && (!rec.Unstreamed || !rec.HasOutput()) {
			t.unanswered++
		}
		if overclaims(rec) {
			t.overclaimed++
		}
		switch finish := rec.FinishReason; {
		case finish == "" && rec.Unstreamed: // HTTP shows that such a reply is whole.
		case t.finishes[finish] > 0 || len(t.finishes) < mostFinishReasons:
			t.finishes[finish]++
		default:
			t.finishes["other"]++
		}
	}
	// Scrambled, so that the sample does not fall into step with the turns of conversations.
	if (uint64(rec.Seq)*0x9e3779b97f4a7c15>>32)%t.stride != 0 {
		return
	}
	r := request{seq: rec.Seq, block: int32(rec.Block), round: int32(rec.Round), turn: int32(rec.Turn), tags: slices.Clone(rec.Tags), ok: ok}
	for i, m := range ofRequests {
		r.figures[i] = float32(math.NaN())
		if ok {
			r.figures[i] = float32(m.Of(rec))
		}
	}
	if rec.InputTokens != nil {
		r.tokens[0] = int32(*rec.InputTokens)
	}
	r.tokens[1] = int32(metric.Streamed(rec) + rec.HiddenTokens)
	t.requests = append(t.requests, r)
}

// bursts counts a reply's chunks, with those that came almost together as one.
func bursts(chunksUS []int64) (count int64) {
	const closeTogether = 10 // times shorter than the mean gap
	last := len(chunksUS) - 1
	for i, us := range chunksUS {
		if i == 0 || closeTogether*(us-chunksUS[i-1])*int64(last) >= chunksUS[last]-chunksUS[0] {
			count++
		}
	}
	return count
}

// overclaims reports whether a reply claims far more tokens than it has chunks, and too many for its
// text: more than its characters, or more than half of them and more than were allowed.
func overclaims(rec *record.Record) bool {
	if slices.Contains(rec.Disputes, record.OutputOverclaimed) {
		return true
	}
	claimed := metric.Streamed(rec)
	beyondCap := rec.AskedOutput > 0 && claimed > rec.AskedOutput
	return rec.HasOutput() && claimed > 2*len(rec.ChunksUS) && (claimed > rec.OutputChars || beyondCap && 2*claimed > rec.OutputChars)
}

// number gives each request its unit, and its place within its block.
func (t *traffic) number(byBlock bool) {
	slices.SortFunc(t.requests, func(a, b request) int { return cmp.Or(cmp.Compare(a.block, b.block), cmp.Compare(a.seq, b.seq)) })
	for i := range t.requests {
		r := &t.requests[i]
		r.unit = r.round
		if byBlock {
			r.unit = r.block
		}
		if i > 0 && t.requests[i-1].block == r.block {
			r.place = t.requests[i-1].place + 1
		}
	}
}

// A pair is two requests at the same place in the plan, which both succeeded.
type pair struct{ baseline, candidate *request }

// pairs matches the requests of two runs. Runs that took turns are matched within each block, since
// the faster gets further in a block that time bounds.
func pairs(baseline, candidate []request, interleaved bool) (all []pair) {
	for len(baseline) > 0 && len(candidate) > 0 {
		b, c := &baseline[0], &candidate[0]
		order := 0
		if interleaved || b.planned {
			order = cmp.Or(cmp.Compare(b.block, c.block), cmp.Compare(b.place, c.place))
		}
		if order == 0 && b.ok && c.ok {
			all = append(all, pair{b, c})
		}
		if order <= 0 {
			baseline = baseline[1:]
		}
		if order >= 0 {
			candidate = candidate[1:]
		}
	}
	return all
}

// twinsOf returns a value of both requests of each pair that has it, in a group or with "" in any.
func twinsOf(all []pair, group string, value func(*request) float64) (twins []stats.Twin) {
	for _, p := range all {
		if group != "" && (!p.baseline.in(group) || !p.candidate.in(group)) {
			continue
		}
		if b, c := value(p.baseline), value(p.candidate); !math.IsNaN(b+c) && !math.IsInf(b+c, 0) {
			twins = append(twins, stats.Twin{Unit: int(p.candidate.unit), Baseline: b, Candidate: c})
		}
	}
	return twins
}

func (m *match) twins(of *metric.Metric, group string) []stats.Twin {
	return twinsOf(m.pairs, group, func(r *request) float64 { return r.figure(of) })
}

// fairTwins is twins without the effect of the order in which a duel's sides took their turns.
func (j *judge) fairTwins(m *match, of *metric.Metric, group string) []stats.Twin {
	twins := m.twins(of, group)
	if j.verdict.Evidence.Interleaved {
		stats.LevelOrder(twins)
	}
	return twins
}

// sharesOf counts, unit by unit, the twins of which the baseline's is the worse, and the reverse.
func sharesOf(twins []stats.Twin, worse func(own, twin float64) bool) (baseline, candidate *stats.Share) {
	units := 0
	for _, t := range twins {
		units = max(units, t.Unit+1)
	}
	before, after, totals := make([]int64, units), make([]int64, units), make([]int64, units)
	for _, t := range twins {
		totals[t.Unit]++
		if worse(t.Baseline, t.Candidate) {
			before[t.Unit]++
		}
		if worse(t.Candidate, t.Baseline) {
			after[t.Unit]++
		}
	}
	return stats.ShareOf(before, totals), stats.ShareOf(after, totals)
}
