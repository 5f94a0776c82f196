package resume

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/version"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Work is what must be the same for a command to go on. Caps and keys may change.
type Work struct {
	Command string
	Plan    *scenarios.Plan
	Targets []measure.Options
	// Flags holds the command's own that bear on its result, by name.
	Flags map[string]string
}

type describedTarget struct {
	report.Target
	Labels       map[string]string `json:"labels"`
	Price        *scenarios.Price  `json:"price"`
	GPUs         float64           `json:"gpus"`
	GPUHourPrice float64           `json:"gpu_hour"`
	UserClock    bool              `json:"user_clock"`
	NoTelemetry  bool              `json:"no_telemetry"`
	MoreURLs     []string          `json:"further_urls,omitempty"`
}

// describe leaves out secrets, as a run does.
func (w Work) describe() (json.RawMessage, error) {
	var scenario map[string]json.RawMessage
	if err := json.Unmarshal(w.Plan.Settings, &scenario); err != nil {
		return nil, err
	}
	delete(scenario, "limits")
	var targets []describedTarget
	for _, o := range w.Targets {
		o.Endpoint.API = cmp.Or(o.Endpoint.API, w.Plan.API)
		e, err := endpoint.New(o.Endpoint)
		if err != nil {
			return nil, err
		}
		t := describedTarget{e.Describe(), map[string]string{}, o.Price, o.GPUs, o.GPUHourPrice, o.Endpoint.UserClock, o.Telemetry.Off, nil}
		for _, url := range o.Endpoint.MoreURLs {
			settings := o.Endpoint
			settings.URL, settings.API = url, ""
			other, err := endpoint.New(settings)
			if err != nil {
				return nil, err
			}
			t.MoreURLs = append(t.MoreURLs, other.Shown())
		}
		t.Start, t.ServerTiming = secret.CommandOutput(o.StartCommand, e.Secrets.Redact(o.StartCommand)), o.Timing.Ask
		for name, value := range o.Labels {
			t.Labels[secret.Scrub(e.Secrets.Redact(name))] = secret.MaskLabel(name, e.Secrets.Redact(value))
		}
		targets = append(targets, t)
	}
	// A difference is looked for in the order of these names, so the digest is named only if nothing else explains it.
	return json.Marshal(struct {
		Version  string                     `json:"assay_version"`
		Command  string                     `json:"command"`
		Flags    map[string]string          `json:"flags"`
		Scenario map[string]json.RawMessage `json:"scenario"`
		Targets  []describedTarget          `json:"targets"`
		Digest   string                     `json:"workload_digest"`
	}{version.String(), w.Command, w.Flags, scenario, targets, w.Plan.Digest})
}

func checkSameWork(dir string, was, now json.RawMessage) error {
	differences, err := compare.InJSON("", compare.Conditions, was, now)
	if err != nil || len(differences) == 0 {
		return err
	}
	d := differences[0]
	shown := words.Each(d.Values, func(value *string) string { return words.Clip(*cmp.Or(value, new("not set")), 200) })
	return fmt.Errorf("%s holds other work: %s was %s, and is now %s\nhint: give the command as it was, or start afresh in another folder",
		dir, strings.TrimPrefix(d.Setting, "."), shown[0], shown[1])
}
