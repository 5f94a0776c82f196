package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// fewRequests is the number under which a tail cannot be told from chance.
const fewRequests = 10

// caveats says what limits the diagnosis of a run.
func (r *run) caveats() []string {
	notes := []string{}
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if r.Report.Status == report.Partial {
		add("The run is partial: only the requests that had finished are examined.")
	}
	var few []string
	for _, p := range r.phases {
		if p.Requests.NoneStreamed() {
			add("In %s no reply was streamed, so it is not examined.", p.Name)
		} else if p.seen > len(p.measured) {
			add("In %s, a random %d of the %d requests are examined.", p.Name, len(p.measured), p.seen)
		} else if p.seen < fewRequests {
			few = append(few, p.Name)
		}
	}
	if len(few) > 0 {
		add("Under %d requests succeeded in %s, too few to show anything but a gross fault.", fewRequests, strings.Join(few[:min(len(few), 8)], ", "))
	}
	if lost, sent := r.failures(); lost > 0 {
		add("%d of %d requests failed or were cut off. They have no times to explain; assay show gives their causes.", lost, sent)
	}
	if len(r.phases) > 0 && r.firstRequest != nil && r.firstRequest.phase == nil {
		if usual := r.phases[0].measured.median(ttftOf); r.firstRequest.ttft > 5*usual+stallMS {
			add("The run's first request took %s, as from a cold engine. It was not measured, and is in no figure.", asTime(r.firstRequest.ttft))
		}
	}
	if r.Telemetry == nil {
		return append(notes, "The run has no telemetry, so only the requests' own times and counts are evidence.")
	}
	for _, s := range r.Telemetry.Sources {
		if !s.Host.Serves() {
			add("The source %.64q is not known to be on the server (its host is %s), so its figures are no evidence.", s.Name, s.Host)
		}
		if i := slices.IndexFunc(r.Telemetry.Flaws, func(f telemetry.Flaw) bool { return f.Source == s.Name }); i >= 0 {
			add("Figures of the source %.64q are missing for some or all of the run (%s).", s.Name, r.Telemetry.Flaws[i].Kind)
		}
	}
	return notes
}

func (r *run) failures() (lost, sent int64) {
	for _, p := range r.phases {
		lost += p.Requests.Failed + p.Requests.Cancelled - p.Requests.CancelledByPlan
		sent += p.Requests.Sent
	}
	return lost, sent
}

// NeedsStream ends the summary of a run in which nothing was streamed.
const NeedsStream = "No cause was looked for. Causes are told apart by the first token and the gaps after it, which a reply in one piece does not have."

func (r *run) noneStreamed() bool {
	return len(r.phases) > 0 && !slices.ContainsFunc(r.phases, func(p *phase) bool { return !p.Requests.NoneStreamed() })
}

func (r *run) compared() bool {
	return slices.ContainsFunc(r.phases, func(p *phase) bool { return p.baseline != nil })
}

// preface is what a reader must know before any cause, or the lack of one.
func (r *run) preface(withBaseline bool) (text string) {
	if lost, sent := r.failures(); lost > 0 && 10*lost >= sent {
		text = fmt.Sprintf("%d of %d requests failed or were cut off: assay show says why. Only the others are examined. ", lost, sent)
	}
	if withBaseline && !r.compared() && !r.noneStreamed() {
		text += "Nothing was compared: the baseline has times for none of the run's phases. "
	}
	return text
}

// pair gives each phase the baseline's of the same name, and says how the runs differ.
func (r *run) pair(before *run) (notes []string) {
	for _, p := range r.phases {
		if p.Requests.NoneStreamed() {
			continue
		}
		i := slices.IndexFunc(before.phases, func(b *phase) bool { return b.Name == p.Name || len(r.phases) == 1 && len(before.phases) == 1 })
		if i < 0 || len(before.phases[i].measured) == 0 {
			notes = append(notes, "The baseline has no times for "+p.Name+", which is examined alone.")
		} else {
			p.baseline = before.phases[i]
		}
	}
	if r.Report.Run.Digest != before.Report.Run.Digest {
		notes = append(notes, "The baseline ran another plan, so a cause may lie in the workload and not in the server.")
	}
	if before.Report.Status == report.Invalid {
		notes = append(notes, "The baseline is invalid: its client disturbed the measurement.")
	}
	return notes
}
