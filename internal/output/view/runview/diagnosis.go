package runview

import (
	"fmt"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
)

// Diagnosis lays out why a run was slow.
func Diagnosis(d *diagnose.Diagnosis) *doc.Document {
	tone := doc.Good
	if len(d.Symptoms) > 0 {
		tone = doc.Warn
	}
	return doc.New("Assay diagnosis"+phrase.If(d.Baseline != "", ", against a baseline"),
		changes(d.Changes), tone.Banner(d.Summary), SimulatedBanner(d.Simulated), doc.Section("Symptoms", Symptoms(d)), Causes(d))
}

func changes(all []diagnose.Change) (p doc.Pairs) {
	const most = 8
	for i, c := range all[:min(len(all), most)] {
		p.Add(phrase.If(i == 0, "Changed"), c.String())
	}
	p.Add("", phrase.If(len(all) > most, fmt.Sprintf("and %d more", len(all)-most)))
	return p
}

// Symptoms lists what a diagnosis set out to explain.
func Symptoms(d *diagnose.Diagnosis) (list doc.List) {
	for _, s := range d.Symptoms {
		list.Add(s.Phase+" ("+phrase.Join(", ", string(s.Part), s.Cache, string(s.Reach))+")", s.Message)
	}
	return list
}

// Causes gives the causes, the likeliest first, and then those that were ruled out or not measured.
func Causes(d *diagnose.Diagnosis) (blocks doc.Blocks) {
	for i, c := range d.Causes {
		blocks = append(blocks, doc.Section(fmt.Sprintf("Cause %d: %s", i+1, c.Code), doc.Paragraph(c.Title+"."), Cause(&c)))
	}
	var limits, notes doc.List
	for _, b := range d.Bandwidth {
		limits.Add(b.Phase, b.Message)
	}
	notes.Add("", d.Notes...)
	return append(blocks,
		doc.Section("Decode against the memory's bandwidth", limits),
		doc.Folded("Ruled out", dismissals(d.RuledOut)),
		doc.Folded("Not measured", dismissals(d.NotMeasured)),
		doc.Section("Notes", notes))
}

var basisWords = map[diagnose.Basis]string{
	diagnose.Measured:    "measured",
	diagnose.Inferred:    "inferred from the pattern of the requests' times",
	diagnose.Correlation: "a correlation, not proof",
}

// Cause gives the evidence for a cause, and what to do about it.
func Cause(c *diagnose.Cause) (p doc.Pairs) {
	list := func(label string, values []string) {
		for i, v := range values {
			p.Add(phrase.If(i == 0, label), v)
		}
	}
	p.Add("Explains", c.Phase+": "+c.Symptom)
	p.Add("Basis", basisWords[c.Basis])
	list("Evidence", c.Evidence)
	if c.Check != "" {
		p = append(p, doc.Item{Label: "Next check", Text: c.Check, HasCommands: true})
	}
	list("Remedies", c.Remedies)
	return p
}

// dismissals gives each reason once, with all the codes that share it.
func dismissals(all []diagnose.Dismissal) (list doc.List) {
	for _, same := range group.By(all, func(d diagnose.Dismissal) string { return d.Reason }) {
		list.Add(phrase.Each(", ", same, func(d diagnose.Dismissal) string { return string(d.Code) }), same[0].Reason)
	}
	return list
}
