package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"sync/atomic"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/spec"
)

// A Binding is what a plan needs to know of one server.
type Binding struct {
	// Nonce must be random, and new for each run and server. All the prompts' nonces come from it.
	Nonce uint64
	// SharedNonce is for a shard, whose warm pool, shared prefixes and replay take their nonces from it.
	// It must be the same for all the shards of a run, and new for each run.
	SharedNonce uint64
	// Count returns a prompt's length as the server counts it, template included. If it is nil, a
	// word is taken for a token.
	Count func(context.Context, []record.Message) (int, error)
	// CountIsCheap says that Count calls a tokenize route, and generates nothing.
	CountIsCheap bool
	// CountRequest sends a request, and returns its prompt's length by the reply's usage, or 0 if that has none. It is
	// called only for a phase with images, audio, a system prompt, tools or a schema. If it is nil, the length of
	// such a prompt is not known. An OutputTokens of 0 stands for the least that the server takes.
	CountRequest func(context.Context, record.Request) (int, error)
	// CacheMarks has prompts on the Messages route marked where the plan sends them again.
	CacheMarks bool
	// ContextTokens is the most that a prompt and its answer may have together, or 0 if that is unknown.
	ContextTokens int
	// API is the route in use. Only the completions route is sent token ids.
	API record.API
	// Serves reports whether the target has an API. A file's sessions that need another are left out. If it is nil, none is.
	Serves func(record.API) bool
	// Model returns the model that is to answer a row which names one, or with "" none. It is called
	// concurrently, and only for a file with several. If it is nil, rows go to the models that they name.
	Model func(named string) string
}

// ErrCannotSize means that a Binding's Count does not grow with the prompt as a tokenizer's would.
var ErrCannotSize = prose.ErrCannotSize

// A Binder makes a plan's workloads for one server. Call it from one goroutine, and never between
// a block's Prepare and its Measure: what it learns may change the length of later prompts.
type Binder struct {
	binding Binding
	text    *prose.Text
	sizer   *prose.Sizer
	// bound counts the workloads made of each phase, so that a second one has other nonces.
	bound     map[string]int64
	templates *templates
	media     mediaCounts
	offers    map[string]*offer // those that the server has counted
}

// Bind ties the plan to one server.
func (p *Plan) Bind(b Binding) *Binder {
	var count func(context.Context, string) (int, error)
	if b.Count != nil {
		count = func(ctx context.Context, prompt string) (int, error) {
			return b.Count(ctx, sizingPrompt(p.API, prompt))
		}
	}
	text := prose.New(p.seed)
	return &Binder{
		binding: b, text: text, sizer: prose.NewSizer(text, count, b.CountIsCheap), bound: map[string]int64{},
		templates: cmp.Or(p.templates, &templates{}), media: mediaCounts{bySet: map[string]int{}}, offers: map[string]*offer{},
	}
}

// A Workload is a phase that is ready to be sent to one server. Its methods may be called
// concurrently, and the same Block always gives the same sessions.
type Workload struct {
	// Phase has its Requests and Rounds corrected for what was skipped.
	Phase record.Phase
	// Whole is Phase before it was divided among shards.
	Whole record.Phase
	// TemplateTokens is the length of the server's chat template, if sizing has shown it.
	TemplateTokens *int
	// Probes is how often Count was called for this phase.
	Probes int
	// Clipped and Skipped count the measured requests that were too long for the context. Where only
	// time bounds a closed loop, they cover one pass over its prompts.
	Clipped, Skipped int64

	design  *design
	pass    *pass
	fitter  *fitter
	binding Binding
	text    *prose.Text
	sizer   *prose.Sizer
	// nonces differs for each server, and words does not.
	nonces, words draw.Key
	groups        draw.Weights
	shard         shard
	sharedNonces  draw.Key
	// textTokens holds the counted lengths of primed text prompts, by their place in the file.
	textTokens map[int64]int
	// A text of n bytes has about textOverhead + n*textDensity tokens, if the density is not 0.
	textOverhead int
	textDensity  float64
	// turnTemplate is the tokens around an answer and the message after it.
	turnTemplate int
	// mediaTokens has the tokens of each set of media that was counted, and mostPerItem the most for one item.
	hasMedia    bool
	templates   *templates
	mediaTokens map[string]int
	mostPerItem int

	// offer is nil without a system prompt, tools or a schema.
	offer *offer

	samples atomic.Int64
	err     atomic.Pointer[error]
}

// A Block is a run of consecutive rounds that is sent as one unbroken load. A plain run has one, of
// all the phase's rounds. Rounds beyond those are of the same size, and have new prompts.
type Block struct {
	// Index numbers a workload's blocks.
	Index, FirstRound, Rounds int
	// Pace is the time that one request takes alone, or 0 if that is unknown.
	Pace time.Duration
}

// A LoadPart is one unbroken load within a block: a warm-up, priming, or the measured load itself.
type LoadPart struct {
	Load record.Load
	// Joins says when each user of a closed loop starts. If it is nil, all start at once.
	Joins []time.Duration
	// Sessions leaves the ID and Seq of unmeasured sessions at 0. Where only time bounds a closed
	// loop it has no end, and leaves the Round of its measured sessions at the block's first.
	Sessions iter.Seq[record.Session]
	// Requests is the number of measured requests, or nil if Sessions has no end.
	Requests *int64
}

