package textfile

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func readAll(t *testing.T, raw io.Reader, name string) (string, Undecoded) {
	t.Helper()
	e, err := Encoding(name)
	if err != nil {
		t.Fatal(err)
	}
	r := NewReader(raw, e, 1<<20)
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text), r.Undecoded
}

func TestBytesToText(t *testing.T) {
	many := strings.Repeat("Dzień €\n", 50_000) // more than any buffer holds
	for name, c := range map[string]struct {
		data, encoding, want string
		undecoded            Undecoded
	}{
		"UTF-8":                   {data: "Dzień", want: "Dzień"},
		"line ends":               {data: "a\r\nb\rc\r\r\nd\n", want: "a\nb\nc\n\nd\n"},
		"a mark":                  {data: "\ufeffDzień", want: "Dzień"},
		"UTF-16LE":                {data: "\xff\xfeD\x00\x44\x01\r\x00\n\x00", want: "Dń\n"},
		"UTF-16BE":                {data: "\xfe\xff\x00D\x01\x44", want: "Dń"},
		"UTF-16 by name":          {data: "\x00D\x01\x44", encoding: "utf-16be", want: "Dń"},
		"a code page by name":     {data: "Dzie\xf1", encoding: "Windows-1250", want: "Dzień"},
		"two bytes a letter":      {data: "\x93\xfa\x96\x7b", encoding: "shift_jis", want: "日本"},
		"a mark beats a name":     {data: "\ufeffDzień", encoding: "windows-1250", want: "Dzień"},
		"mojibake stays":          {data: "cafÃ©", want: "cafÃ©"},
		"a real U+FFFD":           {data: "a\ufffd", want: "a\ufffd"},
		"a real U+FFFD in UTF-16": {data: "\xff\xfe\xfd\xff", want: "\ufffd"},

		"no guess":           {"a\rDzie\xf1\r\nb\n\xe9\xe9", "", "a\nDzie\ufffd\nb\n\ufffd\ufffd", Undecoded{2, 2}},
		"real and not":       {"\ufffd\n\xf1\n\ufffd", "utf-8", "\ufffd\n\ufffd\n\ufffd", Undecoded{2, 1}},
		"after a mark":       {"\ufeffa\n\xf1", "", "a\n\ufffd", Undecoded{2, 1}},
		"half a surrogate":   {"\xff\xfe\n\x00\x00\xd8a\x00", "", "\n\ufffda", Undecoded{2, 1}},
		"UTF-16 cut short":   {"\xff\xfea\x00b", "", "a\ufffd", Undecoded{1, 1}},
		"the wrong encoding": {"a\n\x81", "windows-1250", "a\n\ufffd", Undecoded{2, 1}},
		"far down":           {many + "\xf1\n" + many, "", many + "\ufffd\n" + many, Undecoded{50_001, 1}},
	} {
		for _, raw := range []io.Reader{strings.NewReader(c.data), iotest.OneByteReader(strings.NewReader(c.data))} {
			if text, undecoded := readAll(t, raw, c.encoding); text != c.want || undecoded != c.undecoded {
				t.Errorf("%s: got %.40q and %+v, want %.40q and %+v", name, text, undecoded, c.want, c.undecoded)
			}
		}
	}
}

func TestCharactersStraddleBuffersAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word ", "é", "€", "😀", "\ufffd", "\r\n"}
	for range 50 {
		var b strings.Builder
		for range 20_000 {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(b.String())
		for _, data := range []string{b.String(), wide} {
			text, undecoded := readAll(t, strings.NewReader(data), "")
			if text != strings.ReplaceAll(b.String(), "\r", "") || undecoded.Lines > 0 {
				t.Fatalf("the text changed, or has %+v", undecoded)
			}
		}
	}
}

func TestUnknownEncodings(t *testing.T) {
	for _, name := range []string{"polish", "iso-2022-kr"} {
		if _, err := Encoding(name); err == nil {
			t.Errorf("%s is taken", name)
		}
	}
}

func TestDecodeNamesTheLineAndTheCause(t *testing.T) {
	for data, want := range map[string]LineError{
		"a\r\ncaf\xe9":                  {2, ErrNotUTF8},
		"a\x00\xe9\x00":                 {1, ErrNUL}, // UTF-16 without a mark
		"\xff\xfe\x00\x00a\x00\x00\x00": {1, ErrNUL}, // UTF-32
	} {
		_, err := Decode([]byte(data))
		if got, ok := errors.AsType[*LineError](err); !ok || *got != want {
			t.Errorf("%q: got %v, want %v", data, err, &want)
		}
	}
}

func TestLinesUpToTheLimit(t *testing.T) {
	text := "a\n" + strings.Repeat("b", 3*headSize) + "\n\n" + strings.Repeat("c", 1<<20+1)
	var lengths []int
	err := NewReader(strings.NewReader(text), UTF8, 1<<20).Each(func(line []byte) error {
		lengths = append(lengths, len(line))
		return nil
	})
	if !slices.Equal(lengths, []int{1, 3 * headSize, 0}) || err == nil || err.Error() != "4: the line is longer than the limit of 1 MiB" {
		t.Errorf("lines of %v bytes, and then %v", lengths, err)
	}
}

// FuzzUTF8 holds the reader to the standard library's idea of invalid bytes.
func FuzzUTF8(f *testing.F) {
	f.Add("é\r\n\xe2\x82\n\ufffd\r\xf0\x9f")
	f.Fuzz(func(t *testing.T, data string) {
		data = "no mark " + data
		plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(data)
		var want Undecoded
		for i, line := range slices.Backward(strings.Split(plain, "\n")) {
			if !utf8.ValidString(line) {
				want = Undecoded{i + 1, want.Lines + 1}
			}
		}
		text, got := readAll(t, iotest.HalfReader(strings.NewReader(data)), "")
		if text != string([]rune(plain)) || got != want {
			t.Errorf("got %q and %+v, want %+v", text, got, want)
		}
	})
}
