// Package series follows the figures of comparable runs through time: where they changed, how far
// they drift with no change, and what a further run should be held against. docs/history.md gives the method.
package series

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/disturbance"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// A Summary is all that a series needs of a run. It outlives a run that is thinned.
type Summary struct {
	// ID is that of the run as it was measured, whatever was attached to it later.
	ID      string            `json:"id"`
	Digest  string            `json:"digest"`
	Started time.Time         `json:"started"`
	Labels  map[string]string `json:"labels,omitempty"`
	URL     string            `json:"url"`
	Subject Subject           `json:"subject"`
	// Unfit says why the run can be no baseline, whatever the others are like.
	Unfit   string   `json:"unfit,omitempty"`
	Figures []Figure `json:"figures"`
	// Host has the load on the server's host, by phase.
	Host     map[string]disturbance.Load `json:"host,omitempty"`
	Settings diagnose.Settings           `json:"settings"`
}

// A Subject is what runs must share to be comparable.
type Subject struct {
	Scenario   string `json:"scenario"`
	PlanDigest string `json:"plan_digest"`
	Model      string `json:"model"`
	// Hardware is the server's, as far as it was recorded.
	Hardware string `json:"hardware,omitempty"`
	// Part is set for a shard, and for a side of a duel or a comparison, whose rounds each start on an idle server.
	Part      string `json:"part,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	// Labels holds those that the user groups by, as in "gpu=a100, region=eu".
	Labels string `json:"labels,omitempty"`
}

// Summarize needs the run's configuration and the summaries of its telemetry. decode is as for Figures.
func Summarize(run analysis.Run, decode Decode) (*Summary, error) {
	r := &run.Report.Run
	figures, err := Figures(run, decode)
	if err != nil {
		return nil, err
	}
	s := &Summary{
		ID: r.MeasuredAs(), Digest: run.Digest, Started: r.Started.UTC(), Labels: r.Labels, URL: r.Target.URL,
		Subject: Subject{Scenario: r.Scenario, PlanDigest: r.Digest, Model: r.Target.Model, Hardware: hardware(run.Config), Part: part(r), Simulated: r.Engine.Simulated},
		Unfit:   unfit(run.Report), Figures: figures, Host: map[string]disturbance.Load{}, Settings: diagnose.SettingsOf(run),
	}
	for _, p := range run.Report.Phases {
		s.Host[p.Name] = disturbance.LoadIn(run.Telemetry, p.Name)
	}
	return s, nil
}

// hardware leaves out drivers, firmware and tuning, since a history is there to show what they change.
func hardware(c *setup.Config) string {
	settings := c.Of(telemetry.Server)
	gpus := map[string]int{}
	for name, value := range settings {
		if isName, _ := path.Match("gpu.*.name", name); isName {
			gpus[value]++
		}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(gpus)) {
		parts = append(parts, fmt.Sprintf("%d × %s", gpus[name], name))
	}
	for _, s := range [][2]string{{"cpu.model", "%s"}, {"cpu.online", "CPUs %s"}, {"memory.gib", "%s GiB"}} {
		if value := settings[s[0]]; value != "" {
			parts = append(parts, fmt.Sprintf(s[1], value))
		}
	}
	return strings.Join(parts, ", ")
}

func part(r *report.Run) string {
	var parts []string
	if r.Shard != nil {
		parts = append(parts, "shard "+r.Shard.String())
	}
	if r.Interleaving != nil {
		parts = append(parts, cmp.Or(r.Target.Name, "a side")+", in turns")
	}
	return strings.Join(parts, ", ")
}

func unfit(rep *report.Report) string {
	if rep.Status != report.Complete {
		return "it is " + string(rep.Status)
	}
	for _, p := range rep.Phases {
		switch n := p.Requests; {
		case stats.SearchStep(&p):
		case n.OK == 0 && n.Planned > n.CancelledByPlan:
			return "no request of phase " + p.Name + " succeeded"
		case p.Cache.Verdict == report.Refuted:
			return fmt.Sprintf("phase %s was not %s", p.Name, p.Cache.Intent)
		}
	}
	return ""
}

// subjectBy adds the labels that the user groups by. Where the run has no label url, that is its server's.
func (s *Summary) subjectBy(labels []string) Subject {
	subject := s.Subject
	subject.Labels = strings.Join(words.Each(labels, func(name string) string {
		if _, labelled := s.Labels[name]; name == ByURL && !labelled {
			return name + "=" + s.URL
		}
		return name + "=" + s.Labels[name]
	}), ", ")
	return subject
}

// ByURL groups runs by their servers' URLs.
const ByURL = "url"

// differences names what keeps two subjects apart. A scenario's name does not.
func (s Subject) differences(other Subject) (all []string) {
	for _, d := range [][3]string{
		{"plan digest", fmt.Sprintf("%.12s", s.PlanDigest), fmt.Sprintf("%.12s", other.PlanDigest)},
		{"model", s.Model, other.Model},
		{"hardware", s.Hardware, other.Hardware},
		{"part", s.Part, other.Part},
		{"simulated", fmt.Sprint(s.Simulated), fmt.Sprint(other.Simulated)},
		{"labels", s.Labels, other.Labels},
	} {
		if d[1] != d[2] {
			all = append(all, fmt.Sprintf("%s (%s against %s)", d[0], cmp.Or(d[1], "none"), cmp.Or(d[2], "none")))
		}
	}
	return all
}

func (s Subject) sameAs(other Subject) bool {
	s.Scenario = other.Scenario
	return s == other
}