// Stage is the former name of LoadPart.
//
// Deprecated: Use [LoadPart]. In a report, a stage is a part of a request's time.
type Stage = LoadPart

// Workload fits a phase's prompts to the model's context, and sizes the synthetic ones against the
// server. Phases share what earlier probes showed.
func (b *Binder) Workload(ctx context.Context, p *Phase) (*Workload, error) {
	w, err := b.workload(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("phase %s: %w", p.Name, err)
	}
	return w, nil
}

func (b *Binder) workload(ctx context.Context, p *Phase) (*Workload, error) {
	if p.err != nil {
		return nil, p.err
	}
	d := p.design
	if d == nil {
		return nil, errors.New("it does not come from a plan")
	}
	w := &Workload{
		Phase: p.Phase, design: d, pass: d.pass, binding: b.binding, text: b.text, sizer: b.sizer,
		nonces: draw.Key(b.binding.Nonce).Named(p.Name).At(b.bound[p.Name]), words: d.key.Named(p.Name),
	}
	w.sharedNonces = w.nonces
	if p.shard.count > 0 {
		w.sharedNonces = draw.Key(b.binding.SharedNonce).Named(p.Name).At(b.bound[p.Name])
	}
	b.bound[p.Name]++
	for g := range d.Cache.Groups {
		w.groups = w.groups.Add(math.Pow(float64(g+1), -d.Cache.Zipf))
	}
	if err := w.dropUnserved(ctx); err != nil {
		return nil, err
	}
	if err := w.learnMedia(ctx, b); err != nil {
		return nil, err
	}
	if err := w.learnOffer(ctx, b); err != nil {
		return nil, err
	}
	if err := w.fitContext(ctx); err != nil {
		return nil, w.offer.explain(err)
	}
	if err := w.narrow(ctx, p); err != nil {
		return nil, err
	}
	lengths := w.sizedLengths()
	if len(lengths) == 0 && b.binding.CountIsCheap && d.Agreement == nil {
		lengths = []int{spec.DefaultInputTokens} // Nothing needs sizing, but a check of the cache needs the template's length.
	}
	if len(lengths) > 0 {
		before := b.sizer.Probes()
		if err := b.sizer.Fit(ctx, lengths...); err != nil {
			return nil, err
		}
		w.Probes += b.sizer.Probes() - before
	}
	if tokens, known := b.sizer.Template(); known {
		w.TemplateTokens = &tokens
	}
	if err := w.countTurnTemplate(ctx); err != nil {
		return nil, err
	}
	w.countReplayed(ctx)
	return w, w.countPrimed(ctx)
}

func (w *Workload) fitContext(ctx context.Context) error {
	d, limit := w.design, w.binding.ContextTokens
	if limit <= 0 {
		return nil
	}
	if w.offer != nil {
		limit = max(1, limit-w.offer.tokens)
	}
	if tokens, count := d.fillers(limit); count > 0 && tokens >= limit {
		return fmt.Errorf("the working set's prompts of %d tokens do not fit the model's context of %d tokens", tokens, limit)
	}
	if d.pass.total.context <= int64(limit) && w.mostPerItem == 0 {
		return nil
	}
	f := &fitter{context: limit, policy: d.Workload.TooLong, file: d.input, overhead: prose.NonceWords, densities: map[int64]float64{}, media: w.likelyMediaTokens}
	if d.hasText() && w.binding.Count != nil {
		if err := w.countLongRows(ctx, f); err != nil {
			return err
		}
	}
	pass, err := d.survey(ctx, f)
	if err != nil {
		return err
	}
	if d.Engine != nil && !d.endless() && pass.sessions < int64(d.Engine.Times) {
		return errAllSkipped
	}
	described := d.describe(pass)
	w.Phase.Requests, w.Phase.Load = described.Requests, described.Load
	w.pass, w.fitter = pass, f
	w.Clipped, w.Skipped = pass.clipped, pass.skipped
	return nil
}

// sizedLengths returns the ends of the range of synthetic lengths that the phase sends.
func (w *Workload) sizedLengths() []int {
	var lengths []int
	if pass := w.pass; pass.longest > 0 {
		lengths = append(lengths, pass.shortest, pass.longest)
	}
	if tokens, count := w.design.fillers(w.binding.ContextTokens); count > 0 {
		lengths = append(lengths, tokens)
	}
	return lengths
}

func (d *design) hasText() bool { return d.Agreement != nil || d.input != nil && d.input.HasText }

// Err returns the first error that ended one of the workload's iterators early, such as a file that
// changed during the run.
func (w *Workload) Err() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *Workload) fail(err error) {
	w.err.CompareAndSwap(nil, new(fmt.Errorf("phase %s: %w", w.Phase.Name, err)))
}

// Sample returns a cold prompt of the phase's typical shape. Each is new, and none is a planned one.
func (w *Workload) Sample() record.Request {
	return w.single(sessionPlan{row: w.typical(), seed: w.supply("sample").cold(w.samples.Add(1))}, record.Trial).First
}
