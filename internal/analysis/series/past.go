package series

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
)

// A Choice says which runs of a history a candidate is held against.
type Choice struct {
	// By names the labels that they must share with it.
	By []string `json:"by,omitempty"`
	// Until lists labels as NAME=VALUE. The runs end at the latest that has the first of them that any has.
	Until []string `json:"until,omitempty"`
}

// Check reports what is wrong with a choice, whatever the history.
func (c Choice) Check() error {
	for _, label := range c.Until {
		if name, value, _ := strings.Cut(label, "="); name == "" || value == "" {
			return errors.New("--until takes a label with its value, as in commit=4f2a9c1: is a variable unset?")
		}
	}
	return nil
}

// A Past is the part of a series that a verdict rests on: its anchor and its recent runs.
type Past struct {
	*Series
	// Baseline and Oldest are the paths of the latest and of the oldest run, from the anchor on, that are
	// whole. They stand for the series in the rules that need single requests.
	Baseline, Oldest string
	// Apart lists the recent runs that stood apart from their neighbours in some figure.
	Apart []string
}

// ErrNoBaseline is matched by the error of a history that has nothing to hold a candidate against.
var ErrNoBaseline = errors.New("there is no baseline")

// PastOf picks a candidate's. If the history holds the candidate too, only the runs before it count.
func PastOf(members []Member, candidate *Summary, c Choice) (*Past, error) {
	groups, err := group(members, c.By)
	if err != nil {
		return nil, err
	}
	peers, err := peersOf(groups, candidate.subjectBy(c.By), c.By)
	if err != nil {
		return nil, err
	}
	if own := slices.IndexFunc(peers, func(m Member) bool { return m.ID == candidate.ID }); own == 0 {
		return nil, fmt.Errorf("%w: the candidate is the first run of its series", ErrNoBaseline)
	} else if own > 0 && peers[own].Accepted != nil {
		return nil, fmt.Errorf("%w: the candidate was accepted, and is what later runs are held against", ErrNoBaseline)
	} else if own > 0 {
		peers = peers[:own]
	}
	if peers = until(peers, c.Until); len(peers) == 0 {
		return nil, fmt.Errorf("%w: no comparable run has the label %s%s", ErrNoBaseline, c.Until[0], strings.Repeat(", or another that was given", min(len(c.Until)-1, 1)))
	}
	s := newSeries(peers, c.By)
	if s.Anchor == "" {
		last := s.Runs[len(s.Runs)-1]
		return nil, fmt.Errorf("%w: no comparable run is fit to be one, and of the last, %s, %s", ErrNoBaseline, last.Path, last.Unfit)
	}
	return s.past()
}

// A Claim is what a folder that was left out says of itself.
type Claim struct {
	Path    string   `json:"path"`
	Figures []Figure `json:"figures"`
}

// DoubtedAnchor returns the one of some untrusted members that would be the candidate's anchor if they all counted, or nil.
func DoubtedAnchor(members, untrusted []Member, candidate *Summary, c Choice) *Claim {
	if len(untrusted) == 0 {
		return nil
	}
	if p, err := PastOf(slices.Concat(members, untrusted), candidate, c); err == nil {
		if i := slices.IndexFunc(untrusted, func(m Member) bool { return m.Path == p.Anchor }); i >= 0 {
			return &Claim{p.Anchor, untrusted[i].Figures}
		}
	}
	return nil
}

func peersOf(groups [][]Member, subject Subject, by []string) ([]Member, error) {
	var nearest []string
	for _, peers := range groups {
		if other := peers[0].subjectBy(by); subject.sameAs(other) {
			return peers, nil
		} else if differences := subject.differences(other); nearest == nil || len(differences) <= len(nearest) {
			nearest = differences
		}
	}
	if len(groups) == 0 {
		return nil, fmt.Errorf("%w: the history holds no run", ErrNoBaseline)
	}
	return nil, fmt.Errorf("%w: no run is comparable, and the candidate differs from the nearest in its %s", ErrNoBaseline, words.List(nearest, "and"))
}

func until(peers []Member, labels []string) []Member {
	if len(labels) == 0 {
		return peers
	}
	for _, label := range labels {
		for i, m := range slices.Backward(peers) {
			if m.has(label) {
				return peers[:i+1]
			}
		}
	}
	return nil
}

func (s *Series) past() (*Past, error) {
	anchor, from := s.AnchorIndex(), s.recent()
	p := &Past{Series: &Series{Subject: s.Subject, Anchor: s.Anchor}}
	apart := map[int]bool{}
	for _, f := range s.fitAll(from, true, levelAlpha) {
		for _, place := range f.apart {
			apart[f.runs[place]] = true
		}
	}
	for _, t := range s.Figures {
		p.Figures = append(p.Figures, Track{Key: t.Key})
	}
	for i, r := range s.Runs {
		if apart[i] {
			p.Apart = append(p.Apart, r.Path)
		} else if i >= anchor && r.Unfit == "" && !r.Thinned {
			p.Baseline = r.Path
			if p.Oldest == "" {
				p.Oldest = r.Path
			}
		}
		if i >= from || i == anchor {
			p.Runs = append(p.Runs, r)
			for k, t := range s.Figures {
				p.Figures[k].Values = append(p.Figures[k].Values, t.Values[i])
			}
		}
	}
	if p.Baseline == "" {
		return nil, fmt.Errorf("%w: only summaries are left of the anchor, %s, and of the runs since", ErrNoBaseline, s.Anchor)
	}
	return p, nil
}

// Check reports why a series that was stored cannot be one that a candidate was held against.
func (s *Series) Check() error {
	if i := s.AnchorIndex(); i < 0 || s.Runs[i].Path != s.Anchor {
		return fmt.Errorf("its runs do not make %s its anchor", words.Quote(s.Anchor))
	}
	for _, t := range s.Figures {
		if len(t.Values) != len(s.Runs) {
			return fmt.Errorf("%s has %d values for %d runs", words.Quote(t.Metric), len(t.Values), len(s.Runs))
		}
	}
	return nil
}

// CheckRun holds the values of a series' i-th run against that run's figures.
func (s *Series) CheckRun(i int, figures []Figure) error {
	const rounding = 1e-6
	for _, f := range figures {
		if t := s.Track(f.Key); t == nil || t.Values[i] == nil || math.Abs(*t.Values[i]-f.Value) > rounding*f.Value {
			return fmt.Errorf("it does not have %g for %s %s in %s, as the run %s does", f.Value, f.Metric, f.Statistic, f.Phase, s.Runs[i].Path)
		}
	}
	return nil
}
