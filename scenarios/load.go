package scenarios

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"sort"
	"strconv"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/spec"
)

// Load plans a scenario file, a shipped scenario, or with "" a single phase of defaults that is named
// after its cache state. It reads the workload files through, and keeps only their first rows.
func Load(ctx context.Context, nameOrPath string, overrides ...Override) (*Plan, error) {
	files := inputs{}
	s, err := spec.LoadWith(nameOrPath, overrides, func(w spec.Workload, loadGiven bool) bool { return files.atOwnLoad(ctx, w, loadGiven) })
	if err != nil {
		return nil, err
	}
	plan := &Plan{
		Name: s.Name, Description: s.Description, API: s.API, Unstreamed: s.Stream != nil, Temperature: *cmp.Or(s.Temperature, new(0.0)),
		Limits: Limits(s.Limits), GPUs: s.GPUs, seed: s.Seed, templates: &templates{},
	}
	if p := s.Price; p != nil {
		plan.GPUHourPrice = p.GPUHour
		if p.GPUHour == 0 || p.OfTokens() {
			plan.Price = &Price{Input: p.Input, CachedInput: p.CachedInput, Output: p.Output, CacheWrite: p.CacheWrite}
		}
	}
	ownMedia := galleries{}
	for i := range s.Phases {
		if err := ownMedia.open(&s.Phases[i].Workload); err != nil {
			return nil, err
		}
		in, err := files.open(ctx, s.Phases[i].Workload, s.Temperature != nil)
		if err != nil {
			return nil, err
		}
		if in != nil && !in.Mixed && s.API == "" && i == 0 && protocol.OfInputs(record.API(in.API)) != nil {
			// The route decides what the other settings mean.
			return Load(ctx, nameOrPath, append(slices.Clone(overrides), Override{Key: "api", Value: in.API, Source: in.Path})...)
		}
		settleState(s, i, in)
		plan.followRoute(in)
		if err := plan.add(ctx, s.Phases[i], in); err != nil {
			return nil, err
		}
	}
	plan.listRoutes()
	for _, p := range plan.Phases {
		if err := p.design.checkOffer(plan.API); err != nil {
			return nil, fmt.Errorf("phase %s: %w", p.Name, err)
		}
		p.doubtLengths(plan.API)
	}
	plan.pairTwins()
	plan.accountForFiles()
	if !slices.ContainsFunc(plan.Phases, func(p *Phase) bool { return p.design.usesOwnTemperatures() }) {
		s.Temperature = &plan.Temperature
	}
	if plan.Digest, err = plan.digest(); err != nil {
		return nil, err
	}
	if plan.Settings, err = settings(*s); err != nil {
		return nil, err
	}
	return plan, nil
}

// Shipped lists the scenarios that Load knows by name.
func Shipped() []struct{ Name, Description string } { return spec.Shipped() }

// Source returns the YAML of a shipped scenario, and whether there is one of that name.
func Source(name string) ([]byte, bool) { return spec.Source(name) }

// Schema returns the JSON Schema of scenario files.
func Schema() []byte { return spec.Schema() }

// settleState gives a phase the default state that its content calls for: a dataset of conversations
// is replayed, and an agreement phase is warm. A phase that was named after its state is renamed.
func settleState(s *spec.Scenario, i int, in *input) {
	p := &s.Phases[i]
	namedAfterState := p.Name == string(p.Cache.State)
	name := p.Name
	switch {
	case !p.Cache.Implied:
	case p.Agreement != nil:
		p.Cache.State, name = record.Warm, "agreement"
	case in != nil && in.HasSessions:
		p.Cache.State, name = record.Replay, string(record.Replay)
	}
	if namedAfterState && !slices.ContainsFunc(s.Phases, func(other spec.Phase) bool { return other.Name == name }) {
		p.Name = name
	}
}

