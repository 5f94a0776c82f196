package scenarios

import (
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// withoutPrompt returns all of a turn's request but its prompt.
func (w *Workload) withoutPrompt(t workfile.Turn) record.Request {
	d := w.design
	req := record.Request{OutputTokens: t.OutputTokens, Extra: t.Extra}
	req.NaturalStop = d.Workload.NaturalStop || t.CapOnly || t.Extra != nil && protocol.Grammar(t.Extra) != ""
	if t.Extra != nil && d.input != nil && d.input.Temperatures > 0 && !d.usesOwnTemperatures() {
		req.Extra = without(t.Extra, "temperature")
	}
	w.route(&req, t)
	return req
}

// without returns a JSON object less one of its fields.
func without(object json.RawMessage, field string) json.RawMessage {
	var e jx.Encoder
	e.ObjStart()
	_ = jx.DecodeBytes(object).Obj(func(d *jx.Decoder, key string) error { // The reader of the file wrote this object.
		value, err := d.Raw()
		if key != field {
			e.FieldStart(key)
			e.Raw(value)
		}
		return err
	})
	e.ObjEnd()
	return e.Bytes()
}

// A nonce of token ids is short, and made of ids that are ordinary text in the vocabularies in use.
const nonceTokens, firstNonceID, bitsPerID = 3, 1000, 14

func nonceIDs(nonce uint64) []int {
	ids := make([]int, nonceTokens)
	for i := range ids {
		ids[i] = firstNonceID + int(nonce>>(i*bitsPerID)%(1<<bitsPerID))
	}
	return ids
}
