package protocol

import (
	"bytes"
	"regexp"
)

// openingFields matches the fields at the start of a frame that only name the reply.
var openingFields = regexp.MustCompile(`^\{("(id|object|created|model|system_fingerprint|service_tier)":("[ !#-\[\]-~]*"|[1-9]\d*|null),)+"`)

// An opening is the start of a reply's first frame. Most servers repeat it in every frame, where it is
// half of what there is to decode.
type opening struct {
	text, rest []byte
	learned    bool
}

// without returns a frame less the fields of the opening, if it has them. The result lasts until the next call.
func (o *opening) without(frame []byte) []byte {
	if !o.learned {
		o.text, o.learned = append(o.text[:0], openingFields.Find(frame)...), true
		return frame
	}
	rest, repeated := bytes.CutPrefix(frame, o.text)
	if !repeated || len(o.text) == 0 {
		return frame
	}
	o.rest = append(append(o.rest[:0], `{"`...), rest...)
	return o.rest
}
