package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// This file makes the requests that embed or rank several texts, and generate nothing.

// usualQuery follows a nonce where a row has no query of its own.
const usualQuery = "Which of these tells how the work was done?"

// mostBatchTokens bounds the synthetic text of one request, as input_tokens does that of one prompt.
const mostBatchTokens = 10_000_000

func ofInputs(t workfile.Turn) *protocol.Protocol { return protocol.OfInputs(record.API(t.API)) }

// ownBatches reports whether the phase's file has requests with their inputs, and not prompts.
func (d *design) ownBatches() bool {
	return d.input != nil && (d.input.Mixed || protocol.OfInputs(record.API(d.input.API)) != nil)
}

// rowsPerRequest is more than 1 where a dataset's prompts are put together in batches.
func (d *design) rowsPerRequest() int64 {
	texts := d.input == nil && d.Agreement != nil || d.input != nil && d.input.HasText && d.Workload.Trace == ""
	if d.Workload.InputsAPI == "" || !texts || d.ownBatches() {
		return 1
	}
	return int64(cmp.Or(d.Workload.Batch, protocol.OfInputs(d.Workload.InputsAPI).Batch))
}

func (d *design) checkInputs() error {
	if d.Workload.Batch > 0 && d.ownBatches() {
		return fmt.Errorf("the requests of %s bring their own batches; leave out --batch", d.input.Path)
	}
	for _, kind := range d.Workload.Kinds() {
		if kind.InputTokens == nil {
			continue
		}
		if _, longest := kind.InputTokens.Bounds(); longest*d.Workload.Batch > mostBatchTokens {
			return fmt.Errorf("%d inputs of %d tokens are over the limit of %d tokens in a request; lower --batch", d.Workload.Batch, longest, mostBatchTokens)
		}
	}
	return nil
}

// withInputs makes a request with inputs, and no answer, of each turn that is for embeddings or rerank.
func (d *design) withInputs(src rowSource) rowSource {
	if n := d.rowsPerRequest(); n > 1 {
		src = src.batched(n)
	}
	return src.changed(func(r row) row {
		if d.Workload.InputsAPI != "" && (r.Turns[0].API == "" || !d.mixed() && ofInputs(r.Turns[0]) == nil) {
			r.Turns = []workfile.Turn{r.Turns[0]} // With no answers there is no conversation.
			r.Turns[0].API = string(d.Workload.InputsAPI)
		} else if slices.ContainsFunc(r.Turns, func(t workfile.Turn) bool { return ofInputs(t) != nil }) {
			r.Turns = slices.Clone(r.Turns)
		}
		for i := range r.Turns {
			if speaks := ofInputs(r.Turns[i]); speaks != nil {
				d.makeInputs(&r.Turns[i], speaks)
			}
		}
		return r
	})
}

func (d *design) makeInputs(t *workfile.Turn, speaks *protocol.Protocol) {
	t.OutputTokens, t.CapOnly, t.Tokens, t.Expected = 0, false, nil, ""
	switch {
	case t.Messages != nil && t.Messages[len(t.Messages)-1].Role != record.InputRole:
		t.Messages, t.Extra = []workfile.Message{asInput(*t)}, nil
	case t.Messages == nil && d.Workload.Trace != "":
		t.Batch = max(t.Batch, 1)
	case t.Messages == nil:
		t.Batch = cmp.Or(t.Batch, d.Workload.Batch, speaks.Batch)
	}
	if d.Workload.Vectors != "" && !speaks.Ranks {
		others := without(append(t.Extra[:len(t.Extra):len(t.Extra)], "{}"...), "encoding_format")[1:]
		t.Extra = fmt.Appendf(nil, `{"encoding_format":%q%s%s`, d.Workload.Vectors, strings.Repeat(",", min(len(others)-1, 1)), others)
	}
}

func asInput(t workfile.Turn) workfile.Message {
	return workfile.Message{Role: record.InputRole, Content: record.Flatten(withPrefix("", t.Messages))}
}

var errNoText = errors.New("some rows have only a length, and cannot be put into a batch with texts")

// batched puts the first prompts of each n rows into one request.
func (src rowSource) batched(n int64) rowSource {
	return func(from int64, visit func(row) bool) error {
		var batch row
		var lacking error
		err := src(from*n, func(r row) bool {
			if r.Turns[0].Messages == nil {
				lacking = errNoText
				return false
			}
			if batch.Turns == nil {
				batch = row{Row: workfile.Row{Line: r.Line, Turns: []workfile.Turn{{Model: r.Turns[0].Model}}}, place: r.place}
			}
			t := &batch.Turns[0]
			if t.Messages = append(t.Messages, asInput(r.Turns[0])); int64(len(t.Messages)) < n {
				return true
			}
			full := batch
			batch = row{}
			return visit(full)
		})
		return cmp.Or(err, lacking)
	}
}

