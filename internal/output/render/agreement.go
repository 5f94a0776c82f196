package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/base/words"
)

// agreementSection lays out how far two runs' answers agree, for a verdict or a comparison.
func agreementSection(r *agreement.Result, baseline, candidate string) []block {
	if r == nil {
		return nil
	}
	title := "Answers of " + candidate + " against " + baseline
	var facts pairs
	facts.add("Missing", join("; ",
		when(r.MissingInCandidate > 0, candidate+" has no answer to "+words.Plural(r.MissingInCandidate, "prompt")),
		when(r.MissingInBaseline > 0, baseline+" has no answer to "+words.Plural(r.MissingInBaseline, "prompt"))))
	if r.Between == nil {
		return section(title, paragraph("No prompt was answered in both runs."), facts)
	}
	t := figures("Answers", "prompts", "identical", "mean shared", "median shared", "median chars")
	t.add(agreementRow("Between the two", r.Between)...)
	t.add(agreementRow(baseline+" with itself", r.BaselineSelf)...)
	t.add(agreementRow(candidate+" with itself", r.CandidateSelf)...)
	if d := r.BeyondSelf; d != nil {
		facts.add("Shared", points(*d)+" against "+baseline+" with itself")
	}
	if s := r.Score; s != nil {
		facts.add("Correct", fmt.Sprintf("%s %s, %s %s of %s: %s", baseline, words.Percent(s.Baseline), candidate, words.Percent(s.Candidate),
			words.Plural(s.Difference.Prompts, "prompt"), points(s.Difference)))
	}
	return section(title, t, agreementNote, facts, fold{summary: "The earliest partings", blocks: partings(r.Examples, baseline, candidate)})
}

const agreementNote note = "Shared is the text before two answers first part, as a share of the longer one."

func agreementRow(name string, a *agreement.Agreement) []string {
	if a == nil {
		return []string{name, "0", unknown, unknown, unknown, unknown}
	}
	return []string{name, words.Count(a.Prompts), words.Percent(a.Exact), words.Percent(a.MeanShare), words.Percent(a.MedianShare), tokens(a.MedianChars)}
}

// points writes a difference of shares.
func points(d agreement.Difference) string {
	return fmt.Sprintf("%+.1f points", 100*d.Mean) + phrase(" (standard error %s)", d.StdErr, func(v float64) string { return fmt.Sprintf("%.1f", 100*v) })
}

func partings(examples []agreement.Example, baseline, candidate string) []block {
	// Answers often part at a line break, which would otherwise look like a space.
	visible := strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)
	quote := func(s string) string {
		if s == "" {
			return "(ends here)"
		}
		return `"` + visible.Replace(s) + `"`
	}
	var blocks []block
	for _, e := range examples {
		shared := "from the first character"
		if e.At > 0 {
			shared = "after " + words.Plural(e.At, "character") + ", " + quote(e.Common)
		}
		blocks = append(blocks, pairs{{"They part", shared}, {baseline, quote(e.Baseline)}, {candidate, quote(e.Candidate)}})
	}
	return blocks
}

// Answers writes what one run's kept answers show alone.
func Answers(w io.Writer, format Format, s agreement.Summary) error {
	return write(w, format, s, func() *document { return &document{title: "Answers", blocks: []block{answerFacts(s)}} })
}

func answerFacts(s agreement.Summary) pairs {
	var facts pairs
	facts.add("Kept", words.Plural(s.Answers, "answer")+" to "+words.Plural(s.Prompts, "prompt"))
	facts.add("Repeats", phrase("%s", s.Self, func(a agreement.Agreement) string {
		return words.Percent(a.Exact) + " identical; on average " + words.Percent(a.MeanShare) + " of the text comes before they first part"
	}))
	facts.add("Correct", phrase("%s of "+words.Plural(s.Scored, "prompt"), s.Score, words.Percent))
	return facts
}
