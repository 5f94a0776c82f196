package series

import (
	"maps"
	"slices"
)

// Spare returns the runs that thinning may replace by their summaries. It keeps whole the last so many
// fit runs of each series, those that are or could be an anchor, and those on either side of a change.
func (h *History) Spare(keep int) (spare []Member) {
	kept := map[string]bool{}
	for _, c := range h.Changes {
		kept[c.Run], kept[c.Previous] = true, true
	}
	for _, s := range h.Series {
		s.markEnds(kept)
		later := 0
		for i, r := range slices.Backward(s.Runs) {
			if later >= keep && r.Accepted == nil && !r.Thinned && !kept[r.Path] {
				spare = append(spare, s.members[i])
			}
			if r.Unfit == "" {
				later++
			}
		}
	}
	return spare
}

// markEnds marks the first and the last fit run of each series that a gate might make of this one by
// its labels. A label such as a commit, whose values seldom recur, makes none.
func (s *Series) markEnds(marked map[string]bool) {
	values := map[string]map[Subject]bool{}
	for _, m := range s.members {
		for _, name := range append(slices.Collect(maps.Keys(m.Labels)), ByURL) {
			if values[name] == nil {
				values[name] = map[Subject]bool{}
			}
			values[name][m.subjectBy([]string{name})] = true
		}
	}
	by := slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return 2*len(values[name]) > len(s.members) })
	last := map[string]string{}
	for i, m := range s.members {
		if labels := m.subjectBy(by).Labels; s.Runs[i].Unfit == "" {
			marked[m.Path] = marked[m.Path] || last[labels] == ""
			last[labels] = m.Path
		}
	}
	for _, path := range last {
		marked[path] = true
	}
}