// fillInputs writes a request's texts. Each input to embed has a nonce of its own, since a gateway may cache
// them one by one. A reranker reads the query before each, so there the query has it.
func (w *Workload) fillInputs(req *record.Request, t workfile.Turn, seed promptSeed) {
	ranks := ofInputs(t).Ranks
	nonce := func(i int) uint64 {
		if seed.common || i == 0 {
			return seed.nonce
		}
		return uint64(draw.Key(seed.nonce).At(int64(i)))
	}
	marked := func(i int, text string) string {
		if seed.bare {
			return text
		}
		return prose.Nonce(nonce(i)) + text
	}
	req.Messages = make([]record.Message, 0, 1+t.Batch+len(t.Messages))
	if ranks && (t.Messages == nil || t.Messages[0].Role != record.QueryRole) {
		req.Messages = append(req.Messages, record.Message{Role: record.QueryRole, Content: marked(0, usualQuery)})
	}
	for i, m := range t.Messages {
		if !ranks || m.Role == record.QueryRole {
			m.Content = marked(i, m.Content)
		}
		req.Messages = append(req.Messages, record.Message{Role: m.Role, Content: m.Content})
	}
	if t.Messages != nil {
		return
	}
	for i := range t.Batch {
		own := seed
		if i > 0 {
			own.nonce, own.label, own.words = nonce(i), uint64(draw.Key(seed.label).At(int64(i))), seed.words.At(int64(i))
		}
		req.Messages = append(req.Messages, record.Message{Role: record.InputRole, Content: w.render(t, own)})
	}
	req.InputTokens = t.Batch * t.InputTokens
	if query, _ := w.sizer.Template(); ranks {
		req.ReusableTokens = (t.Batch - 1) * query
	}
}

// sizingPrompt is a text as the server is asked to count it. A reranker counts it with its query.
func sizingPrompt(api record.API, text string) []record.Message {
	if speaks := protocol.OfInputs(api); speaks != nil && speaks.Ranks {
		return []record.Message{{Role: record.QueryRole, Content: prose.Nonce(0) + usualQuery}, {Role: record.InputRole, Content: text}}
	}
	return []record.Message{{Role: "user", Content: text}}
}

// eachInput returns the number of a turn's inputs, and the one that takes the most of the model's context, with its query.
func eachInput(t workfile.Turn) (n int64, longest workfile.Turn) {
	if t.Messages == nil {
		return int64(t.Batch), t
	}
	inputs := t.Messages
	longest = t
	longest.Messages, longest.Extra = nil, nil
	if inputs[0].Role == record.QueryRole {
		longest.Messages, inputs = inputs[:1:1], inputs[1:]
	} else if ofInputs(t).Ranks {
		longest.Messages = []workfile.Message{{Role: record.QueryRole, Content: usualQuery}}
	}
	longest.Messages = append(longest.Messages, slices.MaxFunc(inputs, func(a, b workfile.Message) int { return len(a.Content) - len(b.Content) }))
	return int64(len(inputs)), longest
}

// sizeOfInputs is the size of one such request. Only each input by itself has to fit the context.
func sizeOfInputs(t workfile.Turn) size {
	n, longest := eachInput(t)
	s := size{asked: cost{1, n * int64(t.InputTokens), 0}, context: int64(t.InputTokens)}
	each := withSizingError(s.context)
	if t.Messages != nil {
		each = int64(textBytes(longest) + nonceAllowance + messageAllowance)
		s.uncounted, s.context = true, each
	}
	s.bound = cost{1, max(n*each, templateAllowance), 0}
	return s
}

// clipInputs shortens each input to what the longest, which has so many tokens, has room for.
func (f *fitter) clipInputs(t workfile.Turn, tokens int) workfile.Turn {
	if t.Messages == nil {
		t.InputTokens = max(1, min(t.InputTokens, f.context-f.context/100-2))
		return t
	}
	_, longest := eachInput(t)
	share := 0.9 * float64(f.context-f.overhead) / float64(max(1, tokens-f.overhead))
	kept := shorten(longest.Messages, int(share*float64(textBytes(longest))))
	t.Messages = slices.Clone(t.Messages)
	for i, m := range t.Messages {
		room := kept[len(kept)-1]
		if m.Role == record.QueryRole {
			room = kept[0]
		}
		t.Messages[i].Content = leading(m.Content, len(room.Content))
	}
	return t
}
