package scenarios

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// A promptSupply is a numbered series of prompts that no other has. Its nonces count up from a random
// place, so that none repeats and neighbours differ in their first word.
type promptSupply struct{ nonces, words draw.Key }

func (w *Workload) supply(name string) promptSupply {
	return promptSupply{w.nonces.Named(name), w.words.Named(name)}
}

// at derives the nth of any number of further supplies.
func (s promptSupply) at(n int64) promptSupply { return promptSupply{s.nonces.At(n), s.words.At(n)} }

// in returns the supply's part for one block.
func (s promptSupply) in(b Block) promptSupply { return s.at(int64(b.Index)).at(int64(b.FirstRound)) }

func (s promptSupply) nonce(i int64) uint64 { return uint64(s.nonces) + uint64(i) }

// cold returns a seed that shares nothing with any other.
func (s promptSupply) cold(i int64) promptSeed {
	return promptSeed{nonce: s.nonce(i), label: uint64(s.words) + uint64(i), words: s.words.At(i)}
}

// A promptSeed decides the text of a session.
type promptSeed struct {
	// nonce starts the prompt, unless it is bare.
	nonce uint64
	bare  bool
	// common says that other prompts have the same nonce, and that the first share of all of them is
	// drawn from commonWords. The rest starts with label, and is drawn from words.
	common      bool
	share       float64
	commonWords draw.Key
	label       uint64
	words       draw.Key
	// draft, if set, is an earlier text of the session, whose start need not be written again. It is replaced.
	draft *draft
}

// sharing returns the seed with its nonce, and a share of its text, taken from one that other prompts use too.
func (seed promptSeed) sharing(head promptSeed, share float64) promptSeed {
	return promptSeed{nonce: head.nonce, common: true, share: share, commonWords: head.words, label: seed.label, words: seed.words}
}

// request makes a turn's whole prompt.
func (w *Workload) request(t workfile.Turn, seed promptSeed) record.Request {
	req := w.withoutPrompt(t)
	switch {
	case ofInputs(t) != nil:
		if template, _ := w.sizer.Template(); req.API != "" && t.Messages == nil {
			t.InputTokens += template // Sizing leaves room for one, and this route has none.
		}
		w.fillInputs(&req, t, seed)
	case t.Tokens != nil && cmp.Or(req.API, w.binding.API) == record.Completions:
		req.Tokens = slices.Concat(nonceIDs(seed.nonce), t.Tokens[:t.InputTokens])
		req.InputTokens = len(req.Tokens)
	case t.Messages == nil:
		req.Messages = []record.Message{{Role: "user", Content: w.render(t, seed)}}
		req.InputTokens = t.InputTokens
	case seed.bare:
		req.Messages = withPrefix("", t.Messages)
	default:
		req.Messages = withPrefix(prose.Nonce(seed.nonce), t.Messages)
	}
	if req.API != "" { // Only the run's own route was asked how it counts.
		req.InputTokens = 0
	}
	return req
}

// Reading the row of a long prompt takes milliseconds, and so does writing its text. On one core, requests
// that are due get their turn in a rest between the two.
const longPrompt, shortRest = 32_000, 50 * time.Microsecond

// render writes a prompt of which only the length, and perhaps the block ids, are given.
func (w *Workload) render(t workfile.Turn, seed promptSeed) string {
	d := seed.draft
	if t.InputTokens >= longPrompt && (d == nil || d.text == "") {
		time.Sleep(shortRest)
	}
	if d == nil {
		return w.text.Render(w.segments(t, seed)...)
	}
	var earlier []prose.Segment
	if d.text != "" {
		earlier = w.segments(d.turn, d.seed)
	}
	seed.draft = nil
	*d = draft{t, seed, w.text.Rewrite(d.text, earlier, w.segments(t, seed))}
	return d.text
}

