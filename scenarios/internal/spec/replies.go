package spec

import (
	"cmp"

	"github.com/assay/assay/internal/protocol"
)

// suitReplies refuses the settings that the scenario's kind of reply gives no meaning. ownAPI says that the file chose the API.
func (s *Scenario) suitReplies(drafts []*draft, ownAPI bool) error {
	ofInputs := protocol.OfInputs(s.API)
	if s.Stream != nil && (*s.Stream || ofInputs != nil) {
		s.Stream = nil
	}
	speaks, unknown := protocol.ForAPI(s.API)
	for _, d := range drafts {
		d.inputs = ofInputs != nil
		err := cmp.Or(d.suitInputs(ofInputs, ownAPI), d.suitMedia(s.API, ownAPI))
		if s.Stream != nil || unknown == nil && !speaks.Streams {
			err = cmp.Or(err, d.suitUnstreamed())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// suitInputs takes nil for an API that generates. A scenario that was written for one may be run on embeddings or rerank,
// and then loses what it says of answers.
func (d *draft) suitInputs(p *protocol.Protocol, ownAPI bool) error {
	if d.has("workload.vectors") && (p == nil || p.Ranks) {
		return d.at("workload.vectors").Errorf("add --api embeddings, or leave it out", "workload.vectors has no effect on this route")
	}
	if p == nil {
		for _, key := range keys("workload.batch", "sweep.batch") {
			if d.has(key) && len(d.phase().Workload.Mix) == 0 {
				return d.at(key).Errorf("add --api embeddings or --api rerank, or leave it out", "%s has no effect on a route that generates", key)
			}
		}
		return nil
	}
	for _, key := range keys("workload.output_tokens", "workload.natural_stop", "sweep.output_tokens", "workload.turns") {
		switch {
		case !d.has(key):
		case ownAPI || !d.at(key).layer.inFile() || key == "sweep.output_tokens" || key == "workload.turns":
			return d.at(key).Errorf("leave it out; --batch sets the texts in a request", "%s has no effect on the %s route, which generates nothing", key, p.API)
		default:
			d.remove(key)
		}
	}
	return nil
}

func (s *Scenario) finishInputs() {
	speaks := protocol.OfInputs(s.API)
	for i := range s.Phases {
		p := &s.Phases[i]
		if p.Workload.OneAPI = s.API != ""; speaks == nil {
			continue
		}
		p.Workload.InputsAPI, p.Workload.OutputTokens = s.API, nil
		if p.Workload.File() == "" && !p.varies(Batch) {
			p.Workload.Batch = cmp.Or(p.Workload.Batch, speaks.Batch)
		}
	}
}

// suitUnstreamed lets a limit on E2E take the place of a lower layer's limits on tokens. Any other would be met by every reply.
func (d *draft) suitUnstreamed() error {
	const e2e, cancel = "objectives.e2e", "arrival.cancel.after_tokens"
	for _, key := range keys("objectives.ttft", "objectives.itl") {
		if d.has(key) && (!d.has(e2e) || d.at(e2e).layer <= d.at(key).layer) {
			return d.at(key).Errorf("limit e2e in its place, as in --slo e2e=2s", "%s cannot be measured, since the replies are not streamed", key)
		}
		d.remove(key)
	}
	if d.has(cancel) {
		return d.at(cancel).Errorf("cancel by time, with arrival.cancel.after", "%s has no effect, since the replies are not streamed", cancel)
	}
	return nil
}
