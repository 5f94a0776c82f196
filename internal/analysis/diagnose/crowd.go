package diagnose

import (
	"math"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

// A crowd says what all the other requests, sampled or not, were doing around one.
type crowd struct {
	// streaming counts the streams under way at its first token, itself included.
	streaming float64
	// joined counts the others that were sent while it waited for that token.
	joined float64
	// ended counts the others that ended in that time.
	ended float64
	// freed is when the last request before that token ended.
	freed int64
	// backlog counts the requests that were due by its planned time, and had not ended.
	backlog float64
	// demand is the prompt and answer tokens of all that were in flight when it was sent.
	demand float64
	// passed counts the others' chunks in the middle half of its longest gap.
	passed float64
	// prefills counts the first tokens that came as that gap ended, and prefilled their prompts' uncached tokens.
	prefills, prefilled float64
}

// totals sums the events up to an instant.
type totals struct {
	due, sent, firsts, lasts, ends, chunks, held, prefilled float64
	lastEnd                                                 int64
}

// A ledger keeps totals for a fixed set of instants, so its size does not depend on the events.
type ledger struct {
	instants []int64
	totals   []totals
}

// at returns the totals of the first instant that is not before us.
func (l *ledger) at(us int64) *totals {
	i, _ := slices.BinarySearch(l.instants, us)
	return &l.totals[i]
}

func (l *ledger) enter(rec *record.Record, block float64) {
	l.at(rec.PlannedUS).due++
	tokens := orZero(promptTokens(rec))
	held := tokens + float64(rec.AskedOutput)
	if rec.OutputTokens != nil && rec.Status == record.OK {
		held = tokens + float64(*rec.OutputTokens)
	}
	held = math.Ceil(held/block) * block
	start, end := l.at(rec.SentUS), l.at(rec.SentUS+rec.EndUS)
	start.sent++
	start.held += held
	end.ends++
	end.held -= held
	end.lastEnd = max(end.lastEnd, rec.SentUS+rec.EndUS)
	if len(rec.ChunksUS) == 0 {
		return
	}
	if rec.CachedTokens != nil {
		tokens -= float64(*rec.CachedTokens)
	}
	first := l.at(rec.SentUS + rec.ChunksUS[0])
	first.firsts++
	first.prefilled += tokens
	l.at(rec.SentUS+rec.ChunksUS[len(rec.ChunksUS)-1]+1).lasts++
	i, _ := slices.BinarySearch(l.instants, rec.SentUS)
	for _, us := range rec.ChunksUS[1:] {
		for i < len(l.instants) && l.instants[i] < rec.SentUS+us {
			i++
		}
		l.totals[i].chunks++
	}
}

func (l *ledger) accumulate() {
	for i := 1; i < len(l.totals); i++ {
		a, b := l.totals[i-1], l.totals[i]
		l.totals[i] = totals{a.due + b.due, a.sent + b.sent, a.firsts + b.firsts, a.lasts + b.lasts,
			a.ends + b.ends, a.chunks + b.chunks, a.held + b.held, a.prefilled + b.prefilled, max(a.lastEnd, b.lastEnd)}
	}
}

// gapMarks returns the middle half of the longest gap, and the time around its end.
func (r *request) gapMarks() (from, to, near, past int64) {
	quarter := (r.gapTo - r.gapFrom) / 4
	reach := min(quarter, 2000+int64(1500*orZero(r.pace)))
	return r.gapFrom + quarter, r.gapTo - quarter, r.gapTo - reach, r.gapTo + reach
}

// countCrowds reads the records a second time.
func (r *run) countCrowds() error {
	var all group
	var l ledger
	for _, p := range r.phases {
		all = append(append(all, p.measured...), p.unmeasured...)
	}
	for _, q := range all {
		from, to, near, past := q.gapMarks()
		l.instants = append(l.instants, q.planned, q.sent, q.first, from, to, near, past)
	}
	slices.Sort(l.instants)
	l.instants = slices.Compact(l.instants)
	l.totals = make([]totals, len(l.instants)+1)
	for split, err := range r.Splits {
		if err != nil {
			return err
		}
		l.enter(split.Record, float64(max(r.Report.Run.Engine.CacheBlockTokens, 1)))
	}
	l.accumulate()
	for _, q := range all {
		from, to, near, past := q.gapMarks()
		planned, sent, first := l.at(q.planned), l.at(q.sent), l.at(q.first)
		q.crowd = crowd{
			streaming: first.firsts - first.lasts, joined: first.sent - sent.sent, ended: first.ends - sent.ends, freed: first.lastEnd,
			backlog: planned.due - planned.ends, demand: sent.held, passed: l.at(to).chunks - l.at(from).chunks,
			prefills: l.at(past).firsts - l.at(near).firsts, prefilled: l.at(past).prefilled - l.at(near).prefilled,
		}
	}
	return nil
}
