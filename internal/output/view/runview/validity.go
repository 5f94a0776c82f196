package runview

import (
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// validityGist says how many answers kept to their schema and tools, and why the others did not.
func validityGist(p *report.Phase) string {
	v := p.Validity
	if v == nil {
		return ""
	}
	return phrase.Join("; ",
		phrase.Join(", ", phrase.Of("%s of "+words.Plural(v.Checked, "answer"), v.Share, words.Percent),
			phrase.If(v.Checked > 0, words.Count(v.WithToolCalls)+" with a tool call")),
		phrase.Join(", ", phrase.Some(v.CutByCap, "cut by the length cap"), phrase.Some(v.NotJSON, "not JSON"), phrase.Some(v.SchemaMismatch, "against the schema"),
			phrase.Some(v.NoToolCall, "without the required call"), phrase.Some(v.WrongTool, "calling a wrong tool"), phrase.Some(v.BadArguments, "with bad arguments")),
		phrase.Some(v.Unchecked, "unchecked, since their schema or tool is of a kind that cannot be checked"))
}

// schemasGist sets the wait with a new schema against that with a repeated one.
func schemasGist(p *report.Phase) string {
	median := func(tag, label string) string {
		i := slices.IndexFunc(p.Groups, func(g report.Group) bool { return g.Name == tag })
		if i < 0 {
			return ""
		}
		g := p.Groups[i]
		return phrase.Join(", ", phrase.Of(label+": TTFT p50 %s", g.TTFT.P50, words.SpanMS), phrase.Of(phrase.If(g.TTFT.P50 == nil, label+": ")+"E2E p50 %s", g.E2E.P50, words.SpanMS))
	}
	return phrase.Join("; ", median(record.NewSchemaTag, "new"), median(record.RepeatedSchemaTag, "repeated"))
}
