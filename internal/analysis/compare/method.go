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
	// steps add to what build gives, in order.
	steps []addition
}

type addition func(*Comparison, []analysis.Run, Given) error

var methods = frozen.Methods[method]{Prefix: "assay.compare/", All: []method{
	{needs: "assay/1", build: sideBySide},
	{needs: "assay/1", build: sideBySide, steps: []addition{
		(*Comparison).addRanking,
		(*Comparison).addEconomics,
		(*Comparison).addSetups,
		(*Comparison).addUnknowns,
	}},
}}

// Build compares two or more runs, which must have different names, by the latest method.
func Build(runs []analysis.Run) (*Comparison, error) { return BuildWith(runs, Given{}) }

// BuildWith is Build with a goal, and the settings that did not start, which count towards the two.
func BuildWith(runs []analysis.Run, given Given) (*Comparison, error) {
	return buildBy(methods.Latest(), runs, given)
}

func buildBy(name string, runs []analysis.Run, given Given) (*Comparison, error) {
	m, err := methods.Named(FileName, name)
	if err != nil {
		return nil, err
	}
	if err := validate(runs, len(given.Unstarted)); err != nil {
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
	for _, add := range m.steps {
		if err := add(c, aligned, given); err != nil {
			return nil, err
		}
	}
	return c, nil
}
