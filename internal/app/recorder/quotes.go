package recorder

import "hash/maphash"

// This file finds an earlier answer in a prompt that does not start as that answer's did.

const (
	// An answer is remembered by a window of so many letters, at each step.
	window, step = 40, 8
	// mostQuoted is how much of an answer is remembered, and mostSearched how much of a prompt is searched.
	mostQuoted, mostSearched = 16 << 10, 64 << 10
)

type quotes struct {
	turns   recent[*turn]
	giveWay func()
}

// add remembers a turn's answer.
func (q *quotes) add(t *turn, answer []byte) {
	text := letters(answer[:min(len(answer), mostQuoted)])
	for at := 0; at+window <= len(text); at += step {
		hash := maphash.Bytes(seed, text[at:at+window])
		if known, _ := q.turns.get(hash); known != t {
			q.turns.put(hash, t)
			t.windows++
		}
	}
}

// find returns the turn of whose answer a text has the most windows, and their number.
func (q *quotes) find(text []byte) (most *turn, windows int) {
	text = letters(text[max(0, len(text)-mostSearched):])
	seen, counts := map[uint64]bool{}, map[*turn]int{}
	for at := 0; at+window <= len(text); at++ {
		if at%1024 == 0 {
			q.giveWay()
		}
		hash := maphash.Bytes(seed, text[at:at+window])
		if t, ok := q.turns.get(hash); ok && !seen[hash] {
			seen[hash] = true
			counts[t]++
			if counts[t] > windows {
				most, windows = t, counts[t]
			}
		}
	}
	return most, windows
}

// letters keeps what a text has in common with the same text as a string of JSON, as a tool's arguments hold it.
func letters(text []byte) []byte {
	kept := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c >= 0x80, c >= '0' && c <= '9', c|0x20 >= 'a' && c|0x20 <= 'z':
			kept = append(kept, c)
		}
	}
	return kept
}
