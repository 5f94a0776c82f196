package spec

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
	"github.com/assay/assay/internal/protocol"
)

// Load reads a scenario file, a shipped scenario, or with "" a single phase of defaults, and applies
// the overrides. Every error is a *yamlfile.Error.
func Load(nameOrPath string, overrides []Override) (*Scenario, error) {
	return LoadWith(nameOrPath, overrides, nil)
}

// AtOwnLoad reports whether the sessions of a workload's trace are to start at the load of a phase, which
// may or may not give one. Only the trace's content can tell.
type AtOwnLoad func(w Workload, loadGiven bool) bool

// LoadWith is Load for a caller that reads traces. With nil, every trace brings its times.
func LoadWith(nameOrPath string, overrides []Override, atOwnLoad AtOwnLoad) (*Scenario, error) {
	src, err := open(nameOrPath)
	src.atOwnLoad = atOwnLoad
	if err != nil {
		return nil, err
	}
	return src.load(overrides)
}

func (src source) load(overrides []Override) (*Scenario, error) {
	f, err := src.read()
	if err != nil {
		return nil, err
	}
	// The file is settled alone first. That names its phases, and shows which of its settings only
	// an override has put out of use.
	alone, err := f.drafts(nil, nil)
	if err != nil {
		return nil, err
	}
	changes, err := decodeOverrides(overrides, alone)
	if err != nil {
		return nil, err
	}
	drafts, err := f.drafts(changes, alone)
	if err != nil {
		return nil, err
	}
	if err := checkUnused(drafts, alone); err != nil {
		return nil, err
	}
	s, err := f.scenario(changes)
	if err != nil {
		return nil, err
	}
	s.Name = cmp.Or(s.Name, src.name)
	if err := s.suitReplies(drafts, f.top.has("api") && f.top["api"].value.Interface() == s.API); err != nil {
		return nil, err
	}
	if s.Phases, err = finishAll(drafts); err != nil {
		return nil, err
	}
	s.finishInputs()
	return s, nil
}

// A file is a scenario's decoded layers.
type file struct {
	path          string
	top, defaults settings
	phases        []settings
	atOwnLoad     AtOwnLoad
}

func (src source) read() (*file, error) {
	root, err := yamlfile.Parse(src.label, src.data)
	if err != nil {
		return nil, err
	}
	const start = "a scenario is a list under phases, as in: phases: [{requests: 100}]"
	at := yamlfile.Place{Source: src.label, Line: 1}
	if root.Kind != yamlfile.Mapping {
		return nil, at.Errorf(start+". A file of prompts or requests goes to --dataset or --trace", "this is not a scenario")
	}
	f := &file{path: src.path, top: settings{}, defaults: settings{}, atOwnLoad: src.atOwnLoad}
	for _, n := range root.Items {
		switch n.Key {
		case "defaults":
			err = f.readDefaults(n)
		case "phases":
			err = f.readPhases(n)
		default:
			err = decoder{out: f.top}.entry(n, field{typ: scenarioType}, "")
		}
		if err != nil {
			return nil, err
		}
	}
	if f.phases == nil {
		return nil, at.Errorf(start, "the scenario has no phases")
	}
	return f, nil
}

func (f *file) readDefaults(n yamlfile.Node) error {
	if err := n.Want(yamlfile.Mapping, "indent under it the keys that every phase should have"); err != nil {
		return err
	}
	err := decoder{out: f.defaults}.value(n, field{typ: phaseType}, "")
	if err == nil && f.defaults.has("name") {
		return f.defaults.at("name").Errorf("name each phase where it is listed", "phases cannot share a name")
	}
	return err
}

func (f *file) readPhases(n yamlfile.Node) error {
	if err := cmp.Or(n.Want(yamlfile.Sequence, "start each phase with a dash, as in: - name: cold"), checkLength(n)); err != nil {
		return err
	}
	for i, item := range n.Items {
		d := decoder{origin: origin{layer: inPhase, index: i}, out: settings{}}
		if err := d.value(item, field{typ: phaseType}, ""); err != nil {
			return err
		}
		f.phases = append(f.phases, d.out)
	}
	return nil
}

