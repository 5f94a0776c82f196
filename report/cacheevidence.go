package report

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/hist"
	"github.com/assay/assay/report/internal/line"
)

const (
	// defaultTemplate stands for the chat template's length where that was not measured.
	defaultTemplate = 64
	// sharedNonce allows for the leading tokens that two nonces share by chance.
	sharedNonce = 8
	// An unknown block size is taken for a power of two, up to 128: one of blockGuesses.
	blockGuesses = 8
)

// usage is what a record says of its prompt and the cache.
type usage struct {
	// input falls back on the length that was asked for.
	input, cached, reusable int64
	// The server stated a cached count, or gave a usage that omitted it.
	stated, omitted bool
	// laterTurn marks a prompt that holds an earlier answer, which the server cached as it wrote it.
	laterTurn bool
}

func usageOf(r *record.Record) usage {
	u := usage{input: int64(r.AskedInput), reusable: int64(r.ReusableTokens), stated: r.CachedTokens != nil, laterTurn: r.Turn > 0}
	if r.InputTokens != nil {
		u.input = int64(*r.InputTokens)
		u.omitted = !u.stated
	}
	if u.stated {
		u.cached = int64(*r.CachedTokens)
	}
	return u
}

// A belief says which of a server's counts of cached tokens can be trusted.
type belief struct {
	// Whether a count of 0 means a miss, and whether a usage without the count does.
	stated, omitted bool
	// guess is the base 2 logarithm of the block size that the counts suggest.
	guess int
}

func (b belief) covers(u usage) bool { return u.stated && b.stated || u.omitted && b.omitted }

// runEvidence gathers what any request of a run shows about the server's counts.
type runEvidence struct {
	countBits  uint64 // every cached count, ORed together
	statedZero bool
	controls   controls // of no phase
}

func (e *runEvidence) add(r *record.Record) {
	if r.Status != record.OK {
		return
	}
	u := usageOf(r)
	e.countBits |= uint64(u.cached)
	e.statedZero = e.statedZero || u.stated && u.cached == 0
	if r.Purpose == record.Control && r.Phase == "" {
		e.controls.add(r, u)
	}
}

func (e *runEvidence) belief(engine Engine) belief {
	if engine.CacheCounts == CountsFalse {
		return belief{guess: blockGuesses - 1}
	}
	moved := e.countBits != 0
	return belief{
		stated:  moved || engine.CacheCounts == CountsTrue,
		omitted: moved && !e.statedZero,
		guess:   min(bits.TrailingZeros64(e.countBits), blockGuesses-1),
	}
}

// controls holds the TTFT of control requests whose prompt was new, and of those sent again.
type controls struct {
	fresh, again hist.H
	freshInput   int64
}

func (c *controls) add(r *record.Record, u usage) {
	switch ttft, ok := line.TTFT(r); {
	case ok && u.reusable > 0:
		c.again.Add(ttft, 1)
	case ok:
		c.fresh.Add(ttft, 1)
		c.freshInput += u.input
	}
}

// A hitRule says what one request may, and should, find in the cache.
type hitRule struct {
	template      int64
	templateKnown bool
	block         int64 // 0 if unknown
}

func ruleFor(plan *PhaseLog, engine Engine) hitRule {
	template := *cmp.Or(plan.TemplateTokens, new(defaultTemplate))
	return hitRule{template: int64(template), templateKnown: plan.TemplateTokens != nil, block: int64(max(engine.CacheBlockTokens, 0))}
}

func (h hitRule) blockSize(guess int) int64 { return cmp.Or(h.block, 1<<guess) }

// allowed is the most that a request may find cached if nothing but the plan has sent its prompt.
func (h hitRule) allowed(u usage) int64 {
	most := u.reusable + u.reusable/20 + h.template + sharedNonce
	if u.reusable == 0 && u.input > 2 {
		most = min(most, u.input-2) // however short it is, a new prompt is never there whole
	}
	if u.laterTurn && u.reusable > 0 {
		most = max(most, u.input-2) // the record does not say where the answer ends
	}
	return most
}

