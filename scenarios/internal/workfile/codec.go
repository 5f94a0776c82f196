package workfile

import (
	"encoding/binary"
	"encoding/json"
	"time"
)

// appendRow writes all of a row but its line.
func appendRow(b []byte, r Row) []byte {
	b = appendContent(b, r)
	for i := range r.Turns {
		t := &r.Turns[i]
		b = appendUints(appendText(appendText(appendLengths(b, t), t.Model), t.API), uint64(len(t.Tokens)))
		for _, id := range t.Tokens {
			b = appendUints(b, uint64(id))
		}
		b = appendMedia(b, t)
	}
	return b
}

func appendLengths(b []byte, t *Turn) []byte {
	return appendUints(b, bit(t.CapOnly), uint64(t.Recorded), uint64(t.Estimated))
}

// batchShift puts a turn's Batch above its marks, where one without any leaves the bytes as they are.
const batchShift = 16

// appendContent writes the bytes that ContentSHA256 hashes, so changing them changes the digest of
// every plan that uses a file.
func appendContent(b []byte, r Row) []byte {
	b = appendUints(b, uint64(r.At), uint64(len(r.Turns)))
	for i := range r.Turns {
		t := &r.Turns[i]
		marks := bit(t.Whole) | bit(t.Link != nil)<<1 | bit(t.Carried > 0)<<7 | uint64(t.Batch)<<batchShift
		b = appendUints(b, uint64(t.InputTokens), uint64(t.OutputTokens), uint64(t.Delay), bit(t.Raw), marks)
		if t.Carried > 0 {
			b = appendUints(b, uint64(t.Carried))
		}
		b = appendUints(appendLink(b, t.Link), uint64(len(t.Blocks)))
		b = appendUints(b, t.Blocks...)
		b = appendUints(b, uint64(len(t.Messages)))
		for _, m := range t.Messages {
			b = appendText(appendText(appendText(b, m.Role), m.Content), m.Extra)
		}
		b = appendText(appendText(appendText(b, t.Reference), t.Expected), t.Extra)
	}
	return b
}

// appendRecord writes what joining a session needs of a record.
func appendRecord(b []byte, r *record) []byte {
	b = appendUints(b, uint64(r.line), uint64(r.at.whole), uint64(r.at.billionths), uint64(r.at.kind), bit(r.delayed))
	var part []byte
	if r.part != nil {
		part, _ = json.Marshal(r.part) // It has only texts and whole numbers.
	}
	return appendRow(appendText(appendText(appendText(b, r.session), part), r.skip), Row{Turns: r.turns})
}

func appendUints(b []byte, ns ...uint64) []byte {
	for _, n := range ns {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendText[T ~string | ~[]byte](b []byte, s T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// decoder reads back what this process wrote, and copies what it returns.
type decoder struct{ b []byte }

func (d *decoder) uint() uint64 {
	n, size := binary.Uvarint(d.b)
	d.b = d.b[size:]
	return n
}

func (d *decoder) take() []byte {
	n := d.uint()
	b := d.b[:n]
	d.b = d.b[n:]
	return b
}

func (d *decoder) text() string  { return string(d.take()) }
func (d *decoder) bytes() []byte { return append([]byte(nil), d.take()...) }

func (d *decoder) row() Row {
	r := Row{At: time.Duration(d.uint())}
	r.Turns = make([]Turn, d.uint())
	for i := range r.Turns {
		t := &r.Turns[i]
		t.InputTokens, t.OutputTokens, t.Delay = int(d.uint()), int(d.uint()), time.Duration(d.uint())
		t.Raw = d.uint() == 1
		marks := d.uint()
		t.Whole, t.Batch = marks&1 != 0, int(marks>>batchShift)
		if marks&(1<<7) != 0 {
			t.Carried = int(d.uint())
		}
		if marks&2 != 0 {
			t.Link = d.link()
		}
		if n := d.uint(); n > 0 {
			t.Blocks = make([]uint64, n)
			for j := range t.Blocks {
				t.Blocks[j] = d.uint()
			}
		}
		for range d.uint() {
			t.Messages = append(t.Messages, Message{Role: d.text(), Content: d.text(), Extra: d.bytes()})
		}
		t.Reference, t.Expected, t.Extra = d.text(), d.text(), d.bytes()
	}
	for i := range r.Turns {
		t := &r.Turns[i]
		t.CapOnly, t.Recorded, t.Estimated, t.Model = d.uint() == 1, int(d.uint()), int(d.uint()), d.text()
		t.API = d.text()
		for range d.uint() {
			t.Tokens = append(t.Tokens, int(d.uint()))
		}
		d.media(t)
	}
	return r
}

func (d *decoder) record() record {
	r := record{line: int(d.uint())}
	r.at = stamp{decimal{int64(d.uint()), int64(d.uint())}, stampKind(d.uint())}
	r.delayed = d.uint() == 1
	r.session = d.text()
	if part := d.take(); len(part) > 0 {
		_ = json.Unmarshal(part, &r.part)
	}
	r.skip = d.text()
	r.turns = d.row().Turns
	return r
}