// decodeOverrides returns the changes in the order in which they apply.
func decodeOverrides(overrides []Override, drafts []*draft) ([]change, error) {
	names, err := phaseNames(drafts)
	if err != nil {
		return nil, err
	}
	changes := make([]change, len(overrides))
	for i, o := range overrides {
		if changes[i], err = decodeOverride(o, i, names); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.phase - b.phase })
	return changes, nil
}

// drafts merges and settles the layers of each phase. alone is its own result without the changes, or nil.
func (f *file) drafts(changes []change, alone []*draft) ([]*draft, error) {
	drafts := make([]*draft, len(f.phases))
	for i, phase := range f.phases {
		layers := []settings{f.defaults, phase}
		for _, c := range changes {
			if !c.topLevel && (c.phase < 0 || c.phase == i) {
				layers = append(layers, c.settings)
			}
		}
		d := &draft{settings: settings{}, file: f.path}
		for _, l := range layers {
			if err := d.merge(l); err != nil {
				return nil, err
			}
		}
		d.askOfTrace(f.atOwnLoad)
		if alone != nil {
			d.dropRepurposed(alone[i].phase())
		}
		if err := d.settle(); err != nil {
			return nil, err
		}
		drafts[i] = d
	}
	return drafts, nil
}

// scenario returns the top level, without its phases.
func (f *file) scenario(changes []change) (*Scenario, error) {
	top := maps.Clone(f.top)
	for _, c := range changes {
		if c.topLevel {
			if err := top.merge(c.settings); err != nil {
				return nil, err
			}
		}
	}
	s := &Scenario{Seed: 1}
	top.fill(reflect.ValueOf(s).Elem(), "")
	if err := top.checkPrice(s.Price, protocol.OfInputs(s.API) == nil); err != nil {
		return nil, err
	}
	if s.Price != nil && !top.has("price.cached_input") {
		s.Price.CachedInput = s.Price.Input
	}
	if s.Limits.TotalCost > 0 && !s.Price.OfTokens() {
		return nil, top.at("limits.total_cost").Errorf("add price (--price input=0.5,output=1.5), per million tokens", "a limit on cost needs prices")
	}
	return s, nil
}

func finishAll(drafts []*draft) ([]Phase, error) {
	names, err := phaseNames(drafts)
	if err != nil {
		return nil, err
	}
	phases := make([]Phase, len(drafts))
	for i, d := range drafts {
		if phases[i], err = d.finish(); err != nil {
			return nil, err
		}
		phases[i].Name = names[i]
	}
	return phases, nil
}

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

const longestName = 64

func checkName(name string, at origin) error {
	if utf8.RuneCountInString(name) > longestName || !namePattern.MatchString(name) {
		return at.Errorf("use up to 64 letters, digits, dots, - and _, starting with a letter or a digit", "%s cannot be a name", words.Quote(name))
	}
	return nil
}

// phaseNames names a phase that has no name after its cache state: cold, then cold-2.
func phaseNames(drafts []*draft) ([]string, error) {
	names := make([]string, len(drafts))
	for i, d := range drafts {
		if !d.has("name") {
			continue
		}
		name := d.settings["name"].value.String()
		if err := checkName(name, d.at("name")); err != nil {
			return nil, err
		}
		if j := slices.Index(names, name); j >= 0 {
			return nil, d.at("name").Errorf("give each phase its own name", "another phase is named %s (%s)", words.Quote(name), drafts[j].at("name"))
		}
		names[i] = name
	}
	for i, d := range drafts {
		if names[i] != "" {
			continue
		}
		state := string(d.phase().state())
		name := state
		for n := 2; slices.Contains(names, name); n++ {
			name = fmt.Sprintf("%s-%d", state, n)
		}
		names[i] = name
	}
	return names, nil
}
