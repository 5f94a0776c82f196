package scenarios

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/spec"
)

// summary describes the phase in one line.
func (d *design) summary() string {
	extent := words.Plural(d.pass.requests(), "request")
	if d.Sessions > 0 || d.pass.branches {
		extent += " in " + words.Plural(d.pass.sessions, "session")
	}
	if d.Duration > 0 {
		extent = d.Duration.String()
	}
	if d.search != nil {
		extent += " a step"
	}
	parts := []string{extent, d.workloadSummary(), d.arrivalSummary(), d.cacheSummary()}
	if n := d.rowsPerRequest(); n > 1 {
		parts[1] += fmt.Sprintf(", %d to a request", n)
	}
	if d.scaled() {
		parts[1] += ", scaled by " + number(d.Workload.Scale)
	}
	parts[1] = strings.Join(append(parts[1:2:2], d.mediaSummary()...), ", ")
	return strings.Join(parts, "; ")
}

func (d *design) workloadSummary() string {
	w := d.Workload
	switch {
	case d.input != nil:
		return fmt.Sprintf("%s (%s)", filepath.Base(d.input.Path), d.input.Format)
	case d.Agreement != nil:
		return "built-in questions"
	case w.Agents():
		total := d.pass.total
		return fmt.Sprintf("a mean of %s tokens in and %s out, in contexts of up to %s", words.Count(total.asked.input/total.asked.requests),
			words.Count(total.asked.output/total.asked.requests), words.Count(total.context))
	case len(w.Mix) > 0:
		return "a mix of " + strings.Join(words.Each(w.Mix, func(k spec.Kind) string { return k.Name }), ", ")
	}
	if w.Speech {
		return "transcripts"
	}
	if d.Workload.InputsAPI != "" {
		return fmt.Sprintf("%s of %s tokens in each", words.Plural(w.Batch, "input"), lengthSummary(w.InputTokens))
	}
	s := fmt.Sprintf("%s tokens in, %s out", lengthSummary(w.InputTokens), lengthSummary(w.OutputTokens))
	if w.Conversations() {
		s += ", " + lengthSummary(w.Turns) + " turns"
	}
	return s
}

func lengthSummary(l *spec.Length) string {
	least, greatest := l.Bounds()
	if least == greatest {
		return fmt.Sprint(least)
	}
	return fmt.Sprintf("%d to %d", least, greatest)
}

func (d *design) arrivalSummary() string {
	a := d.Arrival
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	switch {
	case d.search != nil:
		q := d.search.Search
		return fmt.Sprintf("a search by %s from %s to %s, in at most %d steps", q.By, number(q.From), number(q.To), q.MaxSteps)
	case d.traced():
		add("replayed at %sx speed", number(d.Workload.Speedup))
	case a.Ramp != nil:
		add("%s ramps from %s to %s", a.Ramp.Of, number(a.Ramp.From), number(a.Ramp.To))
	case len(a.Steps) > 0:
		values := words.Each(a.Steps, func(s spec.Step) string { return number(s.Rate + float64(s.Concurrency)) })
		add("%s steps through %s", a.Steps[0].Setting(), strings.Join(values, ", "))
	case a.Rate > 0:
		add("%s arrivals at %s/s", a.Process, number(a.Rate))
	case !d.Scheduled():
		add("concurrency %d", d.concurrency())
	}
	if w := d.Workload; w.AtOwnLoad && w.Speedup != 1 {
		add("pauses at %sx speed", number(w.Speedup))
	}
	if idle := d.Workload.MaxIdle; idle > 0 {
		add("idle for at most %s", idle)
	}
	if a.Burst != nil {
		add("bursts of %d every %s", a.Burst.Size, a.Burst.Every)
	}
	if d.Scheduled() && a.Concurrency > 0 {
		add("at most %d at once", a.Concurrency)
	}
	if think := d.meanThink(); think > 0 {
		add("%s of think time", think)
	}
	if a.Cancel != nil {
		add("%.3g%% cancelled", 100*a.Cancel.Share)
	}
	if a.Idle > 0 {
		add("%s idle before each round", a.Idle)
	}
	if a.NewConnections() {
		add("new connections")
	}
	return strings.Join(parts, ", ")
}

