package report

import (
	"math/bits"
	"reflect"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/line"
)

// A stageSet has a bit for each stage.
type stageSet uint8

func (set stageSet) has(s Stage) bool { return set&(1<<s) != 0 }
func (set stageSet) size() int        { return bits.OnesCount8(uint8(set)) }

func (t *StageTimes) measured() (set stageSet) {
	for s := range Unattributed {
		if t.Of(s) != nil {
			set |= 1 << s
		}
	}
	return set
}

// A stageForm is the source that a phase goes by, and the stages that a request needs from it. Sources
// are never mixed, since nothing says how the stages of two overlap.
type stageForm struct {
	source string
	stages stageSet
}

func (s *Stages) form() stageForm {
	f := stageForm{source: s.Source}
	for stage := range Unattributed {
		if s.Of(stage).Count > 0 {
			f.stages |= 1 << stage
		}
	}
	return f
}

type joinOutcome int

const (
	joinMissing joinOutcome = iota // the counts of Join say what each means
	joinConflicting
	joinInconsistent
	joinIncomplete
	joined
)

type split struct {
	outcome   joinOutcome
	duplicate bool
	times     *StageTimes // nil unless joined
}

// split fits a request's evidence into its TTFT. It takes durations from a duration, and so never
// compares the readings of two clocks.
func (f stageForm) split(r *record.Record, evidence []StageEvidence) split {
	var out split
	var times *StageTimes
	for i := range evidence {
		switch e := &evidence[i]; {
		case e.Source != f.source:
		case times == nil:
			times = &e.StageTimes
		case !reflect.DeepEqual(*times, e.StageTimes):
			return split{outcome: joinConflicting, duplicate: true}
		default:
			out.duplicate = true
		}
	}
	rest, ok := line.TTFT(r)
	if times == nil || times.measured() == 0 || !ok {
		return out
	}
	negative := false
	for s := range Unattributed {
		if us := times.Of(s); us != nil {
			rest -= *us
			negative = negative || *us < 0
		}
	}
	// Undivided is queue and prefill together, so beside either it would count that time twice.
	overlap := times.UndividedUS != nil && (times.QueueUS != nil || times.PrefillUS != nil)
	switch {
	case negative || overlap || rest < 0:
		out.outcome = joinInconsistent
	case f.stages&^times.measured() != 0:
		out.outcome = joinIncomplete
	default:
		out.outcome, out.times = joined, new(*times)
		out.times.UnattributedUS = &rest
	}
	return out
}

// A sourceTally counts what one source gives of a phase's requests.
type sourceTally struct {
	heard int64
	// usable counts the requests whose evidence fits, by the stages that it has.
	usable map[stageSet]int64
}

func (t *sourceTally) add(s split) {
	if s.outcome == joinMissing {
		return
	}
	t.heard++
	if s.outcome == joined {
		if t.usable == nil {
			t.usable = map[stageSet]int64{}
		}
		t.usable[s.times.measured()]++
	}
}

// common returns the stages that more than half of the usable requests have, and how many have them all.
func (t *sourceTally) common() (stages stageSet, requests int64) {
	for s := range Unattributed {
		var with, all int64
		for set, n := range t.usable {
			with += n * one(set.has(s))
			all += n
		}
		if 2*with > all {
			stages |= 1 << s
		}
	}
	for set, n := range t.usable {
		requests += n * one(stages&^set == 0)
	}
	return stages, requests
}

// chooseForm takes the source with the most stages, among those that join at least half as many
// requests as any. A tie goes to the one that joins more, and then to the first listed.
func chooseForm(sources []StageSource, tallies []sourceTally) (best stageForm, found bool) {
	var most, bestJoined int64
	for i := range tallies {
		_, n := tallies[i].common()
		most = max(most, n)
	}
	for i := range tallies {
		stages, n := tallies[i].common()
		if tallies[i].heard == 0 || 2*n < most {
			continue
		}
		if lead := stages.size() - best.stages.size(); !found || lead > 0 || lead == 0 && n > bestJoined {
			best, bestJoined, found = stageForm{sources[i].Name, stages}, n, true
		}
	}
	return best, found
}