// followRoute takes the route that a batch file was written for, unless another was chosen.
func (p *Plan) followRoute(in *input) {
	if in == nil || in.API == "" {
		return
	}
	p.API = cmp.Or(p.API, record.API(in.API))
	if string(p.API) != in.API && !in.Mixed {
		p.find("file-altered", in, "it was written for the %s route, and %s may refuse its fields", in.API, p.API)
	} else if len(in.APIs) > 1 && !in.Mixed {
		p.find("file-altered", in, "it was written for several routes, and all of it goes to %s; without --api each request goes to its own", p.API)
	}
}

// add plans a phase, or each point of its sweep.
func (p *Plan) add(ctx context.Context, s spec.Phase, in *input) error {
	key := draw.Key(p.seed)
	var phases []*Phase
	switch {
	case s.Search != nil:
		phases = append(phases, newSearch(ctx, s, key, in))
	case s.Sweep == nil:
		phases = append(phases, p.withinAllowance(s.Arrival.Concurrency, func(users int) *Phase {
			s.Arrival.Concurrency = users
			return newPhase(ctx, s.Name, s, key, in)
		}))
	default:
		setting, values := s.Sweep.Points()
		for _, v := range values {
			phases = append(phases, p.sweepPoint(ctx, s, setting, v, key, in))
		}
		phases = withoutRepeats(phases)
	}
	for _, phase := range phases {
		if phase.err != nil {
			return fmt.Errorf("phase %s: %w", phase.Name, phase.err)
		}
	}
	if q := phases[0].Search; q != nil && q.To < s.Search.To {
		message := fmt.Sprintf("phase %s: the search ends at a concurrency of %s, not %s, since more users would take far more requests "+
			"than a step measures; raise --requests to go further", s.Name, number(q.To), number(s.Search.To))
		p.findOnce("search-shortened", message)
	}
	p.Phases = append(p.Phases, phases...)
	p.warn(phases)
	p.warnOfTotal(s.Name, phases)
	return nil
}

func newPhase(ctx context.Context, name string, s spec.Phase, key draw.Key, in *input) *Phase {
	d, err := newDesign(ctx, s, key, in)
	if err != nil {
		return &Phase{Phase: record.Phase{Name: name}, err: err}
	}
	p := &Phase{
		Phase: d.describe(d.pass), Summary: d.summary(), Reset: s.Cache.Reset, Idle: d.Arrival.Idle.D(),
		Estimate: d.estimate(), design: d,
	}
	p.Name, p.most = name, d.most()
	if e := d.Engine; e != nil {
		p.Engine = &EngineStart{
			Restart: e.Restart, Stop: e.Stop, Start: e.Start, Weights: e.Weights, Unload: e.Unload,
			DropPageCache: e.DropPageCache, IfPossible: e.IfPossible, Times: e.Times, CommandsInFile: e.CommandsFromFile,
		}
	}
	return p
}

// newPoint plans one value of a sweep or a search.
func newPoint(ctx context.Context, s spec.Phase, setting string, value float64, key draw.Key, in *input) *Phase {
	at := s.With(setting, value)
	if setting == spec.Concurrency {
		value = float64(at.Arrival.Concurrency)
	}
	p := newPhase(ctx, s.Name+"/"+setting+"="+number(value), at, key, in)
	p.Series = &record.Series{Name: s.Name, Setting: setting, Value: value, Search: s.Search != nil}
	return p
}

func (p *Plan) sweepPoint(ctx context.Context, s spec.Phase, setting string, value float64, key draw.Key, in *input) *Phase {
	return p.withinAllowance(s.With(setting, value).Arrival.Concurrency, func(users int) *Phase {
		if setting == spec.Concurrency {
			return newPoint(ctx, s, setting, float64(users), key, in)
		}
		s.Arrival.Concurrency = users
		return newPoint(ctx, s, setting, value, key, in)
	})
}

// withoutRepeats keeps the first of the points that were lowered to one concurrency.
func withoutRepeats(points []*Phase) (kept []*Phase) {
	for _, point := range points {
		if !slices.ContainsFunc(kept, func(other *Phase) bool { return other.Name == point.Name }) {
			kept = append(kept, point)
		}
	}
	return kept
}

