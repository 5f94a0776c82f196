package jsonfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// ErrCutShort matches the errors for a file that ends within a record or an array.
var ErrCutShort = errors.New("the file may be cut short")

// Records visits JSON objects that follow one another, a line each or indented, bare or in arrays,
// and the strings in such arrays. It only finds where each ends, so that errors have a line and one
// record is in memory at a time. A record is valid during its visit.
func Records(in *textfile.Reader, visit func(line int, record []byte) error) error {
	return Items(in, func(line, _ int, record []byte) error { return visit(line, record) })
}

// Items is Records, and also tells which array each record is in: they are numbered from 1, and 0 is none.
// An array may hold arrays.
func Items(in *textfile.Reader, visit func(line, list int, record []byte) error) error {
	return items(in, false, visit)
}

// ItemsOfOne is Items for the one array with which the text starts. It leaves what follows unread.
func ItemsOfOne(in *textfile.Reader, visit func(line, list int, record []byte) error) error {
	return items(in, true, visit)
}

// RestOfRecord reads on to the end of an object, of which start holds the first members, each of them whole.
func RestOfRecord(in *textfile.Reader, start []byte) ([]byte, error) { return readRecord(in, start) }

func items(in *textfile.Reader, one bool, visit func(line, list int, record []byte) error) error {
	var record []byte
	var opened int // the line of the outer array being read
	var depth, lists int
	for {
		c, _, err := in.ReadRune()
		line := in.Line + 1
		switch {
		case errors.Is(err, io.EOF) && opened != 0:
			return textfile.Errorf(opened, "the array that opens here is never closed; %w", ErrCutShort)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case c == '\n':
			in.Line++
		case c == ' ', c == '\t', c == ',', c == '\ufeff': // Joined files have byte-order marks inside.
		case c == '[' && depth < 2:
			opened = cmp.Or(opened, line)
			depth++
			lists++
		case c == ']' && depth > 0:
			depth--
			if depth == 0 && one {
				return nil
			} else if depth == 0 {
				opened = 0
			}
		case c == '{', c == '"' && depth == 1:
			record, err = readRecord(in, append(record[:0], byte(c)))
			if err == nil {
				err = textfile.At(line, visit(line, lists*min(depth, 1), record))
			}
		default:
			_ = in.UnreadRune() // It follows a successful ReadRune.
			var rest []byte
			if rest, err = in.Next(); err == nil && !IsDecoration(rest) {
				err = textfile.Errorf(line, "expected a JSON object, found %s; repair or remove it", words.Quote(rest))
			}
		}
		if err != nil {
			return err
		}
	}
}

// readRecord extends record, which holds the first byte of an object or a string, to the value's end.
func readRecord(in *textfile.Reader, record []byte) ([]byte, error) {
	line := in.Line + 1
	depth, quoted, escaped := 1, false, false
	if record[0] == '"' {
		depth, quoted = 0, true
	}
	for depth > 0 || quoted {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil, textfile.Errorf(line, "the JSON record that starts here is never closed; %w", ErrCutShort)
		} else if err != nil {
			return nil, err
		}
		chunk, _ := in.Peek(in.Buffered())
		n := 0
		for ; n < len(chunk) && (depth > 0 || quoted); n++ {
			switch c := chunk[n]; {
			case c == '\n' && quoted:
				return nil, textfile.Errorf(in.Line+1, `the line ends inside a JSON string; close the string, or write the line break as \n`)
			case c == '\n':
				in.Line++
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
		}
		record = append(record, chunk[:n]...)
		_, _ = in.Discard(n) // These bytes are buffered.
		if len(record) > in.MaxRecord {
			return nil, textfile.Errorf(line, "the JSON record that starts here is not closed within the limit of %d MiB", in.MaxRecord>>20)
		}
	}
	return record, nil
}

// IsDecoration reports a blank line, a comment or a Markdown fence, which people leave around data.
func IsDecoration(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#' || bytes.HasPrefix(line, []byte("//")) || IsFence(line)
}

// IsFence reports a line that opens or closes a block of code in Markdown.
func IsFence(line []byte) bool {
	return bytes.HasPrefix(line, []byte("```")) && !bytes.ContainsAny(line[3:], " `")
}
