package protocol

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

func init() {
	register(&Protocol{
		API: record.Embeddings, Route: "/embeddings",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptJSON,
		PromptField: "input", RawPrompt: true, Encode: writeInputs,
		Batch: 1, Decode: decodeEmbeddings,
	})
}

const (
	floatBytes = 4
	noVector   = "has no vector"
)

func decodeEmbeddings(f *Frame, _, data []byte) error {
	// Base64 has nothing to gain, and would only be copied.
	if _, after, _ := bytes.Cut(data, []byte(vectorKey)); !f.Results.Keep && at(after, past(after, 0, ' '), '[') {
		data = skim(make([]byte, 0, 256), data)
	}
	return f.resultsReply(data, func(d *jx.Decoder) error { return f.list(d, noVector, f.Results.vectorField) }, "data")
}

// vectorField takes a vector in either encoding, whichever was asked for, since some servers have only one.
func (r *Results) vectorField(d *jx.Decoder, key []byte, into *result) (err error) {
	if string(key) == skimmedKey && !r.Keep {
		into.fault = ""
		return count(d, &into.dimensions)
	}
	if string(key) != "embedding" {
		return d.Skip()
	}
	into.from, into.dimensions, into.fault = len(r.packed), 0, ""
	if d.Next() == jx.String {
		err = r.packedVector(d, into)
	} else {
		err = elements(d, func(d *jx.Decoder) error { return r.component(d, into) })
	}
	if into.dimensions == 0 && into.fault == "" {
		into.fault = noVector
	}
	if !r.Keep {
		r.packed = r.packed[:into.from]
	}
	return err
}

func (r *Results) packedVector(d *jx.Decoder, into *result) error {
	text, err := d.StrBytes()
	if err != nil {
		return err
	}
	var notBase64 error
	r.packed, notBase64 = base64.StdEncoding.AppendDecode(r.packed, text)
	values := r.packed[into.from:]
	if notBase64 != nil || len(values)%floatBytes != 0 {
		into.fault = "is not base64 of float32"
		values = nil
	}
	into.dimensions = len(values) / floatBytes
	for ; len(values) > 0; values = values[floatBytes:] {
		const exponent = 0xff << 23 // All its bits are set in an infinity, and in NaN.
		if binary.LittleEndian.Uint32(values)&exponent == exponent {
			into.fault = notFinite
		}
	}
	return nil
}

// component converts a number only if it is kept or may be out of range, since that is most of a reply's cost.
func (r *Results) component(d *jx.Decoder, into *result) error {
	into.dimensions++
	if d.Next() != jx.Number {
		into.fault = notFinite
		return d.Skip()
	}
	text, err := d.Num()
	if err != nil || !r.Keep && surelySmall(text) {
		return err
	}
	value, outOfRange := strconv.ParseFloat(string(text), 32)
	if outOfRange != nil {
		into.fault = notFinite
	}
	r.packed = binary.LittleEndian.AppendUint32(r.packed, math.Float32bits(float32(value)))
	return nil
}

// surelySmall reports whether a number has too few digits to overflow a float32, and no exponent.
func surelySmall(number []byte) bool {
	for _, c := range number {
		if c > '9' {
			return false
		}
	}
	return len(number) < 38
}
