package stages

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func keysOf(r *record.Record) [2]key { return [2]key{keyOf(r.ID), keyOf(r.ReplyID)} }

// A joiner hands each request its evidence.
type joiner struct {
	views []*view
	// claims counts, up to 2, the requests that each piece of each view could belong to.
	claims [][]uint8
	// gaveAny marks the sources that gave anything, and unmatched counts what no request took.
	gaveAny   []bool
	unmatched []int64
}

// Join writes the stage evidence of the run that w is writing in dir: what its replies held, and what
// the stores have of its requests. A store may be nil.
func Join(dir string, w *report.Writer, stores ...*Store) error {
	views, err := viewsOf(stores...)
	if err != nil {
		return err
	}
	j := &joiner{views: views, gaveAny: make([]bool, len(sources)), unmatched: make([]int64, len(sources))}
	for _, v := range views {
		j.claims = append(j.claims, make([]uint8, v.count))
		for i := range sources {
			j.unmatched[i] += v.arrived[i]
			j.gaveAny[i] = j.unmatched[i] > 0
		}
	}
	if len(j.views) > 0 {
		if err := eachRecord(dir, j.claim); err != nil {
			return err
		}
	}
	return w.WriteStages(func(add func(report.StageEvidence) error) (list []report.StageSource, err error) {
		err = eachRecord(dir, func(r *record.Record) error { return j.write(r, add) })
		for i, s := range sources {
			if j.gaveAny[i] {
				list = append(list, s.describe(j.unmatched[i]))
			}
		}
		return list, err
	})
}

func eachRecord(dir string, each func(*record.Record) error) error {
	for r, err := range report.Records(dir) {
		if err == nil {
			err = each(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// claim finds the pieces that two requests would take, as where a server gives replies the same id.
func (j *joiner) claim(r *record.Record) error {
	for i, v := range j.views {
		numbers, err := v.find(keysOf(r))
		if err != nil {
			return err
		}
		for _, n := range numbers {
			j.claims[i][n] = min(j.claims[i][n]+1, 2)
		}
	}
	return nil
}

func (j *joiner) write(r *record.Record, add func(report.StageEvidence) error) error {
	found, err := j.take(r)
	if err != nil {
		return err
	}
	for i, s := range sources {
		if s.fromReply != nil && len(r.ServerTimings) > 0 {
			if t := s.fromReply(r); t != (report.StageTimes{}) && !placeholder(t) {
				found[i] = append(found[i], t)
				j.gaveAny[i] = true
			}
		}
		for _, t := range firstAndOther(slices.DeleteFunc(found[i], placeholder)) {
			if err := add(report.StageEvidence{ID: r.ID, Source: s.name, StageTimes: t}); err != nil {
				return err
			}
		}
	}
	return nil
}

// placeholder reports whether times are the zeros that a server or a gateway writes where it measured nothing.
// A queue may take no time, but not all the work up to a token.
func placeholder(t report.StageTimes) bool {
	return (t.PrefillUS != nil || t.UndividedUS != nil) && !slices.ContainsFunc(everyStage, func(s report.Stage) bool {
		us := t.Of(s)
		return us != nil && *us != 0
	})
}

// take returns, for each source, the times of the pieces that are this request's alone.
func (j *joiner) take(r *record.Record) ([][]report.StageTimes, error) {
	found := make([][]report.StageTimes, len(sources))
	var parts []piece
	for i, v := range j.views {
		numbers, err := v.find(keysOf(r))
		if err != nil {
			return nil, err
		}
		for _, n := range slices.DeleteFunc(numbers, func(n uint32) bool { return j.claims[i][n] != 1 }) {
			p, err := v.read(n)
			if err != nil {
				return nil, err
			}
			j.unmatched[p.Source]--
			if p.Part == partWhole {
				found[p.Source] = append(found[p.Source], p.times())
			} else {
				parts = append(parts, p)
			}
		}
	}
	n := sglangSpans.number()
	if len(parts) > 0 {
		found[n] = append(found[n], assembleSGLang(parts)...)
	}
	return found, nil
}

// firstAndOther cuts repeated evidence down to what shows that it was repeated, and whether it differed.
func firstAndOther(all []report.StageTimes) []report.StageTimes {
	if len(all) <= 2 {
		return all
	}
	differs := slices.IndexFunc(all, func(t report.StageTimes) bool { return !reflect.DeepEqual(t, all[0]) })
	return []report.StageTimes{all[0], all[max(differs, 1)]}
}

// AddRun adds the evidence that an earlier run joined, apart from what its records still hold.
func (s *Store) AddRun(dir string, rep *report.Report) error {
	named := map[string]*source{}
	for _, listed := range rep.StageSources {
		i := slices.IndexFunc(sources, func(s *source) bool { return s.name == listed.Name })
		if i < 0 {
			return fmt.Errorf("%s: %w: it has evidence from %.64q", dir, report.ErrLaterFormat, listed.Name)
		}
		named[listed.Name] = sources[i]
		s.countOnly(sources[i], listed.Unmatched)
	}
	for e, err := range report.StageLines(dir) {
		if err != nil {
			return err
		}
		if from := named[e.Source]; from != nil && (from.fromReply == nil || rep.Run.Redacted) {
			s.add(whole(from, e.StageTimes, e.ID, ""))
		}
	}
	return nil
}

// Concerns reports whether the store has anything of a request of the run in dir.
func (s *Store) Concerns(dir string) (bool, error) {
	v, err := s.view()
	if err != nil {
		return false, err
	}
	for r, err := range report.Records(dir) {
		if err != nil {
			return false, err
		}
		if len(v.underAny(keysOf(r))) > 0 {
			return true, nil
		}
	}
	return false, nil
}
