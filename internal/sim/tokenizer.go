package sim

import (
	"strings"
	"unicode/utf8"
)

// maxWordPiece is the most letters that one token holds.
const maxWordPiece = 6

// appendTokens splits text into runs of up to six ASCII letters and single
// other characters, each of which may take one space before it.
func appendTokens(ids []uint32, text string) []uint32 {
	for text != "" {
		n := pieceLen(text)
		ids = append(ids, tokenID(text[:n]))
		text = text[n:]
	}
	return ids
}

func pieceLen(text string) int {
	start := 0
	if len(text) > 1 && text[0] == ' ' && text[1] > ' ' {
		start = 1
	}
	end := start
	for end < len(text) && end-start < maxWordPiece && isLetter(text[end]) {
		end++
	}
	if end == start {
		_, size := utf8.DecodeRuneInString(text[start:])
		end += size
	}
	return end
}

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// tokenID hashes a piece (FNV-1a) to 31 bits, in place of a vocabulary.
func tokenID(piece string) uint32 {
	h := uint32(2166136261)
	for i := range len(piece) {
		h = (h ^ uint32(piece[i])) * 16777619
	}
	return h >> 1
}

// applyTemplate renders a conversation. An answer that comes back as an
// assistant message extends the prompt that produced it, so it can hit the cache.
func applyTemplate(preamble string, messages []message) []uint32 {
	var ids []uint32
	open := func(role string) { ids = append(ids, tokenID("<|"+strings.ToLower(role)+"|>"), tokenID("\n")) }
	for _, m := range append([]message{{Role: "system", Content: content(preamble)}}, messages...) {
		open(m.Role)
		ids = appendTokens(ids, string(m.Content))
		for _, item := range m.media {
			ids = item.appendTokens(ids)
		}
		ids = append(ids, tokenID("<|end|>"), tokenID("\n"))
	}
	open("assistant")
	return ids
}

// chain folds tokens into a hash that depends on everything before them.
func chain(h uint64, ids []uint32) uint64 {
	for _, id := range ids {
		h = mix(h, uint64(id))
	}
	return h
}

// mix combines two numbers with the finaliser of SplitMix64.
func mix(a, b uint64) uint64 {
	z := a*0x9e3779b97f4a7c15 + b + 1
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
