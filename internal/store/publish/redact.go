package publish

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// leftOut stands where it matters that there was something.
const leftOut = "(redacted)"

// redactRun leaves the hosts out of a run's settings. It changes no map or slice that the run shares.
func (h hosts) redactRun(r *report.Run) {
	t := &r.Target
	t.URL, t.Headers = "", nil
	t.Proxy = redactMessage(t.Proxy)
	t.Name = h.scrub(t.Name)
	t.Start, t.Matrix = setup.PublicCommand(t.Start, h.scrub), h.scrubMatrix(t.Matrix)
	if tree, _ := jsonfile.Tree(t.ExtraBody); tree != nil {
		t.ExtraBody = json.RawMessage(`{"` + leftOut + `":true}`)
	} else {
		t.ExtraBody = nil
	}
	// A host of one word, such as llama, is as likely to be named after the model.
	t.Model = h.qualified().scrub(withoutFolders(t.Model))
	t.Routes = slices.Clone(t.Routes)
	for i, route := range t.Routes {
		t.Routes[i].URL, t.Routes[i].Model = "", h.qualified().scrub(withoutFolders(route.Model))
	}
	r.Engine.Version = h.qualified().scrub(r.Engine.Version)
	r.Engine.Weights = h.qualified().scrub(withoutFolders(r.Engine.Weights))
	r.Scenario = h.scrub(r.Scenario)
	r.Labels = h.scrubLabels(r.Labels)
	r.Settings = h.scrubJSON(r.Settings)
	r.Files = slices.Clone(r.Files)
	for i := range r.Files {
		r.Files[i].Name, r.Files[i].Corrections = h.scrub(r.Files[i].Name), nil
	}
	r.Resumed = slices.Clone(r.Resumed)
	for i := range r.Resumed {
		r.Resumed[i].Where = h.scrub(r.Resumed[i].Where)
	}
	r.Redacted = true
}

// redactNames returns the names for a comparison's runs, with run-N in place of each that holds a host.
func (h hosts) redactNames(names []string) []string {
	out := slices.Clone(names)
	for i, name := range names {
		for n := i + 1; h.in(name) && out[i] == name; n++ {
			if plain := fmt.Sprint("run-", n); !slices.Contains(out, plain) {
				out[i] = plain
			}
		}
	}
	return out
}

var plainWord = regexp.MustCompile(`^[A-Za-z_]{0,32}$`)

// redactRecord leaves out what the server wrote, apart from a kept answer. No figure changes.
func redactRecord(r *record.Record) {
	r.Error, r.ReplyID, r.ServerTimings = "", "", nil
	if !plainWord.MatchString(r.FinishReason) {
		r.FinishReason = leftOut
	}
}

// redactPhase leaves out what may quote the server. No figure changes.
func redactPhase(p *report.PhaseLog) {
	p.Reset, p.Skipped = redactMessage(p.Reset), redactMessage(p.Skipped)
}

// redactFindings returns the findings with their codes alone, since any message may quote the server.
func redactFindings(findings []report.Finding) []report.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Message = leftOut
	}
	return findings
}

// redactMessage leaves out a message, such as the reason for which a run stopped, but not that there was one.
func redactMessage(message string) string {
	if message == "" {
		return ""
	}
	return leftOut
}

var (
	rooted    = regexp.MustCompile(`^([/\\~.]|[A-Za-z]:[/\\]|[A-Za-z0-9+]+://)|\\|\.(gguf|safetensors)$`)
	snapshots = regexp.MustCompile(`[/\\]snapshots[/\\][0-9a-f]+[/\\]?$`)
)

