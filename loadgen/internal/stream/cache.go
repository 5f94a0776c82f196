package stream

import (
	"bytes"

	"github.com/assay/assay/internal/protocol"
)

// A frameCache holds the last frame that was decoded. Most frames differ from the one before only in
// their text, and need no decoding: all else that the earlier one said holds for them too.
type frameCache struct {
	data       []byte
	start, end int // of the text in data
}

// longestCached keeps a reader from holding on to a large frame.
const longestCached = 1024

func (c *frameCache) clear() { c.data = c.data[:0] }

// store keeps a decoded frame whose text is one string, which stands in it without escapes.
func (c *frameCache) store(data []byte, f *protocol.Frame) {
	if len(f.Content) == 0 || len(f.Content) != len(f.Literal) || len(data) > longestCached {
		return
	}
	// The literal is a slice of data, so their capacities end in the same place.
	c.start = cap(data) - cap(f.Literal)
	c.end = c.start + len(f.Literal)
	c.data = append(c.data, data...)
}

// match reports whether data is the cached frame with another text, and if so gives f that text.
func (c *frameCache) match(data []byte, f *protocol.Frame) bool {
	if len(c.data) == 0 {
		return false
	}
	rest, starts := bytes.CutPrefix(data, c.data[:c.start])
	text, ends := bytes.CutSuffix(rest, c.data[c.end:])
	if !starts || !ends || !needsNoEscape(text) {
		return false
	}
	f.Content = append(f.Content[:0], text...)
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
