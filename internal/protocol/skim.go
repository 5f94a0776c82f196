package protocol

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
)

// A reply of embeddings is nearly all digits, and a JSON decoder takes longer over them than the rest of
// a request does. This file checks the usual vectors eight bytes at a time, and leaves the others to it.

const (
	vectorKey  = `"embedding":`
	skimmedKey = "assay:dimensions"
)

// skim appends a reply in which each vector of plain numbers has given way to its length, under skimmedKey.
func skim(out, reply []byte) []byte {
	for {
		before, after, found := bytes.Cut(reply, []byte(vectorKey))
		if out = append(out, before...); !found {
			return out
		}
		n, rest := plainVector(after)
		if n == 0 {
			out, reply = append(out, vectorKey...), after
		} else {
			out, reply = append(strconv.AppendInt(append(out, `"`+skimmedKey+`":`...), int64(n), 10), ' '), rest
		}
	}
}

// plainVector counts a list of numbers that are under 10 on their face. It returns 0 for anything else.
func plainVector(b []byte) (n int, rest []byte) {
	i := past(b, 0, ' ')
	if !at(b, i, '[') {
		return 0, nil
	}
	for {
		i = past(b, past(b, i+1, ' '), '-')
		if i >= len(b) || b[i]-'0' > 9 {
			return 0, nil
		}
		i++
		if at(b, i, '.') {
			i = pastDigits(b, i+1)
		}
		if at(b, i, 'e') && at(b, i+1, '-') {
			i = pastDigits(b, i+2)
		}
		n++
		if at(b, i, ']') {
			return n, b[i+1:]
		} else if !at(b, i, ',') {
			return 0, nil
		}
	}
}

func at(b []byte, i int, c byte) bool { return i < len(b) && b[i] == c }

func past(b []byte, i int, c byte) int {
	if at(b, i, c) {
		return i + 1
	}
	return i
}

// pastDigits returns where the digits from i on end, or the end of b if there are none or they end near it.
func pastDigits(b []byte, i int) int {
	const each = 0x0101010101010101
	for from := i; i+8 <= len(b); i += 8 {
		// A digit becomes 0 to 9, and only those have no high bit before or after 0x76 is added.
		w := binary.LittleEndian.Uint64(b[i:]) ^ ('0' * each)
		if others := (w | (w + 0x76*each)) & (0x80 * each); others != 0 {
			if i += bits.TrailingZeros64(others) / 8; i > from {
				return i
			}
			break
		}
	}
	return len(b)
}
