package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// A Change is a setting that the run does not share with its baseline. A value is empty where it was not set.
type Change struct {
	// Name is a flag as it was typed, such as -ub, a word such as version or weights, or a name of config.json.
	Name     string `json:"name"`
	Baseline string `json:"baseline"`
	Run      string `json:"run"`
}

// String gives the name and both values, shortened for a sentence.
func (c Change) String() string {
	return fmt.Sprintf("%.60s: %s → %s", c.Name, shortValue(c.Baseline), shortValue(c.Run))
}

func shortValue(value string) string {
	const longest = 48
	letters := []rune(strings.Join(strings.Fields(value), " "))
	if len(letters) > longest {
		return "…" + string(letters[len(letters)-longest:]) // paths and digests differ at their ends
	}
	return cmp.Or(string(letters), "unset")
}

// Settings are what a run recorded of its server.
type Settings struct {
	Model  string        `json:"model"`
	Engine report.Engine `json:"engine"`
	Config *setup.Config `json:"config,omitempty"`
}

// SettingsOf leaves out the client's.
func SettingsOf(r analysis.Run) Settings {
	s := Settings{Model: r.Report.Run.Target.Model, Engine: r.Report.Run.Engine}
	if r.Config != nil {
		s.Config = setup.New(slices.DeleteFunc(slices.Clone(r.Config.Sections), func(s setup.Section) bool { return !s.Host.Serves() })...)
	}
	return s
}

// Since lists each change once, with what a user is likeliest to have changed first.
func (s Settings) Since(before Settings) []Change { return distinct(s.changesSince(before, nil)) }

// changesSince also gives the changes in the load their place.
func (s Settings) changesSince(was Settings, load []Change) []Change {
	flags, others := settingChanges(was.Config, s.Config)
	return slices.Concat(
		certain(Change{"engine", was.Engine.Name, s.Engine.Name}, Change{"version", was.Engine.Version, s.Engine.Version},
			Change{"weights", was.Engine.Weights, s.Engine.Weights}, Change{"model", was.Model, s.Model}),
		flags,
		certain(numberChange("slots", was.Engine.Slots, s.Engine.Slots), numberChange("context", was.Engine.ContextTokens, s.Engine.ContextTokens)),
		certain(load...), others)
}

// changesSince lists all that differs from the baseline.
func (r *run) changesSince(before *run) []Change {
	var load []Change
	for _, p := range r.phases {
		if b := p.baseline; b != nil {
			load = append(load, numberChange("rate", b.Plan.Load.Rate, p.Plan.Load.Rate), numberChange("concurrency", b.Plan.Load.Concurrency, p.Plan.Load.Concurrency))
		}
	}
	return SettingsOf(r.Run).changesSince(SettingsOf(before.Run), load)
}

// certain keeps the true changes. What only one of the runs knows is not known to have changed.
func certain(all ...Change) []Change {
	return slices.DeleteFunc(all, func(c Change) bool { return c.Baseline == c.Run || c.Baseline == "" || c.Run == "" })
}

// numberChange takes a zero for unknown.
func numberChange[T int | float64](name string, was, now T) Change {
	text := func(v T) string {
		if v == 0 {
			return ""
		}
		return strconv.FormatFloat(float64(v), 'g', 6, 64)
	}
	return Change{name, text(was), text(now)}
}

// bookkeeping matches the flags that two copies of one server must differ in, and that cost no time.
var bookkeeping = regexp.MustCompile(`^(log_file|slot_save_path|pid_file|api_key(_file)?)$`)

// settingChanges returns those in how the engine was started, and the rest. A client's are left out,
// as is a part of a host that only one run saw.
func settingChanges(before, after *setup.Config) (flags, others []Change) {
	for _, c := range setup.Changes(before, after) {
		host, name, _ := strings.Cut(c.Name, ".")
		if !telemetry.Host(host).Serves() || !strings.Contains(name, ".") {
			continue
		}
		if host != string(telemetry.Server) {
			name = c.Name
		}
		flag, isFlag := strings.CutPrefix(name, setup.ProcessPrefix)
		switch {
		case !isFlag:
			others = append(others, Change{name, c.Values[0], c.Values[1]})
		case !bookkeeping.MatchString(plainName(flag)):
			flags = append(flags, Change{strings.TrimPrefix(flag, "env."), c.Values[0], c.Values[1]})
		}
	}
	return flags, others
}

// plainName is a setting's name without its group, its engine's prefix or its dashes.
func plainName(name string) string {
	name = strings.ToLower(name[strings.LastIndex(name, ".")+1:])
	name = strings.ReplaceAll(strings.TrimLeft(name, "-"), "-", "_")
	for _, prefix := range []string{"llama_arg_", "ollama_", "vllm_"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// quantizationByName is the setting that is read from the name of the weights.
const quantizationByName = "engine.quantization_by_name"

// distinct leaves out each change that only repeats an earlier one, as a model's path repeats its flag.
func distinct(all []Change) (kept []Change) {
	for _, c := range all {
		if !slices.ContainsFunc(kept, c.repeats) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (c Change) repeats(earlier Change) bool {
	if c == earlier {
		return true
	}
	// Two flags may well go from one number to another together.
	if strings.HasPrefix(c.Name, "-") && strings.HasPrefix(earlier.Name, "-") || c.Baseline == "" || c.Run == "" {
		return false
	}
	if c.Name == quantizationByName {
		return earlier.Name == "weights"
	}
	return path.Base(c.Baseline) == path.Base(earlier.Baseline) && path.Base(c.Run) == path.Base(earlier.Run)
}
