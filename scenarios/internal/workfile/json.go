package workfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// readJSON reads records. The messages of one array are one conversation.
func readJSON(in *textfile.Reader, b *builder) error {
	if err := readConversations(in, b); err != nil {
		return err
	}
	var v values
	talk := gathering{field: fConversation, name: "messages", b: b}
	err := jsonfile.Items(in, func(line, list int, text []byte) error {
		if err := v.parse(text); err != nil {
			return err
		}
		if talk.holds(list) || list != 0 && v.isMessage() {
			return talk.add(line, list, text)
		}
		if err := talk.end(); err != nil {
			return err
		}
		return b.add(line, &v, jsonRecord)
	})
	if errors.Is(err, jsonfile.ErrCutShort) && b.rec.format == recordingFormat {
		return b.emit(&record{line: in.Line, skip: string(skipCutLine)})
	} else if err != nil {
		return err
	}
	return talk.end()
}

// barePrompt is the name of a prompt that has none: a line of text, or a string in a JSON array.
var barePrompt = &alias{name: "the prompt", field: fPrompt}

// parse fills v from a JSON object, or from a string, which is a prompt. v refers to raw.
func (v *values) parse(raw []byte) error {
	*v = values{rest: v.rest[:0]}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(raw)
	var err, fault error // of the syntax, and of a field
	switch d.Next() {
	case jx.String:
		v.cell[fPrompt], err = readCell(d, barePrompt)
	case jx.Object:
		err = d.ObjBytes(func(d *jx.Decoder, key []byte) error {
			if d.Next() == jx.Null {
				return d.Skip()
			}
			c, err := readCell(d, lookup(key))
			c.key = key
			if err == nil && fault == nil {
				fault = v.set(c)
			}
			return err
		})
	default:
		return fmt.Errorf("expected a JSON object, found %s", words.Quote(raw))
	}
	if err != nil {
		return invalidJSON(raw, err)
	}
	return fault
}

func readCell(d *jx.Decoder, a *alias) (cell, error) {
	kind := d.Next()
	if kind == jx.String {
		b, err := d.StrAppend(nil)
		return cell{b: b, name: a, quoted: true}, err
	}
	raw, err := d.Raw()
	return cell{b: bytes.TrimSpace(raw), name: a, nested: kind == jx.Array || kind == jx.Object}, err
}

// invalidJSON words a syntax error as encoding/json does, which is plainer than the scanner.
func invalidJSON(raw []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(raw, new(json.RawMessage))); ok {
		return fmt.Errorf("invalid JSON in the record that starts here: %w, near %s", syntax, words.Quote(raw[max(0, syntax.Offset-20):]))
	}
	return fmt.Errorf("invalid JSON in the record that starts here: %w", err)
}

// unmarshal decodes a nested cell; want says, for the error, what it should hold.
func (c cell) unmarshal(into any, want string) error {
	d := json.NewDecoder(bytes.NewReader(c.b))
	d.UseNumber()
	if d.Decode(into) != nil || d.More() {
		return fmt.Errorf("%s is %s; it must be %s, in JSON", c.label(), words.Quote(c.b), want)
	}
	return nil
}

func (c cell) label() string {
	if c.name == nil {
		return string(c.key)
	}
	return c.name.name
}

// items takes a list, and returns the JSON of each item as a cell under the list's key.
func (c *cell) items(want string) ([]cell, error) {
	var list []json.RawMessage
	err := c.unmarshal(&list, want)
	c.taken = true
	items := make([]cell, len(list))
	for i, item := range list {
		items[i] = cell{b: item, key: c.key, name: c.name, nested: true}
	}
	return items, err
}

// object is a JSON object whose fields are passed on to the server, whatever they are.
type object map[string]any

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

// respell writes a field's number one way, also where a sampling setting has it as text.
func respell(key string, v any) any {
	text, ok := v.(string)
	if n, isNumber := v.(json.Number); isNumber {
		text = n.String()
	} else if !ok || !listed(key, numberFields) || aliases[key] == nil || aliases[key].added {
		return v
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(n) < 1<<53 {
		return n
	}
	return v
}

// canonical returns the object with its keys in order and none null, or nil if it is empty.
func (o object) canonical() (json.RawMessage, error) {
	for k, v := range o {
		if v == nil {
			delete(o, k)
		} else {
			o[k] = respell(k, v)
		}
	}
	if len(o) == 0 {
		return nil, nil
	}
	var buf bytes.Buffer
	e := json.NewEncoder(&buf)
	e.SetEscapeHTML(false)
	err := e.Encode(o)
	return bytes.TrimSpace(buf.Bytes()), err
}
