package stream

import (
	"time"

	"github.com/assay/assay/internal/base/pace"
	"github.com/assay/assay/loadgen/record"
)

// A Receiver tells how the latest bytes were received.
type Receiver interface {
	// Stamped reports whether the kernel took their time.
	Stamped() bool
	// Merged reports whether they came in more segments than their size calls for, counting from the
	// previous call. TCP gives unread segments the time of the last one.
	Merged() bool
	// Behind returns how long data has lately had to wait for the client to read it.
	Behind() pace.Lateness
	// NoteGap is told the time between two chunks, or 0 if their times are not the kernel's.
	NoteGap(time.Duration)
}

// leastDoubt is the lateness below which a time is taken as it is.
const leastDoubt = 250 * time.Microsecond

// untimed stands for the time of a frame that has not come.
const untimed = -1

// timing keeps the times of a reply's frames, and notes those that the client may have made late.
type timing struct {
	receiver        Receiver
	chunks          []int64
	answer, finish  int64
	group           group
	burst           burst
	merged, batched int
	doubts          []record.Doubt
	userClock       bool
}

// A group is a run of frames with one receive time.
type group struct {
	at, previous time.Duration
	// sure is the last time before at that the same stall did not put off. On the kernel clock it is previous.
	sure        time.Duration
	frames      int
	firstChunk  int // the index of the first chunk at this time, if there is one
	chunks      int
	finishFrame int  // the finish reason's place among the frames, from 1
	split       bool // the read spanned segments that were sent apart
	merged      bool // it did, and held more than one frame
	trailed     bool // bytes that are no frame followed the first
	behind      pace.Lateness
}

func (t *timing) chunk(at time.Duration, isAnswer, finishes bool) {
	t.addFrame(at, true)
	if t.userClock {
		t.receiver.NoteGap(0)
	} else {
		t.noteGap(at)
	}
	t.chunks = append(t.chunks, microseconds(at))
	t.group.chunks++
	if isAnswer && t.answer == untimed {
		t.answer = microseconds(at)
	}
	if finishes {
		t.finish, t.group.finishFrame = microseconds(at), t.group.frames
	}
}

func (t *timing) finished(at time.Duration) {
	t.addFrame(at, true)
	t.finish, t.group.finishFrame = microseconds(at), t.group.frames
}

// other notes a frame that is not timed. It matters only where it follows a timed one in a read.
func (t *timing) other(at time.Duration) { t.addFrame(at, false) }

// trail notes bytes that are no frame, or not yet one. Such as a ping can take a chunk's stamp as well as the next chunk can.
func (t *timing) trail(at time.Duration) {
	if t.finish == untimed {
		t.noteGap(at)
	}
	if g := &t.group; at == g.at && g.frames == 1 && !g.trailed {
		t.followed()
		g.trailed = true
	}
}

// noteGap tells the receiver how long after the latest chunk something came.
func (t *timing) noteGap(at time.Duration) {
	if n := len(t.chunks); n > 0 {
		t.receiver.NoteGap(time.Duration(microseconds(at)-t.chunks[n-1]) * time.Microsecond)
	}
}

// followed looks into a read that held more than its first frame.
func (t *timing) followed() {
	if g := &t.group; !g.trailed {
		if g.merged = g.split || t.receiver.Merged(); g.merged {
			g.behind = t.receiver.Behind()
		}
	}
}

// addFrame puts a frame into the group of its receive time.
func (t *timing) addFrame(at time.Duration, timed bool) {
	g := &t.group
	if at != g.at {
		t.endGroup()
		sure := g.at
		if t.userClock && at-g.at < min(g.behind.Seen, leastDoubt) { // a backlog comes in several reads
			sure = g.sure
		}
		*g = group{at: at, previous: g.at, sure: sure}
	}
	switch {
	case g.frames == 0 && !timed:
		return
	case g.frames == 0:
		g.firstChunk = len(t.chunks)
		if g.firstChunk == 0 {
			// Merged counts from its last call, so this one keeps the headers' segments out of later counts.
			g.split = t.receiver.Merged()
		}
		if !t.receiver.Stamped() {
			t.userClock = true
			g.behind = t.receiver.Behind()
		}
	case g.frames == 1:
		t.followed()
	}
	g.frames++
}

