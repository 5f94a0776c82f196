package scenarios

import (
	"cmp"
	"fmt"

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

// checkExcess refuses a phase of a known size whose unmeasured requests would dwarf it. To lower the
// load instead would give figures under a concurrency that the server never had.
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
