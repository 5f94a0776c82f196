package workfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/go-faster/jx"
)

// readJSON reads records that follow one another, a line each or indented, bare or in arrays. It
// only finds where each ends, so that errors have a line and one record is in memory at a time.
func readJSON(in *lines, b *builder) error {
	var (
		v      values
		buf    []byte
		opened int // the line of the array being read
	)
	for {
		c, err := in.r.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && opened != 0:
			return errAt(opened, "the array that opens here is never closed; the file may be cut short")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case c == '\n':
			in.n++
		case c == ' ', c == '\t', c == ',', bytes.IndexByte([]byte(bom), c) >= 0:
		case c == '[' && opened == 0:
			opened = in.n + 1
		case c == ']' && opened != 0:
			opened = 0
		case c == '{', c == '"' && opened != 0:
			line := in.n + 1
			if buf, err = frame(in, append(buf[:0], c)); err != nil {
				return err
			}
			if err := v.parse(buf); err != nil {
				return &lineError{line, err}
			}
			if err := b.add(line, &v, jsonRecord); err != nil {
				return err
			}
		default:
			_ = in.r.UnreadByte() // It follows a successful ReadByte.
			rest, err := in.next()
			if err != nil {
				return err
			}
			if !isDecoration(rest) {
				return errAt(in.n, "expected a JSON object, found %s; repair or remove it", show(rest))
			}
		}
	}
}

// frame extends buf, which holds the first byte of an object or a string, to the value's end.
func frame(in *lines, buf []byte) ([]byte, error) {
	line := in.n + 1
	depth, quoted, escaped := 1, false, false
	if buf[0] == '"' {
		depth, quoted = 0, true
	}
	for len(buf) <= maxRecord {
		if _, err := in.r.Peek(1); errors.Is(err, io.EOF) {
			return nil, errAt(line, "the JSON record that starts here is never closed; the line or the file may be cut short")
		} else if err != nil {
			return nil, err
		}
		chunk, _ := in.r.Peek(in.r.Buffered())
		end := len(chunk)
		for i, c := range chunk {
			switch {
			case c == '\n':
				in.n++
				if quoted {
					return nil, errAt(in.n, `the line ends inside a JSON string; close the string, or write the line break as \n`)
				}
			case escaped:
				escaped = false
			case quoted:
				quoted, escaped = c != '"', c == '\\'
			case c == '"':
				quoted = true
			case c == '{':
				depth++
			case c == '}':
				depth--
			}
			if depth == 0 && !quoted {
				end = i + 1
				break
			}
		}
		buf = append(buf, chunk[:end]...)
		_, _ = in.r.Discard(end) // These bytes are buffered.
		if depth == 0 && !quoted && len(buf) <= maxRecord {
			return buf, nil
		}
	}
	return nil, errAt(line, "the JSON record that starts here is not closed within the limit of %d MiB", maxRecord>>20)
}

var bareString = &alias{name: "the prompt", field: fPrompt}

// parse fills v from a JSON object, or from a string, which is a prompt. v refers to raw.
func (v *values) parse(raw []byte) error {
	raw, err := toUTF8(raw)
	if err != nil {
		return err
	}
	*v = values{}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(raw)
	var fault error
	switch d.Next() {
	case jx.String:
		v.cell[fPrompt], err = readCell(d, bareString)
	case jx.Object:
		v.object = raw
		err = d.ObjBytes(func(d *jx.Decoder, key []byte) error {
			a := lookup(key)
			if a == nil || d.Next() == jx.Null {
				return d.Skip()
			}
			c, err := readCell(d, a)
			if err == nil && fault == nil {
				fault = v.set(c)
			}
			return err
		})
	default:
		return fmt.Errorf("expected a JSON object, found %s", show(raw))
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
		return cell{b: b, name: a}, err
	}
	raw, err := d.Raw()
	return cell{bytes.TrimSpace(raw), a, kind == jx.Array || kind == jx.Object}, err
}

// invalidJSON words a syntax error as encoding/json does, which is plainer than the scanner.
func invalidJSON(raw []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(raw, new(json.RawMessage))); ok {
		return fmt.Errorf("invalid JSON in the record that starts here: %w, near %s", syntax, show(raw[max(0, syntax.Offset-20):]))
	}
	return fmt.Errorf("invalid JSON in the record that starts here: %w", err)
}

// unmarshal decodes a nested cell; want says, for the error, what it should hold.
func (c cell) unmarshal(into any, want string) error {
	b, err := toUTF8(c.b)
	if err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(b))
	d.UseNumber()
	if d.Decode(into) != nil || d.More() {
		return fmt.Errorf("%s is %s; it must be %s, in JSON", c.name.name, show(c.b), want)
	}
	return nil
}

// object is a JSON object whose fields are passed on to the server, whatever they are.
type object map[string]any

// respell writes a field's number one way, also where a sampling setting has it as text.
func respell(key string, v any) any {
	text, ok := v.(string)
	if n, isNumber := v.(json.Number); isNumber {
		text = n.String()
	} else if !ok || !slices.Contains(numericFields, key) {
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
