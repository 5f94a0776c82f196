package scenarios

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/spec"
)

// This file gives each request the scenario's system prompt, tools and schema. They come on top of a
// prompt, which is sized without them.

// An offer is those three as one server gets them.
type offer struct {
	*spec.Offer
	// fields has the tools and the schema that is repeated.
	fields []byte
	// tokens is what the offer adds to a prompt, if counted is set, and otherwise a guess.
	tokens  int
	counted bool
}

func offerFields(o *spec.Offer, format *protocol.Format) []byte {
	return protocol.OfferFields(o.Tools, o.Choice, format)
}

// offerBytes bounds the tokens that the offer adds to a prompt.
func (d *design) offerBytes() int64 {
	o := d.Workload.Offer
	if o == nil {
		return 0
	}
	const toolsAllowance = 1024 // what a template or a service says about the use of tools
	return int64(len(o.System)+len(offerFields(o, o.Format))+toolsAllowance) + nonceAllowance + messageAllowance
}

// hashOffer puts a hash of the offer in place of its text and its files.
func hashOffer(w *spec.Workload) {
	if o := w.Offer; o != nil {
		w.System = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%s", o.System, offerFields(o, o.Format))))
		w.SystemFile, w.Tools, w.ToolChoice, w.JSONSchema, w.Offer = "", "", "", "", nil
	}
}

func (d *design) checkOffer(api record.API) error {
	apis := []record.API{api}
	for _, r := range d.routes() {
		if !protocol.NeedsOwnPlan(r.API) { // The others generate nothing, and are sent no offer.
			apis = append(apis, r.API)
		}
	}
	for _, api := range apis {
		if d.Workload.Offer != nil && api != "" && !protocol.TakesTools(api) {
			return fmt.Errorf("the %s route takes no system prompt, tools or schema; use --api chat, responses or messages", api)
		}
	}
	return nil
}

// learnOffer asks the server for a prompt's length with the offer and without. That shows whether it takes
// the offer, and has it compile the schema that will be repeated.
func (w *Workload) learnOffer(ctx context.Context, b *Binder) error {
	given := w.design.Workload.Offer
	if given == nil {
		return nil
	}
	if err := w.design.checkOffer(w.binding.API); err != nil {
		return err
	}
	o := &offer{Offer: given, fields: w.fieldsFor(draw.Key(w.binding.Nonce)), tokens: (len(given.System) + len(protocol.OfferFields(given.Tools, given.Choice, nil))) / 4}
	key := o.System + string(o.fields)
	if w.offer = cmp.Or(b.offers[key], o); w.offer != o || w.binding.CountRequest == nil {
		return nil
	}
	typical := w.typical().Turns[0]
	probe := record.Request{Model: w.model(typical), Messages: []record.Message{{Role: "user", Content: "Go on."}}}
	bare, err := w.binding.CountRequest(ctx, probe)
	if err != nil {
		return fmt.Errorf("counting a prompt's tokens: %w", err)
	}
	// Some servers fail a request whose call or JSON is cut short.
	probe.Extra, probe.OutputTokens, probe.NaturalStop = o.fields, typical.OutputTokens, true
	probe.Messages = o.before(probe.Messages, w.supply("offer").cold(0))
	all, err := w.binding.CountRequest(ctx, probe)
	if err != nil {
		return fmt.Errorf("the server did not take a request with the scenario's system prompt, tools or schema: %w", err)
	}
	if w.Probes += 2; bare > 0 && all > 0 {
		o.tokens, o.counted = all-bare, true
	}
	b.offers[key] = o
	return nil
}

// fieldsFor marks the schema by a key where some are to be new. The repeated one is marked too, so that both are alike.
func (w *Workload) fieldsFor(key draw.Key) []byte {
	o := w.design.Workload.Offer
	if w.design.Workload.NewSchemas == 0 {
		return offerFields(o, o.Format)
	}
	return offerFields(o, o.Format.WithProperty(fmt.Sprintf("x%012x", uint64(key)&(1<<48-1))))
}

// before starts a prompt with the system message. The nonce leads it, since templates put it and the
// tools first, and a cold prompt would otherwise find them cached.
func (o *offer) before(messages []record.Message, seed promptSeed) []record.Message {
	text := o.System
	if !seed.bare && (text != "" || o.Tools != nil) {
		text = strings.TrimSuffix(prose.Nonce(seed.nonce)+text, "\n")
	}
	switch {
	case text == "":
		return messages
	case messages[0].Role != "system":
		return slices.Concat([]record.Message{{Role: "system", Content: text}}, messages)
	}
	messages = slices.Clone(messages)
	messages[0].Content = text + "\n\n" + messages[0].Content
	return messages
}

// addOffer completes a turn's request.
func (w *Workload) addOffer(req *record.Request, s sessionPlan, turn int, purpose record.Purpose) {
	o := w.offer
	if o == nil || transcribes(s.Turns[turn]) || ofInputs(s.Turns[turn]) != nil {
		return
	}
	fields := o.fields
	if share := w.design.Workload.NewSchemas; share > 0 && (purpose == record.Measure || purpose == record.Tail) {
		tag := record.RepeatedSchemaTag
		if s.own.words.Named("schema").At(int64(turn)).Chosen(s.index, share) {
			tag, fields = record.NewSchemaTag, w.fieldsFor(s.own.nonces.Named("schema").At(s.index).At(int64(turn)))
		}
		req.Tags = append(req.Tags, tag)
	}
	if fields != nil {
		req.Extra = protocol.Overlay(req.Extra, fields)
	}
	if turn > 0 && !s.anew(turn) || req.Messages == nil {
		return
	}
	req.Messages = o.before(req.Messages, s.seed)
	if !o.counted {
		req.InputTokens = 0
		return
	}
	if req.InputTokens > 0 {
		req.InputTokens += o.tokens
	}
	if req.ReusableTokens > 0 || s.seed.common && w.design.Cache.State == record.Replay && s.index+int64(turn) > 0 {
		req.ReusableTokens = max(0, req.ReusableTokens+o.tokens)
	}
}

// explain adds to an error about the context that some of that is taken.
func (o *offer) explain(err error) error {
	if o == nil {
		return err
	}
	return fmt.Errorf("%w (that context is what the %d tokens of the system prompt and the tools leave)", err, o.tokens)
}
