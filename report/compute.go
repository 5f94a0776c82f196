package report

import (
	"cmp"
	"fmt"
	"math/big"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
)

// maxRounds bounds the rounds of a run, over all its phases, and with them a reader's memory.
const maxRounds = 50_000

type options struct {
	method string
	// windows guesses a phase's steady windows. A right guess saves reading the records twice.
	windows func(*PhaseLog) []window
	stopped string
	// fingerprints puts a digest in place of each histogram, which is enough to check one.
	fingerprints bool
}

// A runTally gathers every record of a run.
type runTally struct {
	dir    string
	method method
	run    Run
	phases []*phaseTally
	byName map[string]*phaseTally
	spans  spans
	rounds int
	// seen has a bit for each measured seq, in pages of 512.
	seen     map[int64]*[8]uint64
	evidence runEvidence
	spent    Spent
	// torn is set where the last line of a log was cut short.
	torn bool
	// notes holds the findings that are made along with a figure.
	notes notes
}

// compute makes a report from the files in dir.
func compute(dir string, o options) (*Report, error) {
	m, err := methods.Named(filepath.Join(dir, reportFile), o.method)
	if err != nil {
		return nil, err
	}
	run, err := readRun(dir)
	if err != nil {
		return nil, err
	}
	plans, torn, err := readPhases(dir)
	if err != nil {
		return nil, err
	}
	// A pass learns the true windows, and must be repeated unless it was given them. The next pass
	// finds others again only if the run is still going.
	for range 3 {
		t := newRunTally(m, run, plans, o.windows)
		t.dir = dir
		if t.torn, err = scanRecords(dir, t.add); err != nil {
			return nil, err
		}
		t.torn = t.torn || torn
		if t.guessedRight() {
			return t.result(o)
		}
		o.windows = t.spans.windows
	}
	return nil, fmt.Errorf("%s keeps changing: wait for the run to end", dir)
}

func newRunTally(m method, run Run, plans []PhaseLog, windows func(*PhaseLog) []window) *runTally {
	t := &runTally{method: m, run: run, byName: map[string]*phaseTally{}, spans: spans{}, seen: map[int64]*[8]uint64{}}
	for i := range plans {
		p := newPhaseTally(&plans[i], run.Engine, windows(&plans[i]))
		p.cache.api = run.Target.API
		for _, start := range m.statistics {
			p.further = append(p.further, start(&t.run, p.plan))
		}
		t.phases = append(t.phases, p)
		t.byName[p.plan.Name] = p
	}
	return t
}

func (t *runTally) guessedRight() bool {
	return !slices.ContainsFunc(t.phases, func(p *phaseTally) bool { return !slices.Equal(p.timeline.windows, t.spans.windows(p.plan)) })
}

func (t *runTally) add(r *record.Record) error {
	t.evidence.add(r)
	t.spend(r)
	if r.Phase == "" && !r.Measured {
		return nil
	}
	p := t.byName[r.Phase]
	if p == nil {
		return fmt.Errorf("phase %.64q is not in %s", r.Phase, phasesFile)
	}
	if r.Measured && t.repeated(r.Seq) {
		return fmt.Errorf("seq %d was measured twice", r.Seq)
	}
	t.spans.add(r)
	before := len(p.rounds)
	if err := p.add(r); err != nil {
		return err
	}
	t.rounds += len(p.rounds) - before
	if s := t.spans[r.Phase]; t.rounds > maxRounds || s != nil && len(s.lastFilling) > maxRounds {
		return fmt.Errorf("a run has at most %d rounds", maxRounds)
	}
	return nil
}

func (t *runTally) repeated(seq int64) bool {
	page := t.seen[seq/512]
	if page == nil {
		page = new([8]uint64)
		t.seen[seq/512] = page
	}
	word, bit := &page[seq%512/64], uint64(1)<<(seq%64)
	was := *word&bit != 0
	*word |= bit
	return was
}

func (t *runTally) spend(r *record.Record) {
	if r.Unwritten {
		return
	}
	t.spent.Requests++
	if r.OutputTokens != nil {
		t.spent.OutputTokens += int64(cmp.Or(r.BilledOutput, *r.OutputTokens))
	}
	if r.InputTokens == nil {
		refused := r.Status == record.RateLimited || r.Status == record.Unavailable || r.Status == record.HTTPError
		t.spent.Uncounted += one(!refused)
		return
	}
	t.spent.InputTokens += int64(*r.InputTokens)
	cached := 0
	if r.CachedTokens != nil && t.run.Engine.CacheCounts != CountsFalse {
		cached = min(*r.CachedTokens, *r.InputTokens)
	}
	t.spent.CachedTokens += int64(cached)
	if r.CacheWriteTokens != nil {
		t.spent.CacheWriteTokens += int64(min(*r.CacheWriteTokens, *r.InputTokens-cached))
	}
}

