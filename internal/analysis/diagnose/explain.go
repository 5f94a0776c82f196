package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
)

// Options hold what only the user knows. What is zero is unknown.
type Options struct {
	// WeightBytes is what one step of decode reads, and Bandwidth the memory's bytes a second.
	WeightBytes, Bandwidth float64
	// KVTokenBytes is the KV memory that one token takes.
	KVTokenBytes float64
	// Only, if set, limits the symptoms to those that it accepts.
	Only func(phase string, part Part) bool
}

// Explain diagnoses a run, against a baseline if that is not nil.
func Explain(in analysis.Run, baseline *analysis.Run, o Options) (*Diagnosis, error) {
	r, err := load(in)
	if err != nil {
		return nil, err
	}
	r.options = o
	d := &Diagnosis{Schema: Schema, Run: in.Report.Run.ID, Simulated: in.Report.Run.Engine.Simulated,
		Symptoms: []Symptom{}, Causes: []Cause{}, RuledOut: []Dismissal{}, NotMeasured: []Dismissal{}, Notes: r.caveats()}
	if baseline != nil {
		before, err := load(*baseline)
		if err != nil {
			return nil, err
		}
		d.Baseline = baseline.Report.Run.ID
		d.Notes = append(d.Notes, r.pair(before)...)
		r.changes = r.changesSince(before)
		d.Changes = distinct(r.changes)
	}
	var cases []inquiry
	for _, p := range r.phases {
		cases = append(cases, d.examine(p)...)
		if b := p.bandwidth(); b != nil {
			d.Bandwidth = append(d.Bandwidth, *b)
		}
	}
	slices.SortStableFunc(cases, func(a, b inquiry) int { return cmp.Compare(b.severity(), a.severity()) })
	for _, c := range cases {
		// Two shapes may find the same requests.
		if !slices.ContainsFunc(d.Symptoms, func(s Symptom) bool {
			return s.Phase == c.Phase && s.Part == c.Part && s.Against == c.Against && s.Slow == c.Slow && s.ObservedMS == c.ObservedMS
		}) {
			d.Symptoms = append(d.Symptoms, c.Symptom)
		}
	}
	d.rank(cases)
	d.dismiss(r, cases)
	d.sideIssue = len(d.Causes) > 0 && cases[0].overshadows(cases, d.Causes[0].Code)
	d.Summary = r.preface(baseline != nil) + d.summarise(r, cases)
	return d, nil
}

// An inquiry is a symptom, with the answers of the suspects that can slow its part.
type inquiry struct {
	*symptom
	findings map[Code]finding
}

// onlySuspect holds the shapes that say nothing about any cause but one.
var onlySuspect = map[shape]Code{starved: HostCPU, mismeasured: Client, notWarm: PrefixCacheMiss}

func (d *Diagnosis) examine(p *phase) (cases []inquiry) {
	symptoms, shared := p.symptoms()
	if shared > 0 {
		d.note(p, "symptoms that are as strong in the baseline are left out. Explain the run without a baseline to see them.")
	}
	for _, s := range symptoms {
		if only := p.run.options.Only; only != nil && !only(p.Name, s.Part) {
			continue
		}
		c := inquiry{s, map[Code]finding{}}
		explained := false
		ordinary := "" // the title of a cause that is only the usual cost of the workload
		for _, suspect := range suspects {
			if only, ok := onlySuspect[s.shape]; ok && only != suspect.code || suspect.part != "" && suspect.part != s.Part {
				continue
			}
			f := suspect.test(s)
			if f.ordinary {
				ordinary = suspect.title
				f = ruledOut("It costs no more than is usual for such a workload. %s", f.evidence[0])
			}
			c.findings[suspect.code] = f
			explained = explained || f.state == isNamed
		}
		c.yield()
		if ordinary != "" && !explained {
			d.note(p, "%s, as is usual for such a workload. %s", uncapitalise(ordinary), s.Message)
		} else {
			cases = append(cases, c)
		}
	}
	return cases
}

// overshadows reports whether most requests are slower than the baseline's for no known reason, while
// a cause explains only a tail.
func (c inquiry) overshadows(cases []inquiry, cause Code) bool {
	for _, f := range c.findings {
		if f.state == isNamed {
			return false
		}
	}
	return c.shape == regressed && c.Reach == Median &&
		!slices.ContainsFunc(cases, func(o inquiry) bool { return o.Reach == Median && o.findings[cause].state == isNamed })
}

// yield rules out each cause that another accounts for.
func (c inquiry) yield() {
	for _, suspect := range suspects {
		i := slices.IndexFunc(suspect.unless, func(other Code) bool { return c.findings[other].state == isNamed })
		if f, asked := c.findings[suspect.code]; asked && i >= 0 && f.state != isRuledOut {
			c.findings[suspect.code] = ruledOut("Another cause accounts for the time: %s.", suspect.unless[i])
		}
	}
}

func (d *Diagnosis) note(p *phase, format string, args ...any) {
	d.Notes = append(d.Notes, "In "+p.Name+", "+fmt.Sprintf(format, args...))
}

// dismiss accounts for every code that is not named, by the worst symptom that it was asked about.
func (d *Diagnosis) dismiss(r *run, cases []inquiry) {
	for _, suspect := range suspects {
		if slices.ContainsFunc(d.Causes, func(c Cause) bool { return c.Code == suspect.code }) {
			continue
		}
		f := ruledOut("No symptom calls for it.")
		if i := slices.IndexFunc(cases, func(c inquiry) bool { _, asked := c.findings[suspect.code]; return asked }); i >= 0 {
			f = cases[i].findings[suspect.code]
		} else if r.noneStreamed() {
			f = unmeasured("No reply was streamed.")
		} else if len(suspect.signals) > 0 && !r.has(suspect.signals...) {
			f = unmeasured("%s", suspect.missing)
		} else if suspect.unseen != nil {
			for _, p := range r.phases {
				if reason := suspect.unseen(p); reason != "" {
					f = unmeasured("%s", reason)
				}
			}
		}
		if f.state == isRuledOut {
			d.RuledOut = append(d.RuledOut, Dismissal{suspect.code, f.reason})
		} else {
			d.NotMeasured = append(d.NotMeasured, Dismissal{suspect.code, f.reason})
		}
	}
}

func (d *Diagnosis) summarise(r *run, cases []inquiry) string {
	switch {
	case d.leading() != nil:
		c := d.Causes[0]
		text := fmt.Sprintf("The leading cause is %s, in %s: %s.", c.Code, c.Phase, uncapitalise(c.Title))
		if c.Basis == Correlation {
			text += " This is a correlation, not proof."
		}
		return text
	case len(d.Symptoms) > 0:
		text := "No cause was found: nothing that was measured accounts for the symptom in " + d.Symptoms[0].Phase + ". " + d.Symptoms[0].Message
		if f := cases[0].findings[SlowPrefill]; f.narrows {
			text += " " + f.reason
		}
		if d.sideIssue {
			text += fmt.Sprintf(" Only a few slow requests are explained, by %s.", d.Causes[0].Code)
		}
		return text
	case r.noneStreamed():
		return NeedsStream
	case !slices.ContainsFunc(r.phases, func(p *phase) bool { return len(p.measured) > 0 }):
		return "No cause was found: no measured request has a first token, so there are no times to explain."
	case r.options.Only != nil:
		return "No cause was found: the times to the first token and between tokens show no pattern. The wait may be elsewhere, or in too few requests."
	case r.compared():
		return "No cause was found: the run is not clearly slower than the baseline."
	}
	return "No cause was found: the run shows no symptom. Slowness that is the same for every request shows only against a baseline."
}
