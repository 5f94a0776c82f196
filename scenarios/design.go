package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/spec"
)

const (
	defaultDrain = time.Minute
	// uncappedUsers stands in for the concurrency of a schedule that has no cap.
	uncappedUsers = 4
	// endlessShapes is how many synthetic sessions' lengths a closed loop cycles through if only time bounds it.
	endlessShapes = 1 << 14
	// maxDraws limits the sessions of a phase whose lengths or times have to be drawn and added up.
	maxDraws     = 100_000_000
	longestPhase = 10 * 365 * 24 * time.Hour
)

// A design is all that is known of a phase before it meets a server.
type design struct {
	// Phase has no sweep or search, and its defaults that depend on a file are filled in.
	spec.Phase
	// asked is Phase before those defaults.
	asked spec.Phase
	// key comes from the seed alone, so that phases which differ in one setting share all other draws.
	key    draw.Key
	input  *input // nil without a file
	source rowSource
	// uniform says that all of the source's rows are the same single request.
	uniform bool
	// pool is the number of rows that a warm phase cycles through, or 0. skewed says that they are too few to keep the routes' shares.
	pool   int64
	skewed bool
	goal   goal
	pass   *pass
	// lengthAsked says that the phase sets the answers' length, whatever a file says.
	lengthAsked bool
	// narrowed says that an agreement phase had settings that it cannot follow.
	narrowed bool
	// search is the phase as it was written, if this is one of its steps.
	search *spec.Phase
}

func newDesign(ctx context.Context, p spec.Phase, key draw.Key, in *input) (*design, error) {
	d := &design{Phase: p, asked: p, key: key, input: in}
	if d.Duration > 0 && d.Drain == 0 {
		d.Drain = spec.Duration(defaultDrain)
	}
	if d.Agreement != nil {
		d.narrowToAgreement()
	}
	d.lengthAsked = d.Workload.OutputTokens != nil
	if in != nil && !in.HasOutputLengths && !d.lengthAsked && !d.usesRecordedLengths() {
		d.Workload.OutputTokens = spec.Fixed(spec.DefaultOutputTokens)
	}
	err := d.checkInputs()
	if err != nil {
		return nil, err
	}
	if err := d.chooseRows(); err != nil {
		return nil, err
	}
	if err := d.check(); err != nil {
		return nil, err
	}
	if d.pass, err = d.survey(ctx, nil); err != nil {
		return nil, err
	}
	if d.Agreement != nil && d.pass.longest > 0 {
		return nil, fmt.Errorf("%s gives lengths without text, and agreement needs the same text on every server", in.Path)
	}
	if d.pass.lastAt > longestPhase {
		return nil, errors.New("the trace would take over ten years; raise --speedup or check --time-unit")
	}
	if d.Engine != nil && !d.endless() && d.pass.sessions < int64(d.Engine.Times) {
		return nil, fmt.Errorf("%d sessions are too few for %d starts of the engine; raise requests", d.pass.sessions, d.Engine.Times)
	}
	return d, d.checkExcess()
}

// narrowToAgreement removes whatever else could change an answer: batching, the cache's state, and
// text that is sized for one server. A scenario's defaults and overrides reach this phase too, so
// such settings are no error.
func (d *design) narrowToAgreement() {
	was := d.Phase
	w := &d.Workload
	d.Arrival = spec.Arrival{Concurrency: 1, Connections: was.Arrival.Connections, Idle: was.Arrival.Idle}
	d.Cache = spec.Cache{State: record.Warm, Implied: was.Cache.Implied, Reset: was.Cache.Reset}
	d.Engine = nil
	if len(w.Mix) > 0 {
		k := w.Mix[0]
		w.OutputTokens, w.Images, w.ImageSize, w.Audio = k.OutputTokens, k.Images, k.ImageSize, k.Audio
	}
	w.NaturalStop = true
	w.InputTokens, w.Turns, w.Mix = nil, nil, nil
	w.PrefixTokens, w.FirstTokens, w.Compaction, w.Subagents = 0, nil, nil, nil
	sized := was.Workload.InputTokens != nil && *was.Workload.InputTokens != *spec.Fixed(spec.DefaultInputTokens)
	d.narrowed = sized || len(was.Workload.Mix) > 0 || was.Workload.Conversations() || was.Workload.Agents() ||
		!reflect.DeepEqual(was.Arrival, d.Arrival) || was.Cache != d.Cache
}