// withoutFolders cuts a model that is named by a path down to its last part. It keeps org/model whole.
func withoutFolders(model string) string {
	if !rooted.MatchString(model) {
		return model
	}
	model = strings.TrimRight(snapshots.ReplaceAllString(model, ""), `/\`)
	return model[strings.LastIndexAny(model, `/\`)+1:]
}

// modelTags renames the tags by which requests are grouped by model, alike in all the runs of a comparison.
type modelTags struct {
	hosts  hosts
	public map[string]string
}

// redact keeps different models apart, so that no group's figures change.
func (m modelTags) redact(tags []string) {
	for i, tag := range tags {
		model, ok := strings.CutPrefix(tag, "model ")
		if !ok {
			continue
		}
		if m.public[tag] == "" {
			short := "model " + m.hosts.scrub(withoutFolders(model))
			name, taken := short, slices.Collect(maps.Values(m.public))
			for n := 2; slices.Contains(taken, name); n++ {
				name = fmt.Sprintf("%s (%d)", short, n)
			}
			m.public[tag] = name
		}
		tags[i] = m.public[tag]
	}
}

// hosts lists names in lower case.
type hosts []string

// hostsOf also lists the parts by which people speak of gpu7.corp.example: gpu7 and corp.example.
func hostsOf(runs ...*report.Run) (h hosts) {
	for _, r := range runs {
		addresses := []string{r.Target.URL, r.Target.Proxy}
		for _, route := range r.Target.Routes {
			addresses = append(addresses, route.URL)
		}
		for _, address := range addresses {
			if !strings.Contains(address, "://") {
				address = "//" + address
			}
			u, err := url.Parse(address)
			if err != nil || u.Hostname() == "" {
				continue
			}
			host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
			h = append(h, host)
			if machine, domain, ok := strings.Cut(host, "."); ok && net.ParseIP(host) == nil {
				if strings.ContainsAny(machine, "-0123456789") { // Not a common word, such as api.
					h = append(h, machine)
				}
				if strings.Contains(domain, ".") {
					h = append(h, domain)
				}
			}
		}
	}
	return h
}

func (h hosts) qualified() hosts {
	return slices.DeleteFunc(slices.Clone(h), func(host string) bool { return !strings.ContainsAny(host, ".:") })
}

var notAlphanumeric = regexp.MustCompile(`[^\pL\pN]+`)

// in reports whether text holds a host as whole words, however they are joined: a folder's name may
// spell 10.0.0.7 as 10-0-0-7.
func (h hosts) in(text string) bool {
	words := func(s string) string { return notAlphanumeric.ReplaceAllString(" "+strings.ToLower(s)+" ", " ") }
	spaced := words(text)
	return slices.ContainsFunc(h, func(host string) bool {
		if strings.Contains(host, ":") { // The words of ::1 would be any 1.
			return strings.Contains(strings.ToLower(text), host)
		}
		return strings.Contains(spaced, words(host))
	})
}

func (h hosts) scrub(text string) string {
	if h.in(text) {
		return leftOut
	}
	return text
}

func (h hosts) scrubLabels(labels map[string]string) map[string]string {
	if labels == nil {
		return nil
	}
	out := map[string]string{}
	for key, value := range labels {
		if !h.in(key) {
			out[key] = h.scrub(value)
		}
	}
	return out
}

// scrubMatrix keeps the values of a matrix of settings, which say what was compared, without hosts and folders.
func (h hosts) scrubMatrix(matrix map[string]string) map[string]string {
	out := h.scrubLabels(matrix)
	for name, value := range out {
		if out[name] = withoutFolders(value); strings.Contains(value, "://") || strings.ContainsAny(value, " @") {
			out[name] = leftOut
		}
	}
	return out
}

// withoutLocal leaves out of a scenario's setting what speaks of the user's machines. A command may
// name hosts that no URL does.
func withoutLocal(key, value string) string {
	switch key {
	case "restart", "start", "stop":
		return redactMessage(value)
	case "dataset", "trace", "weights", "image_files", "audio_files":
		return value[strings.LastIndexAny(strings.TrimRight(value, `/\`), `/\`)+1:]
	}
	return value
}

// scrubJSON leaves JSON that holds nothing private as it is, and gives null for what it cannot read.
func (h hosts) scrubJSON(raw json.RawMessage) json.RawMessage {
	tree, err := jsonfile.Tree(raw)
	if err != nil {
		return nil
	}
	changed := false
	var scrub func(node any) any
	scrub = func(node any) any {
		switch node := node.(type) {
		case string:
			changed = changed || h.in(node)
			return h.scrub(node)
		case []any:
			for i := range node {
				node[i] = scrub(node[i])
			}
		case map[string]any:
			for key, value := range node {
				if text, ok := value.(string); ok && withoutLocal(key, text) != text {
					value, changed = withoutLocal(key, text), true
				}
				node[key] = scrub(value)
			}
		}
		return node
	}
	tree = scrub(tree)
	if !changed {
		return raw
	}
	scrubbed, _ := json.Marshal(tree) // What was decoded can be encoded.
	return scrubbed
}
