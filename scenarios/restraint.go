package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sort"

	"github.com/assay/assay/internal/base/words"
)

// workingSetAllowances is how many allowances a working set may take. It is asked for, but in tokens.
const workingSetAllowances = 64

// An excessError says that a phase would send far more requests than were asked for.
type excessError struct{ error }

// allowance is the most requests that a phase may add unasked. It is 128 for a dozen requests or fewer, and
// grows faster than they do, up to 80 for each.
func (d *design) allowance() int64 {
	asked := d.pass.requests() + d.askedWarmup()
	return max(128, asked*min(asked, 100)*4/5)
}

func (d *design) askedWarmup() int64 { return int64(*cmp.Or(d.Warmup, new(0))) }

// blocks is the number of stretches of load in a plain run, each of which is prepared anew.
func (d *design) blocks() int64 {
	if d.Arrival.Idle > 0 || d.Engine != nil {
		return int64(d.Rounds)
	}
	return 1
}

func (d *design) meanTurns() int64 { return ceilDiv(d.pass.requests(), d.pass.sessions) }

// around returns the requests that a block needs before and after its measured ones. It leaves out those of
// a schedule's lead-in and tail, and the priming of measured prompts, which are no more than the measured ones.
func (d *design) around() (before, after int64) {
	before = d.separateWarmup() + d.primers(d.pass) + d.leadIn(d.pass.sessions, 0)
	if d.tail(d.pass.sessions, 0) > 0 {
		after = int64(d.concurrency()) * d.meanTurns()
	}
	return before, after
}

// checkExcess refuses a phase of a known size whose unmeasured requests would dwarf it.
func (d *design) checkExcess() error {
	if d.endless() {
		return nil
	}
	before, after := d.around()
	before *= d.blocks()
	_, fillers := d.fillers(0)
	asked, allowance := words.Plural(d.pass.requests(), "request"), d.allowance()
	switch {
	case fillers > workingSetAllowances*allowance:
		return excessError{fmt.Errorf("a working set of %d tokens takes %d unmeasured requests, to measure %s\nhint: lower --working-set, or raise --requests",
			d.Cache.WorkingSet, fillers, asked)}
	case before+after-d.askedWarmup() <= allowance:
		return nil
	}
	cause, lower := fmt.Sprintf("a concurrency of %d", d.users()), "--concurrency"
	if d.Cache.Groups > d.users() {
		cause, lower = fmt.Sprintf("priming %d groups", d.Cache.Groups), "cache.groups"
	}
	if d.blocks() > 1 {
		cause, lower = fmt.Sprintf("preparing each of %d rounds", d.blocks()), "--rounds"
	}
	return excessError{fmt.Errorf("%s takes about %d unmeasured requests, to measure %s\nhint: lower %s, or raise --requests; --warmup N asks for unmeasured ones",
		cause, before+after, asked, lower)}
}

// unmeasured is about how many requests each block adds.
func (d *design) unmeasured() int64 {
	before, after := d.around()
	_, fillers := d.fillers(0)
	return before + after + fillers
}

// withinAllowance plans a phase with the users asked for. Where those are too many for its requests, it
// takes as many as it may, and the phase then states that number, which is the one that the server had.
func (p *Plan) withinAllowance(users int, plan func(users int) *Phase) *Phase {
	asked := plan(users)
	if _, excess := errors.AsType[excessError](asked.err); !excess || users < 2 {
		return asked
	}
	if alone := plan(1); alone.err != nil || alone.design.Scheduled() {
		return asked
	}
	most := sort.Search(users, func(fewer int) bool { return plan(fewer+1).err != nil })
	lowered := plan(most)
	p.findOnce("concurrency-lowered", fmt.Sprintf("phase %s: the concurrency is %d, not %d, since more users would take far more requests "+
		"than the %d measured; raise --requests, or ask for unmeasured ones with --warmup", lowered.design.Name, most, users, lowered.design.pass.requests()))
	return lowered
}

// most is the requests of a plain run, less the trial, the sizing and the priming of measured prompts.
func (d *design) most() int64 {
	if d.endless() {
		return 0
	}
	const slowest = math.MaxInt64
	sessions := d.pass.sessions
	perBlock := d.separateWarmup() + d.primers(d.pass) + d.leadIn(sessions, slowest) + d.tail(sessions, slowest)*d.meanTurns()
	return cost{requests: perBlock}.times(d.blocks()).plus(cost{requests: d.pass.requests()}).requests
}

// warnOfTotal speaks up where the points of a sweep or a search, each within its allowance, together pass it.
func (p *Plan) warnOfTotal(name string, points []*Phase) {
	var total cost
	for _, point := range points {
		total = total.plus(cost{requests: point.most})
	}
	d := points[0].design
	if asked := d.pass.requests(); points[0].Series != nil && d.Duration == 0 && total.requests-asked > d.askedWarmup()+d.allowance() {
		p.note(fmt.Sprintf("phase %s: each point measures %s and adds unmeasured ones, so all of them together send up to %s",
			name, words.Plural(asked, "request"), words.Count(total.requests)))
	}
}