func cost(s Spent, p *Price) *float64 {
	if p == nil {
		return nil
	}
	sum := new(big.Rat)
	add := func(tokens int64, price float64) {
		part := big.NewRat(tokens, million)
		sum.Add(sum, part.Mul(part, new(big.Rat).SetFloat64(price))) // JSON holds only finite numbers
	}
	add(s.InputTokens-s.CachedTokens-s.CacheWriteTokens, p.Input)
	add(s.CacheWriteTokens, cmp.Or(p.CacheWrite, p.Input))
	add(s.CachedTokens, p.CachedInput)
	add(s.OutputTokens, p.Output)
	return exact.Float(sum)
}

func (t *runTally) result(o options) (*Report, error) {
	rep := &Report{Schema: reportSchema, Method: o.method, Status: Complete, Stopped: o.stopped, Run: t.run, Phases: []Phase{}, Spent: t.spent}
	rep.Spent.Cost = cost(t.spent, t.run.Price)
	if p := t.run.Price; p != nil && p.CacheWrite == 0 && t.spent.CacheWriteTokens > 0 {
		t.notes.add("cache-write-unpriced", "The server wrote %s to its cache, priced as other input. If writing costs more, add cache_write to --price.",
			words.Plural(t.spent.CacheWriteTokens, "token"))
	}
	for _, p := range t.phases {
		p.close()
	}
	b := t.evidence.belief(t.run.Engine)
	z := &summarizer{fingerprints: o.fingerprints, belief: b}
	for _, p := range t.phases {
		if p.skipped() {
			continue
		}
		phase := p.result(b, z)
		phase.Cache = t.cacheCase(p).result()
		for _, s := range p.further {
			s.fill(&phase, z)
		}
		rep.Phases = append(rep.Phases, phase)
		if phase.Timing.Invalid {
			rep.Status = Invalid
		}
		if p.interrupted() {
			rep.Stopped = cmp.Or(rep.Stopped, fmt.Sprintf("phase %q did not reach the end of its plan", phase.Name))
		}
	}
	if t.brokenShards() {
		rep.Status = Invalid
	}
	if t.torn {
		rep.Stopped = cmp.Or(rep.Stopped, "the last line written was cut short")
	}
	if rep.Stopped != "" {
		rep.Status = Partial
	}
	if err := t.addStages(rep, z); err != nil {
		return nil, err
	}
	rep.Capacities = t.capacities(rep.Phases)
	if t.method.economics {
		t.addEconomics(rep)
	}
	rep.Findings = append(t.findings(rep), t.notes.all...)
	return rep, z.err
}

// skipped reports whether the phase was left out. One with measured requests never counts as
// skipped, or marking it so would hide them.
func (t *phaseTally) skipped() bool { return t.plan.Skipped != "" && t.counts.Sent == 0 }

// series returns the phases of each series that keep accepts, by rising value.
func series(phases []Phase, keep func(*Phase) bool) [][]*Phase {
	var all [][]*Phase
	place := map[string]int{}
	for i := range phases {
		p := &phases[i]
		if p.Plan.Series == nil || !keep(p) {
			continue
		}
		name := p.Plan.Series.Name
		if _, ok := place[name]; !ok {
			place[name] = len(all)
			all = append(all, nil)
		}
		all[place[name]] = append(all[place[name]], p)
	}
	for _, steps := range all {
		slices.SortStableFunc(steps, func(a, b *Phase) int { return cmp.Compare(a.Plan.Series.Value, b.Plan.Series.Value) })
	}
	return all
}

func (t *runTally) capacities(phases []Phase) []Capacity {
	var all []Capacity
	for _, steps := range series(phases, func(p *Phase) bool { return p.Plan.Series.Search && p.Goodput != nil }) {
		c := Capacity{Name: steps[0].Plan.Series.Name, Setting: steps[0].Plan.Series.Setting}
		// A step that was interrupted shows nothing about the server.
		steps = slices.DeleteFunc(steps, func(p *Phase) bool { return t.byName[p.Name].interrupted() })
		if i := slices.IndexFunc(steps, func(p *Phase) bool { return !p.Goodput.Met }); i >= 0 {
			c.Missed = new(steps[i].Plan.Series.Value)
		}
		for _, p := range steps {
			if v := p.Plan.Series.Value; c.Missed == nil || v < *c.Missed {
				c.Met, c.Phase = &v, p.Name
			}
		}
		all = append(all, c)
	}
	return all
}