// expected returns the tokens that a working cache would serve, and the part of them that even a
// cold prompt could find. Engines cache whole blocks, and compute the last token afresh.
func (h hitRule) expected(u usage, block int64) (all, free int64) {
	all = u.reusable
	if u.input > 0 {
		all = min(all, u.input-1)
	}
	all -= all % block
	if h.templateKnown {
		return all, min(h.template, all)
	}
	return all, min(h.template, all/2)
}

// reuse counts the tokens that should have hit, beyond those that any prompt finds, and those that did.
type reuse struct {
	// free is the part that any prompt finds, such as the chat template.
	want, got, free int64
	// Of the requests that should have hit, whole found at least 90% and none at most 10%.
	requests, whole, none int64
}

// hits sums the evidence of some requests. The block size may be known only at the end of the run,
// so reuse is kept for each guess.
type hits struct {
	requests, input, reusable, cached int64
	allowed, beyond                   int64 // tokens that may hit, and requests that found more
	repeated                          int64 // tokens that should hit beyond the template, if blocks were of one token
	reuse                             [blockGuesses]reuse
}

func (h *hits) add(u usage, rule hitRule) {
	h.requests++
	h.input += u.input
	h.reusable += min(u.reusable, cmp.Or(u.input, u.reusable))
	h.cached += u.cached
	h.allowed += rule.allowed(u)
	h.beyond += one(u.cached > rule.allowed(u))
	all, free := rule.expected(u, 1)
	h.repeated += all - free
	for guess := range h.reuse {
		all, free := rule.expected(u, rule.blockSize(guess))
		want, got := all-free, max(min(u.cached, all)-free, 0)
		h.reuse[guess].merge(reuse{want, got, free, one(want > 0), one(want > 0 && got*10 >= want*9), one(want > 0 && got*10 <= want)})
	}
}

func (r *reuse) merge(o reuse) {
	*r = reuse{r.want + o.want, r.got + o.got, r.free + o.free, r.requests + o.requests, r.whole + o.whole, r.none + o.none}
}

func (h *hits) merge(o *hits) {
	h.requests += o.requests
	h.input += o.input
	h.reusable += o.reusable
	h.cached += o.cached
	h.allowed += o.allowed
	h.beyond += o.beyond
	h.repeated += o.repeated
	for i := range h.reuse {
		h.reuse[i].merge(o.reuse[i])
	}
}

// countedHits keeps requests apart by what the server said, until it is known what can be believed.
type countedHits struct{ stated, omitted, silent hits }

func (c *countedHits) add(u usage, rule hitRule) {
	switch {
	case u.stated:
		c.stated.add(u, rule)
	case u.omitted:
		c.omitted.add(u, rule)
	default:
		c.silent.add(u, rule)
	}
}

func (c *countedHits) all() hits {
	all := c.stated
	all.merge(&c.omitted)
	all.merge(&c.silent)
	return all
}

// believed returns the requests whose counts can be believed, and whether they are at least half.
func (c *countedHits) believed(b belief) (h hits, enough bool) {
	if b.stated {
		h.merge(&c.stated)
	}
	if b.omitted {
		h.merge(&c.omitted)
	}
	return h, h.requests > 0 && h.requests*2 >= c.all().requests
}

// A cacheTally gathers a phase's evidence about the cache.
type cacheTally struct {
	rule hitRule
	// api is the run's own. What is known of its counts and its template says nothing of another route's.
	api      record.API
	measured countedHits
	// load covers what the server's own counters cover: lead-in and tail too.
	load hits
	// primed holds the control requests that should have hit.
	primed   countedHits
	controls controls
}

func (c *cacheTally) add(r *record.Record) {
	u := usageOf(r)
	ok := r.Status == record.OK
	if inLoad(r) && (ok || len(r.ChunksUS) > 0) {
		c.load.add(u, c.rule)
	}
	if slices.ContainsFunc(r.Tags, func(tag string) bool {
		return strings.HasPrefix(tag, record.RouteTag("")) && tag != record.RouteTag(c.api)
	}) {
		return
	}
	if ok && r.Measured {
		c.measured.add(u, c.rule)
	}
	if ok && r.Purpose == record.Control {
		c.controls.add(r, u)
		if u.reusable > 0 {
			c.primed.add(u, c.rule)
		}
	}
}