// endGroup notes the doubts. Of merged frames, the last has the kernel's true time and the first may have waited
// for as long as the client was behind; those between are spaced evenly. A burst has a doubt only on a first token.
func (t *timing) endGroup() {
	g := &t.group
	if g.trailed {
		g.frames = max(g.frames, 2)
	}
	sentTogether := t.burst.add(g) && g.chunks > 1
	if g.chunks > 1 && g.merged && !sentTogether {
		t.merged += g.chunks - 1
	} else if g.chunks > 1 {
		t.batched += g.chunks - 1
	}
	longest := g.at - g.sure
	if g.firstChunk > 0 && g.merged {
		longest -= longest / time.Duration(g.frames) // the first frame followed the one before by a gap
	}
	wait := min(g.behind.Seen, longest)
	if wait < leastDoubt {
		return
	}
	if sentTogether && !t.userClock {
		if g.firstChunk == 0 {
			t.doubt(0, 0, wait)
		}
		return
	}
	for i := range g.chunks {
		t.doubt(g.firstChunk+i, i, wait)
	}
	if g.finishFrame > 0 {
		t.doubt(-1, g.finishFrame-1, wait)
	}
}

// A burst is chunks that a proxy held back and then wrote one after another, too fast to be read apart.
type burst struct {
	from   time.Duration
	chunks int
}

const (
	// burstGap is shorter than any engine's gap between tokens.
	burstGap = 250 * time.Microsecond
	// sureBurst is the number of chunks at that pace that chance does not bring together.
	sureBurst = 4
	// unseenLateness is how late the client can be without knowing, at the least.
	unseenLateness = 4 * time.Millisecond
)

// add reports whether a group is part of a burst. Had the client's lateness put its chunks together, it
// would have been late for at least half of the silence before them.
func (b *burst) add(g *group) bool {
	mostLate := g.behind.Seen + max(g.behind.Unseen, unseenLateness)
	afterSilence := g.at-g.previous > 2*mostLate
	if g.firstChunk == 0 { // the wait for a first token is no gap between tokens
		afterSilence = afterSilence && g.behind.Seen < 2*burstGap*time.Duration(g.frames)
	}
	lasts := burstGap * time.Duration(b.chunks+g.chunks)
	if b.chunks >= sureBurst { // the proxy may be held up too
		lasts += mostLate
	}
	switch {
	case g.chunks == 0:
	case afterSilence:
		*b = burst{g.at, g.chunks}
	case b.chunks > 0 && g.at-b.from < lasts:
		b.chunks += g.chunks
	default:
		b.chunks = 0
	}
	return b.chunks > 0
}

func (t *timing) doubt(chunk, frame int, wait time.Duration) {
	if g := &t.group; g.merged && t.userClock { // the last frame waited too
		wait = wait * time.Duration(g.frames-frame) / time.Duration(g.frames)
	} else if g.merged {
		wait = wait * time.Duration(g.frames-1-frame) / time.Duration(g.frames-1)
	}
	if wait >= leastDoubt {
		t.doubts = append(t.doubts, record.Doubt{Chunk: chunk, US: microseconds(wait)})
	}
}

func (t *timing) fill(rec *record.Record) {
	t.endGroup()
	t.group = group{}
	rec.ChunksUS, rec.MergedChunks, rec.BatchedChunks, rec.Doubts = t.chunks, t.merged, t.batched, t.doubts
	if t.answer != untimed {
		rec.AnswerUS = new(t.answer)
	}
	if t.finish != untimed {
		rec.FinishUS = new(t.finish)
	}
	if len(t.chunks) > 0 || t.finish != untimed {
		rec.Clock = record.KernelClock
		if t.userClock {
			rec.Clock = record.UserClock
		}
	}
}

func microseconds(d time.Duration) int64 { return int64((d + time.Microsecond/2) / time.Microsecond) }
