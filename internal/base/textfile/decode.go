// Package textfile turns users' files into text: UTF-8 with LF line ends. A file is in the encoding
// that its byte-order mark says, or else in the one that the user names, or else in UTF-8. Nothing
// is guessed from the content, since a wrong guess would change a prompt in silence.
package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 is the encoding of a file whose user names none. It passes invalid bytes on as they are.
var UTF8 = encoding.Nop

// Encoding returns the encoding with a name that web browsers know, such as windows-1250. "" is UTF8.
func Encoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	switch {
	case name == "" || e == unicode.UTF8:
		return UTF8, nil
	case err != nil || e == encoding.Replacement: // The index has a few names that it cannot decode.
		return nil, errors.New("give a name such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le")
	}
	return e, nil
}

// Undecoded counts the lines in which U+FFFD took the place of bytes that did not decode.
type Undecoded struct{ FirstLine, Lines int }

// decode returns the text of raw, and fills in undecoded as it is read. The two readers are not one
// transform.Chain, which fails where a character straddles the end of its buffer.
func decode(raw io.Reader, e encoding.Encoding, undecoded *Undecoded) io.Reader {
	text := transform.NewReader(raw, keepInvalid{unicode.BOMOverride(e.NewDecoder())})
	return transform.NewReader(text, &lineCleaner{undecoded: undecoded})
}

// Decode returns the text of a small file. Its error is a *LineError of ErrNUL or ErrNotUTF8, and
// the text is whole even then, with U+FFFD for the bytes that did not decode.
func Decode(data []byte) (string, error) {
	var undecoded Undecoded
	text, _ := io.ReadAll(decode(bytes.NewReader(data), UTF8, &undecoded)) // Reading from memory cannot fail.
	err := checkNUL(text)
	if err == nil && undecoded.Lines > 0 {
		err = &LineError{undecoded.FirstLine, ErrNotUTF8}
	}
	return string(text), err
}

// The faults of a file's encoding. Each reads "cause; advice".
var (
	ErrNotUTF8 = errors.New("this line is not UTF-8 text; save the file as UTF-8")
	ErrNUL     = errors.New("a NUL byte: the file is binary, damaged, UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8 text")
)

func checkNUL(text []byte) error {
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		return &LineError{1 + bytes.Count(before, []byte{'\n'}), ErrNUL}
	}
	return nil
}

// keepInvalid tells a decoder's U+FFFD, which stands for bytes that did not decode, from one that the
// file really holds. It turns the first kind into a byte that is invalid in UTF-8.
type keepInvalid struct{ transform.Transformer }

func (k keepInvalid) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = k.Transformer.Transform(dst, src, atEOF)
	unexplained := bytes.Count(dst[:nDst], []byte("\ufffd"))
	for _, spelling := range []string{"\ufffd", "\xfd\xff", "\xff\xfd"} { // in UTF-8 and in UTF-16
		unexplained -= bytes.Count(src[:nSrc], []byte(spelling))
	}
	if unexplained > 0 {
		nDst = copy(dst, bytes.ReplaceAll(dst[:nDst], []byte("\ufffd"), []byte{0xff}))
	}
	return nDst, nSrc, err
}

// A lineCleaner turns CRLF and CR into LF, and each invalid byte into U+FFFD, whose line it counts.
type lineCleaner struct {
	transform.NopResetter
	undecoded *Undecoded
	ended     int  // lines
	counted   int  // the last line in undecoded
	afterCR   bool // an LF would end no further line
}

func (l *lineCleaner) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		r, size := utf8.DecodeRune(src[nSrc:])
		switch {
		case nDst+utf8.UTFMax > len(dst):
			return nDst, nSrc, transform.ErrShortDst
		case isPlain(src[nSrc]):
			size = copyPlain(dst[nDst:], src[nSrc:])
			nDst += size
		case r == '\n' && l.afterCR:
		case r == '\n' || r == '\r':
			dst[nDst] = '\n'
			nDst++
			l.ended++
		case r != utf8.RuneError || size > 1:
			nDst += utf8.EncodeRune(dst[nDst:], r)
		case !atEOF && !utf8.FullRune(src[nSrc:]):
			return nDst, nSrc, transform.ErrShortSrc
		default:
			nDst += utf8.EncodeRune(dst[nDst:], utf8.RuneError)
			l.countUndecoded()
		}
		nSrc += size
		l.afterCR = r == '\r'
	}
	return nDst, nSrc, nil
}

// isPlain reports ASCII that ends no line. Most text is plain, so it is copied in runs.
func isPlain(c byte) bool { return c > '\r' && c < utf8.RuneSelf }

func copyPlain(dst, src []byte) (n int) {
	for limit := min(len(dst), len(src)); n < limit && isPlain(src[n]); {
		n++
	}
	return copy(dst, src[:n])
}

func (l *lineCleaner) countUndecoded() {
	if line := l.ended + 1; line != l.counted {
		l.counted = line
		l.undecoded.FirstLine = cmp.Or(l.undecoded.FirstLine, line)
		l.undecoded.Lines++
	}
}