// chooseRows sets the source of the rows, and the goal at which a pass ends.
func (d *design) chooseRows() error {
	w := d.Workload
	var distinct int64 // the rows before the source repeats
	switch {
	case d.traced():
		d.source = d.withScale(d.input.source.replayed(w, d.Duration.D())).withOutputLengths(w.OutputTokens, d.Agreement == nil, d.key)
		d.source = d.withInputs(d.withMedia(d.withRoutes(d.source)))
		d.goal = goal{requests: d.Requests, rows: d.Sessions}
		return nil
	case d.input != nil:
		distinct = d.input.Rows
		paced := d.input.source.changed(func(r row) row { return r.paced(w) })
		d.source = d.withScale(paced).cycle(distinct).withOutputLengths(w.OutputTokens, d.Agreement == nil, d.key)
	case d.Agreement != nil:
		distinct = int64(len(questions))
		d.source = inMemory(questionRows()).cycle(distinct).withOutputLengths(w.OutputTokens, d.Agreement == nil, d.key)
	case w.Agents():
		distinct = agentShapes
		d.source = d.withScale(syntheticAgents(w, d.key))
	default:
		distinct = endlessShapes
		d.source = d.withScale(synthetic(w.Kinds(), d.key))
		d.uniform = !d.varied() && !w.Conversations()
	}
	d.source, distinct = d.withInputs(d.withMedia(d.withRoutes(d.source))), ceilDiv(distinct, d.rowsPerRequest())
	if d.Agreement != nil {
		d.source = d.source.repeat(int64(d.Agreement.Repeats))
		distinct *= int64(d.Agreement.Repeats)
	}
	switch {
	case d.Requests > 0:
		d.goal.requests = d.Requests
	case d.Sessions > 0:
		d.goal.rows = d.Sessions
	case d.Duration > 0 && d.Scheduled():
		d.goal.sessions = d.schedule(0).Count()
		d.source = d.source.cycle(d.goal.sessions) // Rows that fit take the places of those that are skipped.
	default:
		d.goal.rows = distinct
	}
	if d.Cache.State == record.Warm && d.Cache.SharedPrefix == 0 && d.Agreement == nil {
		return d.choosePool(distinct)
	}
	return nil
}

// check refuses what only the file's content, or the phase's size, shows to be wrong.
func (d *design) check() error {
	most := d.goal.count()
	switch in := d.input; {
	case d.traced() && !in.Timed:
		return fmt.Errorf("%s has no arrival times, so it is no trace; give it as --dataset", in.Path)
	case d.Agreement != nil && d.traced():
		return fmt.Errorf("agreement sends one request at a time, not a trace; give %s as --dataset", in.Path)
	case d.Agreement != nil && d.Workload.TooLong == spec.Clip:
		return errors.New("agreement needs the same text on every server, and clipping depends on the server; use --too-long skip")
	case d.Cache.State == record.Evicted && d.endless():
		return errors.New("an evicted phase primes all its prompts first, so it needs their number; give requests in place of duration")
	case most > maxDraws && !d.traced() && (!d.uniform || d.Scheduled()):
		return fmt.Errorf("%d requests are more than the %d that one phase can draw; split the phase", most, maxDraws)
	case d.Duration == 0 && d.meanRate() > 0 && float64(most)/d.meanRate() > longestPhase.Seconds():
		return errors.New("the phase would take over ten years; raise the rate or send fewer requests")
	}
	return nil
}

// prefixTokens is the length of the text that starts every whole prompt of a synthetic workload.
func (d *design) prefixTokens() int {
	return int(math.Round(float64(d.Workload.PrefixTokens) * cmp.Or(d.Workload.Scale, 1)))
}

func (d *design) traced() bool { return d.Workload.Timed() }

// endless reports whether the server's speed decides how many sessions there are.
func (d *design) endless() bool { return d.Duration > 0 && !d.Scheduled() }

// varied reports whether the prompts differ in length.
func (d *design) varied() bool {
	kinds := d.Workload.Kinds()
	return len(kinds) != 1 || len(d.Workload.Models) > 1 || d.Workload.FirstTokens != nil || kinds[0].InputTokens != nil && kinds[0].InputTokens.Varies() ||
		kinds[0].OutputTokens != nil && kinds[0].OutputTokens.Varies() || d.Workload.ImageFiles+d.Workload.AudioFiles != ""
}

// varying reports whether the load changes over time.
func (d *design) varying() bool {
	return d.traced() || d.Arrival.Burst != nil || d.Arrival.Ramp != nil || len(d.Arrival.Steps) > 0
}

// steady reports whether the phase is to be measured in the middle of an unbroken, even load.
func (d *design) steady() bool {
	return !d.varying() && d.Arrival.Idle == 0 && d.Agreement == nil &&
		d.Cache.State != record.Evicted && d.Cache.State != record.EngineCold
}
