package report

import (
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

// A pause is a gap between chunks of a second or more, in a phase whose median gap is far shorter.
const leastPauseUS, pauseToMedian = 1_000_000, 10

// pauses finds where answers stood still and then went on, which no failure shows.
type pauses struct {
	requests int64
	longest  spell
}

func (p *pauses) add(r *record.Record) {
	var own spell
	for i := 1; i < len(r.ChunksUS); i++ {
		from, to := r.ChunksUS[i-1], r.ChunksUS[i]
		if to-from < leastPauseUS {
			continue
		}
		for _, d := range r.Doubts { // the client's own lateness is not the server's silence
			if d.Chunk == i {
				to -= d.US
			}
		}
		if to-from > own.length() {
			own = spell{fromUS: r.SentUS + from, toUS: r.SentUS + to}
		}
	}
	if own.length() >= leastPauseUS {
		p.requests++
		if own.length() > p.longest.length() {
			p.longest = own
		}
	}
}

func (p *pauses) findings(n *notes, phase *Phase) {
	if p.requests > 0 && ms(p.longest.length()) > pauseToMedian**phase.ChunkGap.P50 {
		n.add("stream-paused", "In %s the answer stood still for a second or more and then went on, at worst for %s %s. The latencies include that. Look there in the server's log.",
			outOf(p.requests, phase.Requests.OK), words.Span(p.longest.length()), n.when(p.longest))
	}
}
