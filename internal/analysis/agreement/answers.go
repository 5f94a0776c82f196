// Package agreement says how far two servers give the same answers to the same prompts.
//
// Comparisons and verdicts store its figures and are checked against them later, so what a figure
// means must not change. docs/gate.md defines them.
package agreement

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/loadgen/record"
)

const (
	// maxBytes bounds the answers of one run, which are held in memory.
	maxBytes = 256 << 20
	// overhead is what an answer takes apart from its text.
	overhead = 128
	// maxRepeats bounds the answers to one prompt that are compared, since the pairs grow as its square.
	maxRepeats = 100
)

// Answers holds the kept answers of one run. The zero value has none.
type Answers struct {
	// prompts is sorted by key, so that no figure depends on the order in which requests ended.
	prompts []*prompt
	// results holds the first vectors or scores that each request got, in whatever phase.
	results map[string]*record.Results
}

// A key includes the phase, since another cache state or length cap gives other answers.
type key struct{ phase, id string }

type prompt struct {
	key
	answers []answer
}

type answer struct {
	seq            int64
	text, expected string
	chars          int
}

// Collect keeps the answers of the measured requests that succeeded.
func Collect(records iter.Seq2[*record.Record, error]) (Answers, error) {
	return collect(records, maxBytes)
}

func collect(records iter.Seq2[*record.Record, error], limit int) (Answers, error) {
	found, size := map[key]*prompt{}, 0
	results := map[string]*record.Results{}
	for r, err := range records {
		if err != nil {
			return Answers{}, err
		}
		a := r.Answer
		if a == nil || !r.Measured && r.Inputs == 0 || r.Status != record.OK {
			continue
		}
		size += len(a.Prompt) + len(a.Text) + len(a.Expected) + overhead + sizeOfResults(a.Results)
		if size > limit {
			return Answers{}, fmt.Errorf("the kept answers pass %d MiB in phase %q: give it fewer prompts or shorter answers", limit>>20, r.Phase)
		}
		if r.Inputs > 0 {
			results[a.Prompt] = cmp.Or(results[a.Prompt], a.Results, new(record.Results))
			continue
		}
		k := key{r.Phase, a.Prompt}
		if found[k] == nil {
			found[k] = &prompt{key: k}
		}
		found[k].answers = append(found[k].answers, answer{r.Seq, a.Text, a.Expected, utf8.RuneCountInString(a.Text)})
	}
	prompts := slices.SortedFunc(maps.Values(found), func(a, b *prompt) int {
		return cmp.Or(strings.Compare(a.phase, b.phase), strings.Compare(a.id, b.id))
	})
	for _, p := range prompts {
		slices.SortFunc(p.answers, func(a, b answer) int { return cmp.Or(cmp.Compare(a.seq, b.seq), strings.Compare(a.text, b.text)) })
		p.answers = p.answers[:min(len(p.answers), maxRepeats)]
	}
	return Answers{prompts, results}, nil
}

// Len is the number of prompts that were answered, with text or otherwise.
func (a Answers) Len() int { return len(a.prompts) + len(a.results) }

// Phase returns the answers in text of one phase.
func (a Answers) Phase(name string) Answers {
	return Answers{prompts: slices.DeleteFunc(slices.Clone(a.prompts), func(p *prompt) bool { return p.phase != name })}
}

func (a Answers) onePhase() bool {
	return len(a.prompts) > 0 && a.prompts[0].phase == a.prompts[len(a.prompts)-1].phase
}

// A Summary describes one run's answers alone.
type Summary struct {
	Prompts int `json:"prompts"`
	Answers int `json:"answers"`
	// Self is the run's agreement with itself, and nil where no prompt was answered twice.
	Self *Agreement `json:"self"`
	// Score is the share of answers that hold what was expected, over the Scored prompts that expect something.
	Score  *float64 `json:"score"`
	Scored int      `json:"scored_prompts"`
}

// Summary sums the run's answers up.
func (a Answers) Summary() Summary {
	s := Summary{Prompts: len(a.prompts)}
	var repeats []Overlap
	var scores []float64
	for _, p := range a.prompts {
		s.Answers += len(p.answers)
		if o, ok := p.self(); ok {
			repeats = append(repeats, o)
		}
		if score, ok := p.score(); ok {
			scores = append(scores, score)
		}
	}
	s.Self = summarise(repeats)
	s.Scored = len(scores)
	if len(scores) > 0 {
		s.Score = new(mean(scores))
	}
	return s
}
