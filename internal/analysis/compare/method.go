package compare

import (
	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/base/frozen"
)

// A method is one frozen way from runs to a comparison. A further one is appended to methods, and
// may start from what an earlier one builds. Its new fields must be left out of the JSON when empty.
type method struct {
	// needs is the earliest method of runs that has every figure which this one reads.
	needs string
	build func([]analysis.Run) (*Comparison, error)
}

var methods = frozen.Methods[method]{Prefix: "assay.compare/", All: []method{
	{needs: "assay/1", build: sideBySide},
}}

// Build compares two or more runs, which must have different names, by the latest method.
func Build(runs []analysis.Run) (*Comparison, error) { return buildBy(methods.Latest(), runs) }

func buildBy(name string, runs []analysis.Run) (*Comparison, error) {
	m, err := methods.Named(FileName, name)
	if err != nil {
		return nil, err
	}
	if err := validate(runs); err != nil {
		return nil, err
	}
	aligned, err := analysis.Aligned(runs, m.needs)
	if err != nil {
		return nil, err
	}
	c, err := m.build(aligned)
	if err != nil {
		return nil, err
	}
	c.Schema, c.Method = schema, name
	(*differences)(&c.Differences).addIfAny("method", Subject, mapped(runs, func(r analysis.Run) string { return r.Report.Method }))
	return c, nil
}
