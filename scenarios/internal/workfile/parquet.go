package workfile

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/base/textfile"
)

// isParquet looks for the format's mark, and the start of a page's header or of an empty file's footer after it.
func isParquet(file io.ReaderAt) bool {
	var head [5]byte
	_, err := file.ReadAt(head[:], 0)
	return err == nil && string(head[:]) == "PAR1\x15"
}

// parquetReader turns each row of a Parquet file into a JSON record, whose line is the row's number.
type parquetReader struct {
	rows   *parquet.GenericReader[any]
	schema *parquet.Schema
	// invalid is set by text that is not UTF-8.
	invalid bool
}

func readParquet(file io.ReaderAt, size int64, b *builder) (undecoded textfile.Undecoded, _ error) {
	var p parquetReader
	err := guarded(func() error {
		f, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return err
		}
		durations, err := arrowDurations(f)
		p.schema = f.Schema()
		p.rows = parquet.NewGenericReader[any](f, parquet.NewSchema(p.schema.Name(), typedRoot{p.schema, durations}))
		return err
	})
	if err != nil {
		return undecoded, err
	}
	defer p.rows.Close()
	var v values
	for line := 1; ; line++ {
		text, err := p.next()
		if errors.Is(err, io.EOF) {
			return undecoded, nil
		}
		if p.invalid {
			undecoded.Lines++
			if undecoded.FirstLine == 0 {
				undecoded.FirstLine = line
			}
		}
		if err == nil {
			err = v.parse(text)
		}
		if err == nil {
			err = b.add(line, &v, parquetRow)
		}
		if err != nil {
			return undecoded, textfile.At(line, err)
		}
	}
}

// guarded words the library's errors, and the panics with which it meets some damage.
func guarded(read func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a file that is cut short.
			err = fmt.Errorf("the Parquet data is damaged or cut short (%s); copy the file again", err.Error())
		}
	}()
	return read()
}

func (p *parquetReader) next() (text []byte, err error) {
	p.invalid = false
	err = guarded(func() error {
		row := []any{map[string]any{}}
		if n, err := p.rows.Read(row); n == 0 {
			return cmp.Or(err, io.ErrNoProgress)
		}
		text, err = json.Marshal(p.plain(row[0], p.schema))
		return err
	})
	if len(text) > maxRecord {
		return nil, fmt.Errorf("the row is larger than the limit of %d MiB", maxRecord>>20)
	}
	return text, err
}

// plain returns a value as JSON would have it. Parquet gives every object the keys of all, so null ones are dropped.
func (p *parquetReader) plain(value any, node parquet.Node) any {
	switch v := value.(type) {
	case map[string]any:
		for _, f := range node.Fields() {
			if inner := p.plain(v[f.Name()], f); inner != nil {
				v[f.Name()] = inner
			} else {
				delete(v, f.Name())
			}
		}
	case []any:
		element := elementOf(node)
		for i := range v {
			v[i] = p.plain(v[i], element)
		}
	case []byte:
		return p.plain(string(v), node)
	case string:
		if kind := media.TypeOf([]byte(v[:min(len(v), 16)])); kind != "" && logicalType(node) == nil && !utf8.ValidString(v) {
			return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString([]byte(v))
		}
		p.invalid = p.invalid || !utf8.ValidString(v) && logicalType(node) != nil
	case float32:
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return p.plain(shortest, node)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) { // as pandas writes what is missing
			return nil
		}
	case deprecated.Int96: // nanoseconds into a Julian day
		const unixDay = 2440588
		return time.Unix((int64(v[2])-unixDay)*86400, int64(v[1])<<32|int64(v[0])).UTC()
	}
	return value
}

func logicalType(node parquet.Node) format.LogicalTypeValue {
	if t := node.Type().LogicalType(); t != nil {
		return t.Value
	}
	return nil
}

// elementOf returns the node of a list's items, which lies beneath a repeated group.
func elementOf(list parquet.Node) parquet.Node {
	if _, isList := logicalType(list).(*format.ListType); !isList {
		return list
	}
	repeated := list.Fields()[0]
	if fields := repeated.Fields(); len(fields) == 1 {
		return fields[0]
	}
	return repeated
}
