package spec

import "github.com/assay/assay/internal/protocol"

// suitReplies refuses the settings that the scenario's kind of reply gives no meaning.
func (s *Scenario) suitReplies(drafts []*draft) error {
	if s.Stream != nil && *s.Stream {
		s.Stream = nil
	}
	if speaks, err := protocol.ForAPI(s.API); s.Stream == nil && (err != nil || speaks.Streams) {
		return nil
	}
	for _, d := range drafts {
		if err := d.suitUnstreamed(); err != nil {
			return err
		}
	}
	return nil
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
