package series

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis/disturbance"
	"github.com/assay/assay/internal/base/words"
)

// An Acceptance makes a run the anchor of its series.
type Acceptance struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

// EntrySchema names the JSON form of an Entry.
const EntrySchema = "assay.entry/v1"

// An Entry is signed into a history, in place of a run that is thinned or beside one that is accepted.
type Entry struct {
	Schema   string      `json:"schema"`
	Accepted *Acceptance `json:"accepted,omitempty"`
	Run      Summary     `json:"run"`
}

// A Member is a run as a history holds it.
type Member struct {
	*Summary
	// Path is that of its folder within the history, with slashes.
	Path string
	// Thinned is set where only its summary is left.
	Thinned  bool
	Accepted *Acceptance
}

// A Series holds comparable runs, the oldest first.
type Series struct {
	Subject
	// Anchor is the path of the run that creep is measured from. It is empty if no run is fit.
	Anchor  string  `json:"anchor,omitempty"`
	Runs    []Run   `json:"runs"`
	Figures []Track `json:"figures"`

	members []Member
}

// A Run is a point of a series.
type Run struct {
	Path    string            `json:"run"`
	ID      string            `json:"id"`
	Digest  string            `json:"digest"`
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Unfit says why the run counts for no baseline, no drift and no change.
	Unfit    string      `json:"unfit,omitempty"`
	Thinned  bool        `json:"thinned,omitempty"`
	Accepted *Acceptance `json:"accepted,omitempty"`
}

// A Track has a figure's value in each run of a series, and nil where the run lacks it.
type Track struct {
	Key
	Values []*float64 `json:"values"`
	// Level is set for the chief figures of a whole history.
	Level *Level `json:"level,omitempty"`
}

// group sorts runs into series by their subjects, and by the labels that the user names.
func group(members []Member, by []string) (all [][]Member, err error) {
	known := map[string]bool{ByURL: true}
	for _, m := range slices.SortedStableFunc(slices.Values(members), func(a, b Member) int { return a.Started.Compare(b.Started) }) {
		for name := range m.Labels {
			known[name] = true
		}
		subject := m.subjectBy(by)
		i := slices.IndexFunc(all, func(peers []Member) bool { return peers[0].subjectBy(by).sameAs(subject) })
		if i < 0 {
			i, all = len(all), append(all, nil)
		}
		all[i] = append(all[i], m)
	}
	for _, name := range by {
		if len(members) > 0 && !known[name] {
			return nil, fmt.Errorf("--by: no run has the label %s\nhint: %s", words.Quote(name), words.Suggest(name, slices.Sorted(maps.Keys(known))))
		}
	}
	return all, nil
}

// newSeries takes members of one subject, in order.
func newSeries(members []Member, by []string) *Series {
	s := &Series{Subject: members[len(members)-1].subjectBy(by), members: members, Figures: []Track{}}
	tracks := map[Key]int{}
	for i, m := range members {
		s.Runs = append(s.Runs, Run{m.Path, m.ID, m.Digest, m.Started, m.Labels, m.Unfit, m.Thinned, m.Accepted})
		for _, f := range m.Figures {
			if _, ok := tracks[f.Key]; !ok {
				tracks[f.Key] = len(s.Figures)
				s.Figures = append(s.Figures, Track{Key: f.Key, Values: make([]*float64, len(members))})
			}
			s.Figures[tracks[f.Key]].Values[i] = &f.Value
		}
	}
	s.markDisturbed()
	if i := s.AnchorIndex(); i >= 0 {
		s.Anchor = s.Runs[i].Path
	}
	return s
}

// markDisturbed holds each run's host against the usual one of the series.
func (s *Series) markDisturbed() {
	loads := map[string][]disturbance.Load{}
	for _, m := range s.members {
		for phase, load := range m.Host {
			loads[phase] = append(loads[phase], load)
		}
	}
	for _, phase := range slices.Sorted(maps.Keys(loads)) {
		usual := disturbance.Usual(loads[phase])
		for i, m := range s.members {
			if what := m.Host[phase].Beyond(usual); what != "" && m.Accepted == nil {
				s.Runs[i].Unfit = cmp.Or(m.Unfit, "it was disturbed: "+what+" as a rule")
			}
		}
	}
}

// AnchorIndex returns the place of the run that was accepted last, or else of the oldest that is fit, or -1.
func (s *Series) AnchorIndex() int {
	anchor := slices.IndexFunc(s.Runs, func(r Run) bool { return r.Unfit == "" })
	for i, r := range s.Runs {
		if r.Accepted != nil && r.Unfit == "" && (s.Runs[anchor].Accepted == nil || !r.Accepted.At.Before(s.Runs[anchor].Accepted.At)) {
			anchor = i
		}
	}
	return anchor
}

// Anchors returns that of each series.
func Anchors(members []Member, by []string) (anchors []Member, err error) {
	groups, err := group(members, by)
	for _, peers := range groups {
		if i := newSeries(peers, by).AnchorIndex(); i >= 0 {
			anchors = append(anchors, peers[i])
		}
	}
	return anchors, err
}

// Track returns a figure's, or nil.
func (s *Series) Track(key Key) *Track {
	if i := slices.IndexFunc(s.Figures, func(t Track) bool { return t.Key == key }); i >= 0 {
		return &s.Figures[i]
	}
	return nil
}

// A fitted is a track with the fit to the values of its fit runs.
type fitted struct {
	*Track
	*fit
	// runs has the index in the series of each value that was fitted.
	runs []int
}

// fitTrack is nil where no run from the given one on counts. If broken is set, a new stretch starts at
// each run that was accepted.
func (s *Series) fitTrack(t *Track, from int, broken bool, alpha float64) *fitted {
	f := &fitted{Track: t}
	var values []float64
	var breaks []int
	for i := from; i < len(s.Runs); i++ {
		if broken && s.Runs[i].Accepted != nil {
			breaks = append(breaks, len(values))
		}
		if t.Values[i] != nil && s.Runs[i].Unfit == "" {
			values, f.runs = append(values, t.scaled(*t.Values[i])), append(f.runs, i)
		}
	}
	if len(values) == 0 {
		return nil
	}
	f.fit = fitTo(values, breaks, alpha)
	return f
}

// driftRuns is the number of recent runs that the drift is learned from.
const driftRuns = 40

// recent returns the index of the first of the runs that the drift is learned from.
func (s *Series) recent() int {
	from := len(s.Runs)
	for count := 0; from > 0 && count < driftRuns; {
		from--
		if s.Runs[from].Unfit == "" {
			count++
		}
	}
	return from
}

// Level returns where a figure stands, or nil if no recent run has it. guess is what its drift would be
// taken for without earlier runs.
func (s *Series) Level(key Key, guess float64) *Level {
	if t := s.Track(key); t != nil {
		if f := s.fitTrack(t, s.recent(), true, levelAlpha); f != nil {
			return f.level(guess)
		}
	}
	return nil
}

// has reports whether a run has a label, given as NAME=VALUE.
func (r *Summary) has(label string) bool {
	name, value, _ := strings.Cut(label, "=")
	got, ok := r.Labels[name]
	return ok && got == value
}
