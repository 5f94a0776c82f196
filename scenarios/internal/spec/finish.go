package spec

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
)

// The lengths of a request where a scenario gives none.
const DefaultInputTokens, DefaultOutputTokens = 128, 64

const (
	defaultRequests = 100
	defaultRounds   = 10
	longestPhase    = Duration(720 * time.Hour)
)

// finish turns a settled draft into a phase: it checks the values against one another and fills in
// the defaults.
func (d *draft) finish() (Phase, error) {
	p := d.phase()
	for _, step := range []func(*Phase) error{
		d.finishLengths, d.finishRoutes, d.finishAgents, d.finishOffer, d.finishFile, d.finishMedia, d.finishArrival, d.finishRamp, d.finishSteps,
		d.finishCache, d.finishEngine, d.finishBounds, d.finishSweep, d.finishSearch,
	} {
		if err := step(&p); err != nil {
			return p, err
		}
	}
	if p.Agreement != nil {
		p.Agreement.Repeats = cmp.Or(p.Agreement.Repeats, 2)
	}
	if p.Objectives != nil {
		p.Objectives.Share = cmp.Or(p.Objectives.Share, 0.99)
	}
	return p, nil
}

func (d *draft) finishArrival(p *Phase) error {
	a := &p.Arrival
	if a.Ramp != nil {
		a.Ramp.Of = cmp.Or(a.Ramp.Of, Rate)
	}
	switch {
	case a.Burstiness > 0 || a.Process == record.Gamma:
		a.Process = record.Gamma
		a.Burstiness = cmp.Or(a.Burstiness, 0.5)
	case p.hasRate():
		a.Process = cmp.Or(a.Process, record.Poisson)
	case !p.Scheduled() && !p.varies(Concurrency):
		a.Concurrency = cmp.Or(a.Concurrency, 1)
	}
	if !a.NewConnections() {
		a.Connections = ""
	}
	if c := a.Cancel; c != nil && c.After == 0 && c.AfterTokens == 0 {
		return d.at("arrival.cancel").Errorf("add after_tokens or after", "arrival.cancel does not say when")
	}
	err := d.checkPause(a.ThinkTime, "arrival.think_time")
	if a.ThinkTime != nil && *a.ThinkTime == (Pause{Distribution: Constant}) {
		a.ThinkTime = nil // 0s is how an override turns it off.
	}
	return err
}

func (d *draft) finishRamp(p *Phase) error {
	r, at := p.Arrival.Ramp, d.at("arrival.ramp")
	switch {
	case r == nil:
	case p.Duration == 0:
		return at.Errorf("add duration to the phase", "arrival.ramp has no time to run over")
	case r.From == r.To:
		return at.Errorf("for a steady load, set arrival."+r.Of, "arrival.ramp ends where it starts")
	case r.Of == Concurrency && (r.From < 1 || r.From > r.To || !whole(r.From, r.To)):
		return at.Errorf("write, say, from: 1, to: 32; for a lower concurrency, add a phase",
			"a ramp of concurrency must rise between whole numbers, from 1 or more")
	}
	return nil
}

func whole(a, b float64) bool { return a == math.Trunc(a) && b == math.Trunc(b) }

func (d *draft) finishSteps(p *Phase) error {
	steps := p.Arrival.Steps
	for i, s := range steps {
		at := d.at(itemOf("arrival.steps", i))
		switch {
		case (s.Rate > 0) == (s.Concurrency > 0):
			return at.Errorf("write {rate: 5, duration: 10s} or {concurrency: 4, duration: 10s}", "a step needs either a rate or a concurrency")
		case s.Setting() != steps[0].Setting():
			return at.Errorf("use two phases", "this step sets the %s, but the first sets the %s", s.Setting(), steps[0].Setting())
		case i > 0 && s.Concurrency < steps[i-1].Concurrency:
			return at.Errorf("for a lower concurrency, add a phase", "the concurrency of steps may only rise")
		}
		p.Duration += s.Duration
		if p.Duration > longestPhase {
			return at.Errorf("shorten the steps", "the steps last more than %s", longestPhase)
		}
	}
	return nil
}

