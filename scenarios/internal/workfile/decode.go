package workfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const bom = "\xef\xbb\xbf"

var binaryKinds = []struct{ magic, advice string }{
	{"PK\x03\x04", "an Excel workbook or a zip archive; save the sheet as CSV, or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file; export it as CSV or JSONL"},
	{"ARROW1\x00", "an Arrow file; export it as CSV or JSONL"},
	{"SQLite format 3\x00", "a SQLite database; export the table as CSV"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
	{"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"},
	{"BZh91AY", "compressed with bzip2; unpack it, or use gzip"},
	{"%PDF-", "a PDF; save the prompts as plain text"},
	{`{\rtf`, "rich text; save it as plain text"},
	{"version https://git-lfs", "a Git LFS pointer, not the data; fetch the data with git lfs pull"},
	{"<!DOCTYPE html", "a web page; download the raw file instead"},
	{"<!doctype html", "a web page; download the raw file instead"},
}

// decode undoes gzip, wide encodings, a byte-order mark and CR line ends. Windows-1252 is left for
// toUTF8, since nothing at the start of a file tells it from UTF-8.
func decode(ctx context.Context, raw io.Reader) (io.Reader, error) {
	r := bufio.NewReaderSize(raw, 64<<10)
	head, err := r.Peek(512)
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		z, zerr := gzip.NewReader(r)
		if zerr != nil {
			return nil, damagedGzip(zerr)
		}
		r = bufio.NewReaderSize(gzipReader{z}, 64<<10)
		head, err = r.Peek(512)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	has := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	for _, k := range binaryKinds {
		if has(k.magic) {
			return nil, errors.New("this is " + k.advice)
		}
	}
	var text io.Reader = r
	switch {
	case has(bom):
		_, _ = r.Discard(len(bom)) // Peek has shown these bytes.
	case has("\xff\xfe\x00\x00"), has("\x00\x00\xfe\xff"):
		text = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder().Reader(r)
	case has("\xff\xfe"), has("\xfe\xff"), wide(head, 1):
		text = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(r)
	case wide(head, 0):
		text = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(r)
	}
	return &newlineReader{ctx: ctx, r: text}, nil
}

// wide reports UTF-16 without a mark: zeros in most bytes of one parity, and hardly any of the other.
func wide(head []byte, parity int) bool {
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	return zeros[parity] > len(head)/4 && zeros[1-parity] <= len(head)/64
}

type gzipReader struct{ z *gzip.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.z.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

func damagedGzip(err error) error {
	return fmt.Errorf("the gzip data is damaged or cut short (%w); copy the file again", err)
}

// newlineReader turns CRLF and CR into LF, and ends the reading when its context does.
type newlineReader struct {
	ctx     context.Context
	r       io.Reader
	afterCR bool
}

func (nr *newlineReader) Read(p []byte) (int, error) {
	if err := nr.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := nr.r.Read(p)
	if !nr.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	out := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			out = append(out, '\n')
		} else if c != '\n' || !nr.afterCR {
			out = append(out, c)
		}
		nr.afterCR = c == '\r'
	}
	return len(out), err
}

var errEncoding = errors.New("the text is neither UTF-8 nor Windows-1252; save the file as UTF-8")

// toUTF8 reads invalid UTF-8 as Windows-1252, unless it looks like damaged UTF-8 or like the code
// page of another script, where whole words are made of high bytes.
func toUTF8(b []byte) ([]byte, error) {
	if utf8.Valid(b) {
		return b, nil
	}
	out := make([]byte, 0, len(b)+16)
	run := 0
	for i, c := range b {
		if c < utf8.RuneSelf {
			out, run = append(out, c), 0
			continue
		}
		r := charmap.Windows1252.DecodeByte(c)
		_, size := utf8.DecodeRune(b[i:])
		// "ß“" and "é\u00a0»" are valid UTF-8 by chance; these lead bytes start Western text in UTF-8.
		isUTF8 := size > 1 && (c == 0xc2 || c == 0xc3 || c == 0xe2)
		run++
		if run > 3 || r == utf8.RuneError || isUTF8 {
			return nil, errEncoding
		}
		out = utf8.AppendRune(out, r)
	}
	return out, nil
}
