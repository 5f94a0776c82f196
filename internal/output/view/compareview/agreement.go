package compareview

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
)

// Agreement lays out how far two runs' answers agree, for a verdict or a comparison.
func Agreement(r *agreement.Result, baseline, candidate string) doc.Blocks {
	title := "Answers of " + candidate + " against " + baseline
	var facts doc.Pairs
	facts.Add("Missing", phrase.Join("; ",
		phrase.If(r.MissingInCandidate > 0, candidate+" has no answer to "+words.Plural(r.MissingInCandidate, "prompt")),
		phrase.If(r.MissingInBaseline > 0, baseline+" has no answer to "+words.Plural(r.MissingInBaseline, "prompt"))))
	if results := resultsTable(r); !results.Empty() {
		blocks := doc.Section("Results of "+candidate+" against "+baseline, results, facts)
		if r.Between == nil {
			return blocks
		}
		text := *r
		text.Vectors, text.Rankings = nil, nil
		return append(blocks, Agreement(&text, baseline, candidate))
	}
	if r.Between == nil {
		return doc.Section(title, doc.Paragraph("No prompt was answered in both runs."), facts)
	}
	t := doc.NewTable("Answers").WithFigures("prompts", "identical", "mean shared", "median shared", "median chars")
	t.Add(agreementRow("Between the two", r.Between)...)
	t.Add(agreementRow(baseline+" with itself", r.BaselineSelf)...)
	t.Add(agreementRow(candidate+" with itself", r.CandidateSelf)...)
	if d := r.BeyondSelf; d != nil {
		facts.Add("Shared", points(*d)+" against "+baseline+" with itself")
	}
	if s := r.Score; s != nil {
		facts.Add("Correct", fmt.Sprintf("%s %s, %s %s of %s: %s", baseline, words.Percent(s.Baseline), candidate, words.Percent(s.Candidate),
			words.Plural(s.Difference.Prompts, "prompt"), points(s.Difference)))
	}
	return doc.Section(title, t, doc.Note("Shared is the text before two answers first part, as a share of the longer one."), facts,
		doc.Folded("The earliest partings", partings(r.Examples, baseline, candidate)))
}

func resultsTable(r *agreement.Result) doc.Table {
	t := doc.NewTable("Likeness").WithFigures("compared", "mean", "least")
	row := func(name string, l *agreement.Likeness) {
		if l != nil {
			t.Add(name, words.Count(l.Count), fmt.Sprintf("%.5f", l.Mean), fmt.Sprintf("%.5f", l.Least))
		}
	}
	row("Vectors, by cosine", r.Vectors)
	row("Rankings, by pairs in the same order", r.Rankings)
	return t
}

func agreementRow(name string, a *agreement.Agreement) []string {
	if a == nil {
		return []string{name, "0", words.Unknown, words.Unknown, words.Unknown, words.Unknown}
	}
	return []string{name, words.Count(a.Prompts), words.Percent(a.Exact), words.Percent(a.MeanShare), words.Percent(a.MedianShare), figure.MeanCount(a.MedianChars)}
}

// points writes a difference of shares.
func points(d agreement.Difference) string {
	return fmt.Sprintf("%+.1f points", 100*d.Mean) +
		phrase.Of(" (standard error %s)", d.StdErr, func(v float64) string { return fmt.Sprintf("%.1f", 100*v) })
}

// partings quotes answers from where they first differ.
func partings(examples []agreement.Example, baseline, candidate string) doc.Blocks {
	// Answers often part at a line break, which would otherwise look like a space.
	visible := strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)
	quote := func(s string) string {
		if s == "" {
			return "(ends here)"
		}
		return `"` + visible.Replace(s) + `"`
	}
	var blocks doc.Blocks
	for _, e := range examples {
		shared := "from the first character"
		if e.At > 0 {
			shared = "after " + words.Plural(e.At, "character") + ", " + quote(e.Common)
		}
		blocks = append(blocks, doc.Pairs{{Label: "They part", Text: shared}, {Label: baseline, Text: quote(e.Baseline)}, {Label: candidate, Text: quote(e.Candidate)}})
	}
	return blocks
}