func (d *draft) finishCache(p *Phase) error {
	c := &p.Cache
	c.Implied = c.State == ""
	c.State = p.state()
	if c.SharedPrefix > 0 {
		c.Groups = cmp.Or(c.Groups, 1)
	}
	if c.State == record.Evicted && c.WorkingSet == 0 && !p.varies(WorkingSet) {
		return d.at("cache.state").Errorf("add cache.working_set (--working-set): the tokens of other prompts that push the primed ones out",
			"an evicted cache needs a working set")
	}
	return nil
}

func (d *draft) finishEngine(p *Phase) error {
	if p.Cache.State != record.EngineCold {
		return nil
	}
	p.Engine = cmp.Or(p.Engine, &Engine{})
	e := p.Engine
	commands := e.Restart+e.Stop+e.Start != ""
	switch {
	case (e.Stop == "") != (e.Start == ""):
		return d.at("engine").Errorf("give both, or one restart command", "engine.stop and engine.start go together")
	case !commands && d.isFalse("engine.unload"):
		return d.at("engine.unload").Errorf("add restart, or stop and start", "nothing is left to make the engine cold")
	case e.DropPageCache && e.Weights == "":
		return d.at("engine.drop_page_cache").Errorf("add engine.weights, the model's file or folder", "engine.drop_page_cache does not know what to drop")
	}
	e.Unload = !commands
	e.Times = cmp.Or(e.Times, 1)
	e.Weights = d.resolvePath("engine.weights", e.Weights)
	e.CommandsFromFile = slices.ContainsFunc(keys("engine.restart", "engine.stop", "engine.start"), func(key string) bool {
		return d.has(key) && d.at(key).layer.inFile()
	})
	return nil
}

func (d *draft) finishBounds(p *Phase) error {
	if p.Duration == 0 && p.Sessions == 0 && p.Workload.File() == "" {
		p.Requests = cmp.Or(p.Requests, defaultRequests)
	}
	key := "rounds" // the key that sets the number of rounds
	p.Rounds = cmp.Or(p.Rounds, defaultRounds)
	if p.Engine != nil {
		key, p.Rounds = "engine.times", p.Engine.Times
	}
	if p.Requests == 0 || int64(p.Rounds) <= p.Requests {
		return nil
	}
	if d.has(key) && (!d.has("requests") || d.at(key).layer >= d.at("requests").layer) {
		return d.at(key).Errorf("each round needs a request: lower "+key+", or raise requests",
			"%s is %d, but the phase has only %d requests", key, p.Rounds, p.Requests)
	}
	p.Rounds = int(p.Requests)
	if p.Engine != nil {
		p.Engine.Times = p.Rounds
	}
	return nil
}

func (d *draft) finishSweep(p *Phase) error {
	setting, values := p.Sweep.Points()
	if setting == "" {
		p.Sweep = nil // A higher layer removed its one list.
	}
	for i, v := range values {
		if slices.Contains(values[:i], v) {
			return d.at(itemOf("sweep."+setting, i)).Errorf("list each value once", "the sweep has %.10g twice", v)
		}
	}
	return nil
}

func (d *draft) finishSearch(p *Phase) error {
	s, at := p.Search, d.at("search")
	if s == nil {
		return nil
	}
	s.From, s.To = cmp.Or(s.From, 1), cmp.Or(s.To, 1024)
	s.Precision, s.MaxSteps = cmp.Or(s.Precision, 0.1), cmp.Or(s.MaxSteps, 12)
	switch {
	case p.Objectives == nil:
		return at.Errorf("add objectives (--slo), such as {ttft: 500ms}", "a search needs objectives to meet")
	case s.From >= s.To:
		return at.Errorf("lower from, or raise to", "the search runs from %g to %g, which is not upwards", s.From, s.To)
	case s.By == Concurrency && !whole(s.From, s.To):
		return at.Errorf("round from and to", "a search by concurrency runs between whole numbers")
	}
	return nil
}
