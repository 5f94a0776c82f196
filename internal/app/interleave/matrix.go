package interleave

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/words"
	y "github.com/assay/assay/internal/base/yamlfile"
)

const (
	// mostSettings bounds the combinations in all the matrices of a file.
	mostSettings = 256
	longestName  = 120
)

var (
	axisName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,31}$`)
	// A value is put into a command as it is, inside quotes or not, so it has nothing that a shell would act on.
	unfitInValue = regexp.MustCompile(`[^\pL\pN_.,:/=+@~ -]`)
	fitForName   = regexp.MustCompile(`^[A-Za-z0-9._-]{0,31}[A-Za-z0-9]$`)
)

// An axis is one name of a matrix, with its values.
type axis struct {
	y.Node
	values []string
}

// A matrix has its axes in the order of the file. The last varies fastest.
type matrix []axis

func (m *matrix) read(n y.Node) error {
	combinations := 1
	err := n.Entries(func(entry y.Node) error {
		a := axis{Node: entry}
		if !axisName.MatchString(entry.Key) {
			return entry.Errorf("use up to 32 letters, digits and underscores, and no digit first", "cannot be a name in a matrix")
		}
		if err := y.Each(a.add)(entry); err != nil {
			return err
		}
		if len(a.values) == 0 {
			return entry.Errorf("list some, as in [1, 2, 4]", "has no values")
		}
		if combinations *= len(a.values); combinations > mostSettings {
			return tooManySettings(n)
		}
		*m = append(*m, a)
		return nil
	})
	if err == nil && len(*m) == 0 {
		return n.Errorf("write NAME: [VALUES], or leave it out", "is empty")
	}
	return err
}

func tooManySettings(n y.Node) error {
	return n.Errorf("take fewer values first, and then a finer matrix around the winner", "has more than %d combinations", mostSettings)
}

func (a *axis) add(n y.Node) error {
	if err := n.Want(y.Scalar, `list single values, with "" for an empty one`); err != nil {
		return err
	}
	switch unfit := unfitInValue.FindString(n.Value); {
	case unfit != "":
		return n.Errorf("write that part in the command, and leave only what varies in the matrix", "has a value with %q, which a shell might act on", unfit)
	case len(a.values) == mostSettings:
		return tooManySettings(n)
	case slices.Contains(a.values, n.Value):
		return n.Errorf("list each once", "has the value %s twice", words.Quote(secret.MaskLabel(n.Key, n.Value)))
	}
	a.values = append(a.values, n.Value)
	return nil
}

// varied returns the texts of a target in which a matrix's names stand for their values.
func (t *Target) varied() []*string {
	t.Telemetry.Scrape = slices.Clone(t.Telemetry.Scrape)
	all := []*string{&t.Start, &t.Stop, &t.Endpoint.URL, &t.Endpoint.Model, &t.gpus}
	t.Endpoint.MoreURLs = slices.Clone(t.Endpoint.MoreURLs)
	for i := range t.Endpoint.MoreURLs {
		all = append(all, &t.Endpoint.MoreURLs[i])
	}
	for i := range t.Telemetry.Scrape {
		all = append(all, &t.Telemetry.Scrape[i])
	}
	return all
}

// check finds the names that would do nothing, or not what was meant.
func (m matrix) check(t Target) error {
	for _, a := range m {
		ref := "${" + a.Key + "}"
		if regexp.MustCompile(`\$` + a.Key + `\b|\$\{` + a.Key + `[^\w}]`).MatchString(t.Start + "\n" + t.Stop) {
			return a.Errorf("write exactly "+ref, "is in the matrix, but a command takes it from the environment")
		}
		if !slices.ContainsFunc(t.varied(), func(text *string) bool { return strings.Contains(*text, ref) }) {
			return a.Errorf("write "+ref+" in start, stop, url, model, gpus or scrape", "is in the matrix, and is used nowhere")
		}
	}
	return nil
}

func isSetting(t Target) bool { return t.Matrix != nil }

func only(targets []Target, test func(Target) bool) []Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return !test(t) })
}

// addSettings checks a target, or with a matrix each of its settings, and adds it to the others.
func (m matrix) addSettings(targets []Target, t Target) (_ []Target, err error) {
	if !targetName.MatchString(t.Endpoint.Name) {
		return nil, errors.New("it needs a name of up to 64 ASCII letters, digits, dots, dashes and underscores")
	}
	settings := []Target{t}
	if len(m) > 0 {
		settings, err = m.expand(t)
	}
	for i := 0; err == nil && i < len(settings); i++ {
		err = cmp.Or(settings[i].readGPUs(), settings[i].check(targets))
		targets = append(targets, settings[i])
	}
	return targets, err
}

// expand returns a target for each combination, named as in llama-slots=4-batch=512.
func (m matrix) expand(t Target) ([]Target, error) {
	t.Matrix = map[string]string{}
	all := []Target{t}
	for _, a := range m {
		var wider []Target
		labels := a.labels()
		for _, base := range all {
			for i, value := range a.values {
				next := base
				next.Matrix = maps.Clone(base.Matrix)
				next.Matrix[a.Key] = value
				next.Endpoint.Name += "-" + a.Key + "=" + labels[i]
				for _, text := range next.varied() {
					*text = strings.ReplaceAll(*text, "${"+a.Key+"}", value)
				}
				wider = append(wider, next)
			}
		}
		all = wider
	}
	long := slices.ContainsFunc(all, func(t Target) bool { return len(t.Endpoint.Name) > longestName })
	for i := range all {
		if long {
			all[i].Endpoint.Name = fmt.Sprintf("%s-%d", t.Endpoint.Name, i+1)
		}
		// In a command, another name is the shell's to look up.
		for _, text := range all[i].varied()[2:] {
			if ref := variable.FindString(*text); ref != "" {
				return nil, errors.New(ref + " is not in its matrix\nhint: only commands and headers take variables from the environment")
			}
		}
	}
	return all, nil
}

// labels names an axis's values in a folder's name: by their last words if those can, and otherwise by their places.
func (a axis) labels() []string {
	labels, seen := make([]string, len(a.values)), map[string]bool{}
	for i, value := range a.values {
		labels[i] = strings.Trim(path.Base(strings.NewReplacer(" ", "_", ",", "_", ":", "_", "=", "_").Replace(value)), "_")
		if value == "" {
			labels[i] = "none"
		}
		if fitForName.MatchString(labels[i]) && secret.MaskLabel(a.Key, value) == value {
			seen[strings.ToLower(labels[i])] = true
		}
	}
	for i := 0; len(seen) < len(labels) && i < len(labels); i++ {
		labels[i] = fmt.Sprint("no", i+1)
	}
	return labels
}