func (w *Workload) segments(t workfile.Turn, seed promptSeed) []prose.Segment {
	end, prefix := w.sizer.Words(t.InputTokens), w.design.prefixTokens()
	ids := t.BlockIDs()
	if !seed.common && len(ids) == 0 && prefix == 0 {
		return []prose.Segment{{Label: seed.nonce, LabelWords: prose.NonceWords, Seed: uint64(seed.words), End: end}}
	}
	segments := make([]prose.Segment, 1, 2*len(ids)+3)
	segments[0] = prose.Segment{Label: seed.nonce, LabelWords: prose.NonceWords, Seed: uint64(seed.commonWords), End: prose.NonceWords}
	add := func(label uint64, labelWords int, words draw.Key, to int) {
		if to > segments[len(segments)-1].End {
			segments = append(segments, prose.Segment{Label: label, LabelWords: labelWords, Seed: uint64(words), End: to})
		}
	}
	if prefix > 0 {
		add(0, 0, seed.commonWords, min(end, w.sizer.Words(prefix)))
	} else if seed.share > 0 {
		_, words, piece := w.prefix(t.InputTokens, seed.share)
		for at := prose.NonceWords + piece; at <= words; at += piece {
			segments = append(segments, prose.Segment{Seed: uint64(seed.commonWords), End: at})
		}
	} else if len(ids) > 0 {
		// A block's text depends on the ids before it too. So prompts stay different after their ids
		// first differ, even where that block is all template and nonce, and has no words of its own.
		var chain draw.Key
		size := w.design.blockSize()
		labelWords := min(max(size/8, 2), prose.NonceWords)
		reach := w.blockReach()
		for i, id := range ids {
			chain = chain.At(int64(id))
			add(uint64(chain), labelWords, chain, min(end, w.sizer.Words((i+1)*size)))
			// The reach is a segment apart, so that a prompt which ends within it still has the same block.
			add(0, 0, chain, min(end, w.sizer.Words((i+1)*size+reach)))
		}
	}
	add(seed.label, prose.NonceWords, seed.words, end)
	return segments
}

// blockReach is the number of tokens by which a block's text runs on past its end. Some of a chat
// template's tokens follow the text, so without it the last shared block would fall short by those,
// and a server that caches whole blocks would miss it.
func (w *Workload) blockReach() int {
	const mostAfterText, rounding = 8, 2
	template, _ := w.sizer.Template()
	return min(template+rounding, mostAfterText, w.design.blockSize()/2)
}

// prefixPiece is the number of words by which shared prefixes of different lengths grow. A shorter
// segment is not the start of a longer one, so such prefixes have to be made of the same segments.
const prefixPiece = 8

// prefix returns the length of a prompt's shared part, which leaves room for the prompt's own label.
// After its nonce, the part is a whole number of pieces.
func (w *Workload) prefix(inputTokens int, share float64) (tokens, words, piece int) {
	tokens = int(math.Round(share * float64(inputTokens)))
	wanted, all := w.sizer.Words(tokens), w.sizer.Words(inputTokens)
	body := max(0, min(wanted, all-prose.NonceWords)-prose.NonceWords)
	piece = max(1, body)
	if w.pass.shortest != w.pass.longest {
		piece = prefixPiece
	}
	words = prose.NonceWords + body - body%piece
	return max(0, tokens-int(ceilDiv(int64(wanted-words)*int64(inputTokens), int64(all)))), words, piece
}

// wholeTokens returns what a cache could serve of a row's first prompt once that was primed. Text that
// was not counted has a token a word at the least.
func (w *Workload) wholeTokens(r row) int {
	t := r.Turns[0]
	if t.Messages == nil {
		return t.InputTokens * max(t.Batch, 1)
	}
	if n, counted := w.textTokens[r.place]; counted {
		return n
	}
	return wordsOf(t) + prose.NonceWords
}

