package report

import (
	"maps"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

// disputes words what was wrong with usage, and what became of it.
var disputes = [...]struct {
	record.Dispute
	code, text string
}{
	{record.ReasoningApart, "usage-mended", "the count of output left out reasoning that the total or its details show. It is added, since it is billed."},
	{record.CacheApart, "usage-mended", "the count of input left out the cached tokens. They are added."},
	{record.OutputUnderChunks, "usage-mended", "the server counted fewer tokens than it sent chunks. Their output is a count of chunks, which may be too low."},
	{record.OutputOverclaimed, "usage-mended", "the server counted more tokens than were asked for and than the stream shows. Their output is a count of chunks, and only what was spent has the server's count."},
	{record.OutputUnseen, "usage-doubted", "the server counted more tokens than the text could hold, perhaps for reasoning that it did not name. They have no ITL or TPOT, and output tokens a second take the server's word."},
	{record.CallUnseen, "usage-doubted", "the answer called a tool, and had more tokens than chunks: a server does not stream the markup around a call. They have no ITL or TPOT, and TTFT includes any markup before the first chunk."},
	{record.OutputUnderText, "usage-doubted", "the server counted too few tokens for the text that it sent. They have no ITL or TPOT, and output tokens a second take the server's word, which may be far too low."},
	{record.TextUnread, "usage-doubted", "some of the counted tokens seem to have come in a field of the delta that Assay does not know as text. They have no ITL or TPOT, and TTFT may be too high."},
	{record.CachedOverInput, "usage-doubted", "the server counted more cached tokens than the prompt had. That count is left out."},
	{record.TokensSplit, "usage-doubted", "the server sent more chunks than it counted tokens, so something splits the tokens or counts too few. Its count is kept."},
	{record.TotalShort, "usage-doubted", "the total of tokens was less than the input and the output together. Those two are kept."},
}

// A replyTally gathers what was amiss in the replies that succeeded.
type replyTally struct {
	disputed [len(disputes)]int64
	// recounted replies had usage, and yet their output is a count of chunks.
	recounted        int64
	oddFinishes      finishTally
	noFinish, atOnce int64
	lingered         int64
	lingerUS, busyUS float64
}

func (t *replyTally) add(r *record.Record) {
	for i, d := range disputes {
		t.disputed[i] += one(slices.Contains(r.Disputes, d.Dispute))
	}
	t.recounted += one(r.BilledOutput > 0)
	switch {
	case r.FinishReason == "":
		t.noFinish += one(!r.Unstreamed) // HTTP shows that such a reply is whole.
	case !provider.EndingOf(r.FinishReason).Whole():
		if t.oddFinishes == nil {
			t.oddFinishes = finishTally{}
		}
		t.oddFinishes.add(r, nil)
	}
	t.atOnce += one(cameAtOnce(r))
	t.lingered += one(r.LingerUS > 0)
	t.lingerUS += float64(r.LingerUS)
	t.busyUS += float64(r.EndUS)
}

// cameAtOnce reports whether, after a wait, all the chunks of an answer came faster than an engine makes them.
func cameAtOnce(r *record.Record) bool {
	const leastChunks, leastWaitUS, fastestGapUS = 4, 20_000, 250
	n := len(r.ChunksUS)
	if n < leastChunks || 2*r.MergedChunks >= n {
		return false
	}
	first, span := r.ChunksUS[0], r.ChunksUS[n-1]-r.ChunksUS[0]
	return first >= leastWaitUS && span < fastestGapUS*int64(n) && 10*span < first
}

func (t *replyTally) buffered(p *Phase) bool { return t.atOnce*10 > p.Requests.OK }

func (t *replyTally) findings(n *notes, p *Phase) {
	ok := p.Requests.OK
	for i, d := range disputes {
		if t.disputed[i] > 0 {
			n.add(d.code, "In %s %s", outOf(t.disputed[i], ok), d.text)
		}
	}
	var odd int64
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(t.oddFinishes)) {
		odd += t.oddFinishes[reason]
		reasons = append(reasons, reason+" ("+words.Count(t.oddFinishes[reason])+")")
	}
	if odd > 0 {
		n.add("odd-finish", "In %s the finish reason is not known to mean a whole answer: %s. They count as successes, and an answer that was cut short makes E2E and goodput look better.",
			outOf(odd, ok), words.List(reasons, "and"))
	}
	if t.noFinish > 0 {
		n.add("no-finish-reason", "In %s the stream came to its end with no finish reason. They count as successes that ended at their last chunk, so one that was cut short cannot be told apart.", outOf(t.noFinish, ok))
	}
	if t.lingerUS*20 > t.busyUS && t.lingerUS > float64(5*notable.us*ok) {
		effect := "That time is in no figure."
		if !p.Plan.Load.Scheduled() {
			effect = "That time is not counted as load, so fewer requests were in flight than there were users."
		}
		n.add("late-end", "In %s the stream stayed open after the answer had ended, and the client waited %s on average before it went on. %s",
			outOf(t.lingered, ok), words.SpanMS(t.lingerUS/float64(1000*t.lingered)), effect)
	}
	if t.buffered(p) {
		n.add("buffered", "In %s all the chunks came at once, so TTFT is the time to the whole answer, and ITL and TPOT are not the engine's. Look for a proxy that buffers the stream.", outOf(t.atOnce, ok))
	}
}
