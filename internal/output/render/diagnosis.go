package render

import (
	"io"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/analysis/diagnose"
)

// Diagnosis writes why a run was slow: the symptoms, the causes from the best, and what is not named.
func Diagnosis(w io.Writer, format Format, d *diagnose.Diagnosis) error {
	return write(w, format, d, func() *document { return diagnosisDocument(d) })
}

func diagnosisDocument(d *diagnose.Diagnosis) *document {
	doc := &document{title: "Assay diagnosis" + when(d.Baseline != "", ", against a baseline")}
	summary := banner{toneGood, d.Summary}
	if len(d.Symptoms) > 0 {
		summary.tone = toneWarn
	}
	doc.add(summary, simulatedBanner(d.Simulated))
	var symptoms, limits, notes findings
	for _, s := range d.Symptoms {
		symptoms = append(symptoms, finding{s.Phase + " (" + join(", ", string(s.Part), s.Cache, string(s.Reach)) + ")", s.Message})
	}
	doc.add(section("Symptoms", symptoms)...)
	for i := range d.Causes {
		c := &d.Causes[i]
		doc.add(section("Cause "+strconv.Itoa(i+1)+": "+string(c.Code), paragraph(c.Title+"."), causePairs(c))...)
	}
	for _, b := range d.Bandwidth {
		limits = append(limits, finding{b.Phase, b.Message})
	}
	doc.add(section("Decode against the memory's bandwidth", limits)...)
	doc.add(fold{summary: "Ruled out", blocks: []block{dismissals(d.RuledOut)}}, fold{summary: "Not measured", blocks: []block{dismissals(d.NotMeasured)}})
	for _, n := range d.Notes {
		notes = append(notes, finding{text: n})
	}
	doc.add(section("Notes", notes)...)
	return doc
}

var basisWords = map[diagnose.Basis]string{
	diagnose.Measured:    "measured",
	diagnose.Inferred:    "inferred from the pattern of the requests' times",
	diagnose.Correlation: "a correlation, not proof",
}

func causePairs(c *diagnose.Cause) pairs {
	var p pairs
	list := func(key string, values []string) {
		for i, v := range values {
			p.add(when(i == 0, key), v)
		}
	}
	p.add("Explains", c.Phase+": "+c.Symptom)
	p.add("Basis", basisWords[c.Basis])
	list("Evidence", c.Evidence)
	p.add("Next check", c.Check)
	list("Remedies", c.Remedies)
	return p
}

// dismissals gives each reason once, with all the codes that share it.
func dismissals(all []diagnose.Dismissal) (list findings) {
	for _, d := range all {
		if i := slices.IndexFunc(list, func(f finding) bool { return f.text == d.Reason }); i >= 0 {
			list[i].label += ", " + string(d.Code)
		} else {
			list = append(list, finding{string(d.Code), d.Reason})
		}
	}
	return list
}

// leadSection is what a failed gate says of the cause.
func leadSection(lead *diagnose.Lead) []block {
	if lead == nil {
		return nil
	}
	blocks := []block{paragraph(lead.Summary)}
	if lead.Cause != nil {
		blocks = append(blocks, causePairs(lead.Cause))
	}
	return section("Leading cause", append(blocks, note("For the whole diagnosis, run assay explain CANDIDATE --baseline BASELINE."))...)
}

// leadLine is the same on one line.
func leadLine(lead *diagnose.Lead) string {
	if lead == nil {
		return ""
	} else if lead.Cause == nil {
		return lead.Summary
	}
	return join(" ", lead.Summary, join(" ", lead.Cause.Evidence...), lead.Cause.Check)
}