func (d *design) cacheSummary() string {
	switch c := d.Cache; {
	case d.Agreement != nil:
		return "answers kept, " + words.Plural(int64(d.Agreement.Repeats), "repeat")
	case d.Engine != nil:
		return "engine-cold, " + words.Plural(int64(d.Engine.Times), "start")
	case c.SharedPrefix > 0:
		return fmt.Sprintf("%s, %.3g%% shared in %s", c.State, 100*c.SharedPrefix, words.Plural(int64(c.Groups), "group"))
	case c.State == record.Evicted:
		return fmt.Sprintf("evicted by %d tokens", c.WorkingSet)
	case d.pool > 0 && d.search == nil:
		return "warm, a pool of " + words.Plural(int64(len(d.pass.pool)), "prompt")
	}
	return string(d.Cache.State)
}

const (
	// A gate needs this many rounds of this many requests.
	gateRounds, gateRoundRequests = 10, 5
	// cacheBlock is the largest block in which common self-hosted engines cache a prefix.
	cacheBlock = 128
)

// warn adds the warnings for the points of one phase. One that holds for all of them is given once.
func (p *Plan) warn(points []*Phase) {
	each := make([][]string, len(points))
	for i, point := range points {
		each[i] = point.design.warnings()
	}
	for i, point := range points {
		for _, warning := range each[i] {
			name := point.design.Name
			if slices.ContainsFunc(each, func(others []string) bool { return !slices.Contains(others, warning) }) {
				name = point.Name
			}
			p.note("phase " + name + ": " + warning)
		}
	}
}

func (p *Plan) note(warning string) {
	if !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

func (d *design) warnings() []string {
	var list []string
	add := func(format string, args ...any) { list = append(list, fmt.Sprintf(format, args...)) }
	pass := d.pass
	rounds := d.describe(pass).Load.Rounds
	if users := int64(d.concurrency()); !d.Scheduled() && !d.endless() && pass.sessions < users {
		add("%s cannot fill a concurrency of %d; send at least %d", words.Plural(pass.sessions, "measured session"), users, users)
	}
	if d.Engine == nil && d.Agreement == nil && d.search == nil {
		if rounds < gateRounds || !d.endless() && pass.requests() < gateRounds*gateRoundRequests {
			add("too short to support a gate on small changes, which needs %d rounds of at least %d requests", gateRounds, gateRoundRequests)
		}
	}
	if share := d.Cache.SharedPrefix; share > 0 {
		if tokens := int(math.Round(share * float64(pass.typical().Turns[0].InputTokens))); tokens < cacheBlock {
			add("a shared prefix of %d tokens may never hit on an engine that caches in blocks of up to %d", tokens, cacheBlock)
		}
	} else if (d.pool > 0 || d.primesEveryPrompt()) && pass.longest > 0 && pass.longestFirstTurn < cacheBlock && !d.hasMedia() {
		add("prompts of %d tokens may never hit on an engine that caches in blocks of up to %d", pass.longestFirstTurn, cacheBlock)
	}
	if d.skewed {
		add("a pool of %s cannot give each route and model its share; raise cache.pool, or give cache.shared_prefix", words.Plural(d.pool, "prompt"))
	}
	if d.traced() && pass.requests() < d.Requests {
		add("the trace has only %d of the %d requests asked for", pass.requests(), d.Requests)
	}
	if d.traced() && pass.sessions < d.Sessions {
		add("the trace has only %d of the %d sessions asked for", pass.sessions, d.Sessions)
	}
	if _, fillers := d.fillers(0); fillers > d.allowance() {
		add("the working set takes %d unmeasured requests", fillers)
	}
	if d.narrowed {
		add("agreement sends its prompts as they are, primed and one at a time, so other settings of load, cache and input length do not apply")
	}
	return list
}
