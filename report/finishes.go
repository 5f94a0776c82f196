package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
)

// The names in a tally of finish reasons that are not the server's own.
const (
	noFinish    = "(none)"
	otherFinish = "(other)"
)

// maxFinishes bounds the tally, since a server may write anything there.
const maxFinishes = 32

var finishWord = regexp.MustCompile(`^[A-Za-z_]{1,32}$`)

// A finishTally counts the measured requests by their finish reason.
type finishTally map[string]int64

func newFinishTally(*Run, *PhaseLog) statistic { return finishTally{} }

func (t finishTally) add(r *record.Record, _ *sample) {
	if !r.Measured || r.FinishReason == "" && (r.Status != record.OK || r.Inputs > 0) {
		return
	}
	t[finishName(r.FinishReason)]++
	for len(t) > maxFinishes {
		// Whatever the order of the records, the first names in the alphabet stay.
		last := slices.Max(slices.Collect(maps.Keys(t)))
		t[otherFinish] += t[last]
		delete(t, last)
	}
}

func finishName(reason string) string {
	switch {
	case reason == "":
		return noFinish
	case finishWord.MatchString(reason):
		return strings.ToLower(reason)
	}
	return otherFinish
}

func (t finishTally) fill(p *Phase, _ *summarizer) {
	for reason, count := range t {
		p.Finishes = append(p.Finishes, Finish{Reason: reason, Count: count})
	}
	slices.SortFunc(p.Finishes, func(a, b Finish) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
}
