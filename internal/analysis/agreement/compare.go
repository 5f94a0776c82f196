package agreement

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// A Result holds one run's answers against another's. Apart from the counts of missing prompts,
// every figure is over the prompts that both answered, and is nil where there are none to take it from.
type Result struct {
	Between *Agreement `json:"between"`
	// BaselineSelf and CandidateSelf come from repeats, and show how much of the parting is chance.
	BaselineSelf  *Agreement `json:"baseline_self"`
	CandidateSelf *Agreement `json:"candidate_self"`
	// BeyondSelf is the common share between the runs, less the baseline's with itself. It is
	// negative where the candidate parts sooner than the baseline's own repeats do.
	BeyondSelf *Difference `json:"beyond_self"`
	// The prompts that only the other side answered.
	MissingInBaseline  int             `json:"missing_in_baseline"`
	MissingInCandidate int             `json:"missing_in_candidate"`
	Score              *Score          `json:"score"`
	Examples           []Example       `json:"examples"`
	Prompts            []PromptOverlap `json:"prompts"`
	// Vectors and Rankings are nil unless both runs embedded, or ranked, the same texts.
	Vectors  *Likeness `json:"vectors,omitempty"`
	Rankings *Likeness `json:"rankings,omitempty"`
}

// A PromptOverlap is the overlap between the two sides' answers to one prompt.
type PromptOverlap struct {
	Phase  string `json:"phase"`
	Prompt string `json:"prompt"`
	Overlap
}

// A Score is the share of each side's answers that hold what was expected.
type Score struct {
	Baseline  float64 `json:"baseline"`
	Candidate float64 `json:"candidate"`
	// Difference is the candidate's less the baseline's.
	Difference Difference `json:"difference"`
}

// An Example shows where two answers part: the end of what they share, and how each goes on.
type Example struct {
	Prompt string `json:"prompt"`
	// At counts the characters that the answers share.
	At        int    `json:"at"`
	Common    string `json:"common"`
	Baseline  string `json:"baseline"`
	Candidate string `json:"candidate"`
}

const (
	maxExamples  = 3
	exampleChars = 40
)

// Compare pairs the prompts of phases with the same name. If each run kept answers in only one
// phase, the names need not match.
func Compare(baseline, candidate Answers) Result {
	pairs := match(baseline, candidate)
	r := Result{
		MissingInBaseline: len(candidate.prompts) - len(pairs), MissingInCandidate: len(baseline.prompts) - len(pairs),
		Score: score(pairs), Examples: examples(pairs), Prompts: []PromptOverlap{},
	}
	var between, baselineSelf, candidateSelf []Overlap
	var beyond []float64
	for _, p := range pairs {
		o := p.baseline.against(p.candidate)
		between = append(between, o)
		r.Prompts = append(r.Prompts, PromptOverlap{p.baseline.phase, p.baseline.id, o})
		if self, ok := p.baseline.self(); ok {
			baselineSelf, beyond = append(baselineSelf, self), append(beyond, o.Share-self.Share)
		}
		if self, ok := p.candidate.self(); ok {
			candidateSelf = append(candidateSelf, self)
		}
	}
	r.Between, r.BaselineSelf, r.CandidateSelf = summarise(between), summarise(baselineSelf), summarise(candidateSelf)
	r.BeyondSelf = difference(beyond)
	r.compareResults(baseline.results, candidate.results)
	return r
}

type promptPair struct{ baseline, candidate *prompt }

func match(baseline, candidate Answers) []promptPair {
	keyOf := func(p *prompt) key { return p.key }
	if baseline.onePhase() && candidate.onePhase() {
		keyOf = func(p *prompt) key { return key{id: p.id} }
	}
	others := map[key]*prompt{}
	for _, p := range candidate.prompts {
		others[keyOf(p)] = p
	}
	var pairs []promptPair
	for _, p := range baseline.prompts {
		if other := others[keyOf(p)]; other != nil {
			pairs = append(pairs, promptPair{p, other})
		}
	}
	return pairs
}

func score(pairs []promptPair) *Score {
	var baseline, candidate, gaps []float64
	for _, p := range pairs {
		b, baselineScored := p.baseline.score()
		c, candidateScored := p.candidate.score()
		if baselineScored && candidateScored {
			baseline, candidate, gaps = append(baseline, b), append(candidate, c), append(gaps, c-b)
		}
	}
	if len(gaps) == 0 {
		return nil
	}
	return &Score{mean(baseline), mean(candidate), *difference(gaps)}
}

// examples returns the earliest partings between the two sides' first answers.
func examples(pairs []promptPair) []Example {
	all := []Example{}
	for _, p := range pairs {
		a, b := p.baseline.answers[0].text, p.candidate.answers[0].text
		n := commonPrefix(a, b)
		if a != b {
			all = append(all, Example{p.baseline.id, utf8.RuneCountInString(a[:n]), tail(a[:n]), head(a[n:]), head(b[n:])})
		}
	}
	slices.SortStableFunc(all, func(a, b Example) int { return cmp.Compare(a.At, b.At) })
	return all[:min(len(all), maxExamples)]
}

func head(s string) string {
	if runes := []rune(s); len(runes) > exampleChars {
		return string(runes[:exampleChars]) + "..."
	}
	return s
}

func tail(s string) string {
	if runes := []rune(s); len(runes) > exampleChars {
		return "..." + string(runes[len(runes)-exampleChars:])
	}
	return s
}
