package stream

import "bytes"

// A repeat recognises a frame that differs from the one before only in its text, as most do, so that
// it need not be decoded. All else that the earlier frame said then holds for this one too.
type repeat struct {
	last       []byte
	start, end int // of the text in last
}

// longestRepeat keeps a reader from holding on to a large frame.
const longestRepeat = 1024

func (r *repeat) forget() { r.last = r.last[:0] }

// learn remembers a decoded frame whose text is one string, which stands in it without escapes.
func (r *repeat) learn(data []byte, f *frame) {
	if len(f.content) == 0 || len(f.content) != len(f.literal) || len(data) > longestRepeat {
		return
	}
	// The literal is a slice of data, so the two end in the same place.
	r.start = cap(data) - cap(f.literal)
	r.last, r.end = append(r.last, data...), r.start+len(f.literal)
}

// recognise reports whether data repeats the last frame, and if so gives f the new text.
func (r *repeat) recognise(data []byte, f *frame) bool {
	if len(r.last) == 0 {
		return false
	}
	rest, starts := bytes.CutPrefix(data, r.last[:r.start])
	text, ends := bytes.CutSuffix(rest, r.last[r.end:])
	if !starts || !ends || !needsNoEscape(text) {
		return false
	}
	f.content = append(f.content[:0], text...)
	return true
}

func needsNoEscape(text []byte) bool {
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}
