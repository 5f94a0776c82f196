package workfile

import sent "github.com/assay/assay/loadgen/record"

// A Link names turns by their places in Row.Turns.
type Link = sent.Link

// SessionStart is the After of a turn that follows no other.
const SessionStart = sent.SessionStart

// After returns the place of the turn that the ith follows, or SessionStart.
func (r Row) After(i int) int {
	if l := r.Turns[i].Link; l != nil {
		return l.After
	}
	return i - 1
}

// Links returns the place of every turn in the row's graph.
func (r Row) Links() []Link {
	links := make([]Link, len(r.Turns))
	var agent int
	for i, t := range r.Turns {
		links[i] = Link{After: i - 1, Agent: agent}
		if t.Link != nil {
			links[i] = *t.Link
		}
		agent = links[i].Agent
	}
	return links
}

func appendLink(b []byte, l *Link) []byte {
	if l == nil {
		return b
	}
	b = appendUints(b, uint64(l.After-SessionStart), uint64(l.Agent), uint64(len(l.Awaits)))
	for _, turn := range l.Awaits {
		b = appendUints(b, uint64(turn))
	}
	return b
}

func (d *decoder) link() *Link {
	l := &Link{After: int(d.uint()) + SessionStart, Agent: int(d.uint())}
	for range d.uint() {
		l.Awaits = append(l.Awaits, int(d.uint()))
	}
	return l
}