// A sessionPlan is a session with everything but its text decided.
type sessionPlan struct {
	row
	seed promptSeed
	// reusable is what earlier sessions sent of each turn. It may be shorter than the turns.
	reusable []int
	// replayedMedia are those of its images and audio that earlier sessions sent.
	replayedMedia []mediaID
	// own is the session's own supply and number, which give it its later turns, pauses and cancellation.
	own   promptSupply
	index int64
	tags  []string
}

// single returns the plan's first turn as a session, without a user's pauses and cancellations.
func (w *Workload) single(s sessionPlan, purpose record.Purpose) record.Session {
	req := w.request(s.Turns[0], s.seed)
	req.Tags = append(req.Tags, s.tags...)
	if len(s.reusable) > 0 {
		req.ReusableTokens = s.reusable[0]
	}
	w.complete(&req, s, 0, purpose)
	return record.Session{Key: s.seed.label + uint64(w.sharedNonces), Purpose: purpose, First: req}
}

// complete adds to a turn's request all that comes on top of its text.
func (w *Workload) complete(req *record.Request, s sessionPlan, turn int, purpose record.Purpose) {
	w.attach(req, s, turn, purpose)
	w.addOffer(req, s, turn, purpose)
	w.markCache(req, s, turn)
}

// session returns the whole session as a user would send it.
func (w *Workload) session(s sessionPlan, purpose record.Purpose) record.Session {
	begin := w.single
	if len(s.Turns) > 1 {
		begin = w.converse
	}
	out := begin(s, purpose)
	w.addPauseAndCancel(&out.First, s, 0)
	return out
}

// addPauseAndCancel adds the user's pause before a turn, and any cancellation. Only a last turn is cancelled,
// since the turns after it could not be sent.
func (w *Workload) addPauseAndCancel(req *record.Request, s sessionPlan, turn int) {
	d := w.design
	req.Delay = s.Turns[turn].Delay
	if think := d.Arrival.ThinkTime; think != nil && (turn > 0 || !d.Scheduled()) {
		req.Delay = drawPause(think, s.own.words.Named("think").At(s.index).At(int64(turn)))
	}
	if c := d.Arrival.Cancel; c != nil && turn == len(s.Turns)-1 && s.own.words.Named("cancel").Chosen(s.index, c.Share) {
		req.CancelAfterChunks, req.CancelAfter = c.AfterTokens, c.After.D()
	}
}

func drawPause(p *spec.Pause, key draw.Key) time.Duration {
	switch p.Distribution {
	case spec.Exponential:
		return time.Duration(float64(p.Mean) * key.Rand().Gamma(1))
	case spec.Uniform:
		return p.Min.D() + time.Duration(float64(p.Max-p.Min)*key.Rand().Uniform())
	}
	return p.Value.D()
}

func (d *design) meanThink() time.Duration {
	p := d.Arrival.ThinkTime
	if p == nil {
		return 0
	}
	// Each distribution leaves the others' fields at 0.
	return (p.Value + p.Mean + (p.Min+p.Max)/2).D()
}

// answerToKeep identifies a prompt whose answer is to be recorded.
func answerToKeep(t workfile.Turn) *record.Answer {
	h := sha256.New()
	for _, m := range t.Messages {
		fmt.Fprintf(h, "%q%q", m.Role, m.Content)
		h.Write(m.Extra)
	}
	h.Write(t.Extra)
	for _, m := range t.AllMedia() {
		fmt.Fprint(h, idOf(m))
	}
	return &record.Answer{Prompt: hex.EncodeToString(h.Sum(nil)[:8]), Expected: t.Expected}
}

// withPrefix returns the messages with prefix before the first one's text.
func withPrefix(prefix string, messages []workfile.Message) []record.Message {
	out := make([]record.Message, len(messages))
	for i, m := range messages {
		out[i] = record.Message{Role: m.Role, Content: prefix + m.Content, Extra: m.Extra}
		prefix = ""
	}
	return out
}
