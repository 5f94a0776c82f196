package stream

import (
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
)

func TestFramesThatShareARead(t *testing.T) {
	const ms = time.Millisecond
	a := text("a")
	for name, c := range map[string]struct {
		late            receiver
		frames          []string
		merged, batched int
		doubts          []record.Doubt
	}{
		"sent together":          {receiver{behind: 40 * ms}, []string{a, a, a}, 0, 2, nil},
		"a burst, read on time":  {receiver{merged: true}, []string{a, a, a}, 0, 2, nil},
		"a burst, a little late": {receiver{merged: true, behind: 8 * ms}, []string{a, a, a}, 0, 2, nil},
		"a stall between ticks":  {receiver{merged: true, behind: 12 * ms, unseen: 20 * ms}, []string{a, a, a}, 2, 0, []record.Doubt{{Chunk: 1, US: 12000}, {Chunk: 2, US: 6000}}},
		"merged, very late":      {receiver{merged: true, behind: time.Hour}, []string{a, a, a}, 2, 0, []record.Doubt{{Chunk: 1, US: 40000}, {Chunk: 2, US: 20000}}},
		"finish merged with end": {receiver{merged: true, behind: 8 * ms}, []string{ends("stop"), "[DONE]"}, 0, 0, []record.Doubt{{Chunk: -1, US: 8000}}},
		"alone, late":            {receiver{behind: 8 * ms}, []string{a}, 0, 0, nil},
		"alone, late, unstamped": {receiver{user: true, behind: 8 * ms}, []string{a}, 0, 0, []record.Doubt{{Chunk: 1, US: 8000}}},
	} {
		t.Run(name, func(t *testing.T) {
			var r Reader
			var w receiver
			r.Reset(Options{Protocol: chat, Receiver: &w})
			r.Feed([]byte(events(a)), 10*ms)
			w = c.late
			r.Feed([]byte(events(c.frames...)), 70*ms)
			var rec record.Record
			r.Fill(&rec)
			expect(t, "merged and batched", [2]int{rec.MergedChunks, rec.BatchedChunks}, [2]int{c.merged, c.batched})
			expect(t, "user clock", rec.Clock == record.UserClock, c.late.user)
			expectAll(t, "doubts", rec.Doubts, c.doubts...)
		})
	}
}

func TestABurstIsNotTheClientsDoing(t *testing.T) {
	for name, c := range map[string]struct {
		gap, behind     time.Duration
		merged, batched int
	}{
		"a proxy that held it all":      {100 * time.Microsecond, 0, 0, 10},
		"one that is slow to write":     {400 * time.Microsecond, 0, 0, 10},
		"a fast engine":                 {2 * time.Millisecond, 0, 9, 1},
		"a client that is truly behind": {10 * time.Millisecond, 10 * time.Millisecond, 10, 0},
	} {
		var r Reader
		r.Reset(Options{Protocol: chat, Receiver: &receiver{merged: true, behind: c.behind}})
		for i := range 10 {
			r.Feed([]byte(events(text("a"), text("a"))), time.Second+time.Duration(2*i)*c.gap)
		}
		var rec record.Record
		r.Fill(&rec)
		expect(t, name, [2]int{rec.MergedChunks, rec.BatchedChunks}, [2]int{c.merged, c.batched})
	}
}

func TestAFrameHasTheTimeOfItsLastByte(t *testing.T) {
	var r Reader
	r.Reset(Options{Protocol: chat, Receiver: &receiver{}})
	split := events(text("b"))
	for i, p := range []string{
		events(text("")), events(`{"choices":[{"delta":{"reasoning":"a"}}]}`), ": ping\n\n", split[:9], split[9:], events(ends("stop")), events("[DONE]"),
	} {
		r.Feed([]byte(p), time.Duration(i)*time.Millisecond)
	}
	var rec record.Record
	r.Fill(&rec)
	expectAll(t, "chunks", rec.ChunksUS, 1000, 4000)
	expect(t, "answer and finish", [2]int64{*rec.AnswerUS, *rec.FinishUS}, [2]int64{4000, 5000})
}

func TestTheReceiverHearsOfGapsThatTheKernelTimed(t *testing.T) {
	for user, want := range map[bool]time.Duration{false: 20 * time.Millisecond, true: 0} {
		var r Reader
		w := receiver{user: user, gap: -1}
		r.Reset(Options{Protocol: chat, Receiver: &w})
		for i, frame := range []string{text("a"), text("b"), ends("stop")} {
			r.Feed([]byte(events(frame)), time.Duration(100+20*min(i, 1))*time.Millisecond)
		}
		expect(t, "gap", w.gap, want)
	}
}

func TestWhateverFollowsAChunkInALateReadPutsItInDoubt(t *testing.T) {
	const ms = time.Millisecond
	for name, after := range map[string]string{
		"a frame of HTTP/2": "", "a comment": ": ping\n\n", "an empty event": "data:\n\n", "a ping": "event: ping\ndata: ok\n\n", "half a frame": "data: {",
	} {
		for merged, want := range map[bool][]record.Doubt{true: {{Chunk: 1, US: 8000}}, false: nil} {
			var r Reader
			w := receiver{behind: 8 * ms}
			r.Reset(Options{Protocol: chat, Receiver: &w})
			r.Feed([]byte(events(text("a"))), 10*ms)
			w.merged = merged
			r.Feed([]byte(events(text("b"))), 40*ms)
			r.Feed([]byte(after), 40*ms)
			var rec record.Record
			r.Fill(&rec)
			expectAll(t, name, rec.Doubts, want...)
		}
	}
}

func TestOnTheUserClockAllOfABacklogIsInDoubt(t *testing.T) {
	const ms = time.Millisecond
	var r Reader
	w := receiver{user: true}
	r.Reset(Options{Protocol: chat, Receiver: &w})
	r.Feed([]byte(events(text("a"))), 10*ms)
	w.behind, w.merged = 60*ms, true
	r.Feed([]byte(events(text("b"))), 100*ms)
	r.Feed([]byte(events(text("c"), text("d"))), 100*ms+5*time.Microsecond)
	var rec record.Record
	r.Fill(&rec)
	expectAll(t, "doubts", rec.Doubts, record.Doubt{Chunk: 1, US: 60_000}, record.Doubt{Chunk: 2, US: 45_003}, record.Doubt{Chunk: 3, US: 22_501})
}
