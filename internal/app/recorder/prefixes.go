package recorder

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"hash/maphash"
	"math"
)

// This file finds what a prompt shares with earlier ones. The proxy has no tokenizer, so it compares bytes,
// and learns from the server's counts at which token each shared part ends.

const (
	blockTokens = 16
	// bytesPerToken serves until the server has counted a prompt.
	bytesPerToken = 4
	// templateBytes stands for what a chat template puts around a message.
	templateBytes = 20
	leastPiece    = 64
)

// seed keys the hashes that stay in memory.
var seed = maphash.MakeSeed()

// A piece is a few bytes of one message, under a hash of the whole prompt up to its end.
type piece struct {
	hash uint64
	// end counts the prompt's bytes so far.
	end int
	message
	// opens marks a message's first piece.
	opens bool
}

// hasher returns a hash that lacks only the text of a piece.
func (p piece) hasher(before uint64) *maphash.Hash {
	h := new(maphash.Hash)
	h.SetSeed(seed)
	maphash.WriteComparable(h, before)
	if p.opens {
		h.WriteString(p.role + "\x00")
	}
	return h
}

// cut divides messages into pieces, which grow with their place so that a long prompt has few. The first
// piece is start, which has no text.
func cut(start piece, messages []message) []piece {
	pieces := []piece{start}
	last := start
	for _, m := range messages {
		last.end += templateBytes
		for at := 0; at < len(m.text); {
			size := min(max(leastPiece, last.end/256), len(m.text)-at)
			p := piece{end: last.end + size, message: message{m.role, m.text[at : at+size]}, opens: at == 0}
			h := p.hasher(last.hash)
			h.Write(p.text)
			p.hash = h.Sum64()
			pieces, last, at = append(pieces, p), p, at+size
		}
	}
	return pieces
}

// A place in a prompt is so many bytes and tokens from its start.
type place struct{ bytes, tokens int }

// A span is the part of a prompt that no earlier one had. What lies before it is its parent's.
type span struct {
	parent   *span
	from, to place
	// hash is that of the whole prompt.
	hash uint64
	// answerBytes is the length of the reply.
	answerBytes int
}

// tokensAt is exact at a span's ends, and goes by the bytes between them.
func (s *span) tokensAt(bytes int) int {
	if bytes >= s.to.bytes {
		return s.to.tokens
	}
	share := float64(bytes-s.from.bytes) / float64(s.to.bytes-s.from.bytes)
	return s.from.tokens + int(share*float64(s.to.tokens-s.from.tokens))
}

// prefixes remembers the pieces of recent prompts.
type prefixes struct {
	spans recent[*span]
	// replies holds the prompt of each reply, by the hash of the reply's id.
	replies recent[*span]
	// key makes the hashes that are stored. It lives only as long as the process.
	key cipher.Block
	// counted sums the prompts that the server counted.
	counted place
}

func newPrefixes() *prefixes {
	key := make([]byte, 32)
	_, _ = rand.Read(key)          // It never fails.
	block, _ := aes.NewCipher(key) // Nor does this, with 32 bytes.
	return &prefixes{spans: recent[*span]{generation: 1 << 19}, replies: recent[*span]{generation: 1 << 14}, key: block}
}

// A match is a prompt, with the start of it that earlier ones had.
type match struct {
	pieces []piece
	// known counts the pieces that were seen before.
	known int
	// hashes are those of the places at which an earlier prompt could have ended, in order.
	hashes []prefix
	// span holds the last of these places. It is nil if there is none.
	span *span
}

// A prefix is the start of a prompt.
type prefix struct {
	hash  uint64
	bytes int
	// answered says that the assistant speaks next.
	answered bool
}

func (m *match) whole() piece { return m.pieces[len(m.pieces)-1] }

func (m *match) sharedBytes() int {
	if m.span == nil {
		return 0
	}
	return m.hashes[len(m.hashes)-1].bytes
}

func (p *prefixes) find(r *request, messages []message) match {
	var m match
	start := piece{hash: maphash.Comparable(seed, [...]string{r.Model, r.Salt, r.Previous})}
	if before, ok := p.replies.get(maphash.String(seed, r.Previous)); ok && r.Previous != "" {
		start.end = before.to.bytes + before.answerBytes
		m.span, m.hashes = before, []prefix{{before.hash, before.to.bytes, true}}
	}
	m.pieces = cut(start, messages)
	for m.known = 1; m.known < len(m.pieces); m.known++ {
		at := m.pieces[m.known]
		s, ok := p.spans.get(at.hash)
		if !ok {
			p.findWithin(&m, at)
			break
		}
		next := m.pieces[min(m.known+1, len(m.pieces)-1)]
		m.span, m.hashes = s, append(m.hashes, prefix{at.hash, at.end, next.opens && next.role == assistant})
	}
	return m
}

// findWithin looks for an earlier prompt that ended inside a piece, as one does whose last text has since grown.
func (p *prefixes) findWithin(m *match, at piece) {
	h := at.hasher(m.pieces[m.known-1].hash)
	for i, c := range at.text {
		_ = h.WriteByte(c) // It never fails.
		if s, ok := p.spans.get(h.Sum64()); ok {
			m.span, m.hashes = s, append(m.hashes, prefix{hash: h.Sum64(), bytes: at.end - len(at.text) + i + 1})
		}
	}
}

// estimate returns the length of a prompt that the server did not count.
func (p *prefixes) estimate(m *match) int {
	density := 1.0 / bytesPerToken
	if p.counted.bytes > 0 {
		density = float64(p.counted.tokens) / float64(p.counted.bytes)
	}
	tokens := int(math.Round(density * float64(m.whole().end-m.sharedBytes())))
	if m.span != nil {
		tokens += m.span.tokensAt(m.sharedBytes())
	}
	return max(1, tokens)
}

// add remembers a prompt of so many tokens, of which the server says that it had some cached.
func (p *prefixes) add(m *match, tokens, cached int) *span {
	s := &span{parent: m.span, to: place{m.whole().end, tokens}, hash: m.whole().hash}
	if m.span != nil {
		s.from = place{m.sharedBytes(), min(sharedTokens(m, tokens, cached), tokens)}
	}
	for _, at := range m.pieces[m.known:] {
		p.spans.put(at.hash, s)
	}
	return s
}

// sharedTokens prefers the server's count where the bytes only suggest one, unless that is too far from
// it to be of the same prefix: the server may have evicted a part, or have had more from before.
func sharedTokens(m *match, tokens, cached int) int {
	if m.known == len(m.pieces) {
		return min(tokens, m.span.to.tokens)
	}
	guess := m.span.tokensAt(m.sharedBytes())
	doubtful := guess - m.span.from.tokens
	if m.sharedBytes() < m.span.to.bytes && cached > 0 && cached >= guess-doubtful/4 && cached <= guess+doubtful+leastPiece {
		return min(cached, m.span.to.tokens)
	}
	return guess
}

// blocks returns a hash for each whole block of a prompt. A block belongs to the prompt that first had its last token.
func (p *prefixes) blocks(s *span) []uint64 {
	ids := make([]uint64, s.to.tokens/blockTokens)
	block := make([]byte, aes.BlockSize)
	for i := len(ids) - 1; i >= 0; i-- {
		for (i+1)*blockTokens <= s.from.tokens {
			s = s.parent
		}
		binary.LittleEndian.PutUint64(block, s.hash)
		binary.LittleEndian.PutUint64(block[8:], uint64(i))
		p.key.Encrypt(block, block)
		ids[i] = binary.LittleEndian.Uint64(block) >> 12 // Any reader of JSON keeps 52 bits.
	}
	return ids
}
