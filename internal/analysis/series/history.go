package series

import "slices"

// Schema names the JSON form of a History.
const Schema = "assay.history/v1"

// A History is what a folder of runs shows. Its lists are never null.
type History struct {
	Schema string `json:"schema"`
	// Series come in the order of their last runs, the latest first.
	Series []*Series `json:"series"`
	// Changes lasted. Outliers were gone by the next run, or are of the last one.
	Changes  []Change `json:"changes"`
	Outliers []Change `json:"outliers"`
	// Creep has the figures that are surely worse than in the anchor, with no change point to show for it.
	// Each runs from the anchor to the last run.
	Creep   []Change  `json:"creep"`
	LeftOut []LeftOut `json:"left_out"`
}

// A LeftOut is a folder that does not count.
type LeftOut struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// New sorts runs into series, by the given labels too, and finds their changes.
func New(members []Member, leftOut []LeftOut, by []string) (*History, error) {
	groups, err := group(members, by)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(groups, func(a, b []Member) int { return b[len(b)-1].Started.Compare(a[len(a)-1].Started) })
	h := &History{Schema: Schema, Series: []*Series{}, Changes: []Change{}, Outliers: []Change{}, Creep: []Change{}, LeftOut: append([]LeftOut{}, leftOut...)}
	for _, peers := range groups {
		s := newSeries(peers, by)
		s.Figures = slices.DeleteFunc(s.Figures, func(t Track) bool { return !t.Chief() })
		for i := range s.Figures {
			s.Figures[i].Level = s.Level(s.Figures[i].Key, 0)
		}
		h.addChanges(s)
		h.addCreep(s)
		h.Series = append(h.Series, s)
	}
	return h, nil
}

// Find returns the run that has an id, or nil.
func (h *History) Find(id string) *Run {
	for _, s := range h.Series {
		if i := slices.IndexFunc(s.Runs, func(r Run) bool { return r.ID == id }); i >= 0 {
			return &s.Runs[i]
		}
	}
	return nil
}

// ChangesByRun divides the changes into those that start at one run. The parts share their memory.
func (h *History) ChangesByRun() (points [][]Change) {
	for rest := h.Changes; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Run == rest[0].Run {
			n++
		}
		points, rest = append(points, rest[:n]), rest[n:]
	}
	return points
}
