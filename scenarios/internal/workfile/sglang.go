package workfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
)

// This file reads SGLang's agentic traces a conversation at a time. Each is one object, which may be longer than any record.

// beforeConversations returns the length of the text before the list of an object that starts with metadata and conversations, or 0.
func beforeConversations(head []byte) int {
	d := json.NewDecoder(bytes.NewReader(head))
	next := func(want json.Token) bool {
		token, err := d.Token()
		return err == nil && token == want
	}
	if !next(json.Delim('{')) || !next("metadata") || d.Decode(new(json.RawMessage)) != nil || !next("conversations") {
		return 0
	}
	list := bytes.TrimLeft(head[d.InputOffset():], ": \t\n")
	if !(cell{b: list}).opens("[[{") || !bytes.Contains(list, []byte(`"messages"`)) {
		return 0
	}
	return len(head) - len(list)
}

// readConversations reads such an object, if the text starts with one.
func readConversations(in *textfile.Reader, b *builder) error {
	head, err := in.Head()
	n := beforeConversations(head)
	if err != nil || n == 0 {
		return err
	}
	opened := in.Line + 1
	in.Line += bytes.Count(head[:n], []byte{'\n'})
	around := slices.Concat(head[:n], []byte("[]"))
	_, _ = in.Discard(n) // These bytes are buffered.

	turns := gathering{field: fTurns, name: "conversations", b: b}
	if err := jsonfile.ItemsOfOne(in, turns.add); err != nil {
		return err
	}
	if err := turns.end(); err != nil {
		return err
	}
	var v values
	if around, err = jsonfile.RestOfRecord(in, around); err == nil {
		err = v.parse(around)
	}
	b.leaveOutIgnored(&v)
	b.account(&v, nil)
	b.commitNotes()
	return textfile.At(opened, err)
}

// A gathering makes one record of the items of each JSON array.
type gathering struct {
	field field
	name  string
	b     *builder

	line, list int
	text       []byte
}

func (g *gathering) add(line, list int, item []byte) error {
	if g.holds(list) {
		if g.text = append(append(g.text, ','), item...); len(g.text) > maxRecord {
			return fmt.Errorf("the conversation is longer than the limit of %d MiB", maxRecord>>20)
		}
		return nil
	}
	err := g.end()
	g.line, g.list, g.text = line, list, append([]byte{'['}, item...)
	return err
}

func (g *gathering) holds(list int) bool { return list == g.list && g.text != nil }

func (g *gathering) end() error {
	if g.text == nil {
		return nil
	}
	var whole values
	whole.cell[g.field] = cell{b: append(g.text, ']'), key: []byte(g.name), name: aliases[g.name], nested: true}
	g.text = nil
	return textfile.At(g.line, g.b.add(g.line, &whole, jsonRecord))
}