// newSearch plans a search as its first step, with the bounds of its worst case.
func newSearch(ctx context.Context, s spec.Phase, key draw.Key, in *input) *Phase {
	q := s.Search
	at := func(value float64) *Phase { return newPoint(ctx, s, q.By, value, key, in) }
	p, top, to := at(q.From), at(q.To), q.To
	if _, excess := errors.AsType[excessError](top.err); excess && p.err == nil && q.By == spec.Concurrency {
		to = q.From + float64(sort.Search(int(q.To-q.From), func(i int) bool { return at(q.From+float64(i+1)).err != nil }))
		top = at(to)
	}
	if p.err != nil || top.err != nil {
		return &Phase{Phase: record.Phase{Name: s.Name}, err: cmp.Or(p.err, top.err)}
	}
	p.design.search = &s
	p.Name, p.Summary = s.Name, p.design.summary()
	p.Estimate = Estimate{}
	p.Search = &Search{Setting: q.By, From: q.From, To: to, Precision: q.Precision, MaxSteps: q.MaxSteps}
	if d := top.design; !d.endless() {
		p.most = cost{requests: top.most}.times(int64(q.MaxSteps)).requests
		p.Estimate.limit(d.bound(true).times(int64(q.MaxSteps)))
	}
	return p
}

// Step returns the step of a search that tries one value, named NAME/rate=12.5. A concurrency is
// rounded. If the step cannot be planned, [Binder.Workload] says why.
func (p *Phase) Step(value float64) *Phase {
	if p.Search == nil {
		return &Phase{Phase: p.Phase, err: errors.New("only a search has steps")}
	}
	if !(value > 0 && value <= p.Search.To) {
		return &Phase{Phase: p.Phase, err: fmt.Errorf("%v is outside the search, which goes up to %v", value, p.Search.To)}
	}
	// No step is larger than the one at To, which Load has planned already.
	return newPoint(context.Background(), *p.design.search, p.Search.Setting, value, p.design.key, p.design.input)
}

// number writes v in full, without an exponent.
func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// pairTwins names, for each phase that expects cache hits, the nearest cold one with the same workload and arrivals.
func (p *Plan) pairTwins() {
	for i, phase := range p.Phases {
		if phase.Cache == record.Cold || phase.Agreement || phase.Search != nil {
			continue
		}
		for j, cold := range p.Phases {
			if cold.Cache != record.Cold || cold.Search != nil || j > i && phase.ColdTwin != "" {
				continue
			}
			a, b := phase.design.normalised(), cold.design.normalised()
			if reflect.DeepEqual(a.Workload, b.Workload) && reflect.DeepEqual(a.Arrival, b.Arrival) {
				phase.ColdTwin = cold.Name
			}
		}
	}
}

// settings writes the scenario without what may be private: secrets, commands, and the folders of files.
func settings(s spec.Scenario) (json.RawMessage, error) {
	base := func(path *string) {
		if *path != "" {
			*path = filepath.Base(*path)
		}
	}
	s.Description, s.Phases = secret.MaskText(s.Description), slices.Clone(s.Phases)
	for i := range s.Phases {
		p := &s.Phases[i]
		base(&p.Workload.Dataset)
		base(&p.Workload.Trace)
		base(&p.Workload.SystemFile)
		p.Workload.System = secret.MaskText(p.Workload.System)
		for _, document := range []*spec.Document{&p.Workload.Tools, &p.Workload.JSONSchema} {
			if !document.Inline() {
				base((*string)(document))
			}
		}
		base(&p.Workload.ImageFiles)
		base(&p.Workload.AudioFiles)
		p.Workload.MediaRoot = ""
		if p.Engine == nil {
			continue
		}
		p.Engine = new(*p.Engine)
		base(&p.Engine.Weights)
		for _, command := range []*string{&p.Engine.Restart, &p.Engine.Stop, &p.Engine.Start} {
			if *command != "" {
				*command = "(not recorded)"
			}
		}
	}
	return json.Marshal(s)
}
