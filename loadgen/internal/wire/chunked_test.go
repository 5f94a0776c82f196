package wire

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// These are defaults: -rapid.seed=0 on the command line draws a new seed.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// dechunk returns the body, what follows it on the connection, and the error that ended it.
func dechunk(r io.Reader) (data, rest string, err error) {
	b := body{in: bufio.NewReaderSize(r, readBufferSize), chunked: true}
	var all []byte
	for err == nil {
		var p []byte
		p, err = b.next()
		all = append(all, p...)
	}
	after, _ := io.ReadAll(b.in)
	return string(all), string(after), err
}

func TestAnyChunkingGivesWhatTheStandardLibraryGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var wire string
		for _, data := range rapid.SliceOfN(rapid.StringMatching("[a0\r\n;]{1,4}"), 0, 6).Draw(t, "chunks") {
			data = strings.Repeat(data, rapid.IntRange(1, 2000).Draw(t, "times"))
			size := rapid.SampledFrom([]string{"%x", "%X", "%08x", "%x;a=b", "%x "}).Draw(t, "size")
			wire += fmt.Sprintf(size+"\r\n%s\r\n", len(data), data)
		}
		wire += "0\r\n" + rapid.SampledFrom([]string{"", "Trailer: x\r\n"}).Draw(t, "trailer") + "\r\n"
		want, err := io.ReadAll(httputil.NewChunkedReader(strings.NewReader(wire)))
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range []io.Reader{strings.NewReader(wire + "next"), iotest.OneByteReader(strings.NewReader(wire + "next"))} {
			if got, rest, err := dechunk(r); got != string(want) || rest != "next" || !errors.Is(err, io.EOF) {
				t.Fatalf("it gives %q and %v, and leaves %q", got, err, rest)
			}
		}
		cut := rapid.IntRange(0, len(wire)-1).Draw(t, "cut")
		if got, _, err := dechunk(strings.NewReader(wire[:cut])); !errors.Is(err, io.ErrUnexpectedEOF) || !strings.HasPrefix(string(want), got) {
			t.Fatalf("cut short, it gives %q and %v", got, err)
		}
	})
}

func TestBrokenChunking(t *testing.T) {
	for _, wire := range []string{
		"-1\r\n", "\r\n", "0x1\r\n", "8000000000000000\r\n", "1\r\nab\r\n", strings.Repeat("0", 2*readBufferSize), "0\r\n" + strings.Repeat("a: b\r\n", 200),
	} {
		if _, _, err := dechunk(strings.NewReader(wire)); !errors.Is(err, ErrFraming) {
			t.Errorf("%.20q gives %v", wire, err)
		}
	}
}

func TestATrailerMayBeLongerThanTheBuffer(t *testing.T) {
	timing := strings.Repeat("a;dur=1,", 300)
	b := body{in: bufio.NewReaderSize(strings.NewReader("0\r\nServer-Timing: "+timing+"\r\n\r\n"), 512), head: new(http.Response), chunked: true}
	if _, err := b.next(); !errors.Is(err, io.EOF) || b.head.Trailer.Get("Server-Timing") != timing {
		t.Errorf("got %v and %.40q", err, b.head.Trailer)
	}
}

func httpChunk(data string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(data), data) }

const plainEvent = `data: {"choices":[{"text":"a"}]}` + "\n\n"

func TestWhichChunksAreMidStreamEvents(t *testing.T) {
	plain := httpChunk(plainEvent)
	for wire, want := range map[string]bool{
		plain: true, httpChunk("event: delta\n" + plainEvent): true,
		"": false, plain[1:]: false, plain[:len(plain)-1]: false, plain + plain: false, plain + "0\r\n\r\n": false,
		httpChunk(plainEvent + plainEvent): false, httpChunk("data: [DONE]\n\n"): false, httpChunk(`data: {"error":"x"}` + "\n\n"): false,
	} {
		if isMidStreamEvent([]byte(wire)) != want {
			t.Errorf("%q is plain: %v", wire, !want)
		}
	}
}

func FuzzDechunk(f *testing.F) {
	for _, seed := range []string{"2\r\nab\r\n0\r\n\r\n", "1;x\r\na\r\n0\r\na: b\r\n\r\n", "1\na\n0\n\n", "ff\r\na", httpChunk(plainEvent)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, wire string) {
		got, _, err := dechunk(strings.NewReader(wire))
		if slow, _, slowErr := dechunk(iotest.OneByteReader(strings.NewReader(wire))); slow != got || !errors.Is(slowErr, err) {
			t.Errorf("byte by byte it gives %q and %v, and whole %q and %v", slow, slowErr, got, err)
		}
		if isMidStreamEvent([]byte(wire)) && (!errors.Is(err, io.ErrUnexpectedEOF) || !strings.HasSuffix(got, "}\n\n")) {
			t.Errorf("it is taken for plain, and gives %q and %v", got, err)
		}
		if want, refused := io.ReadAll(httputil.NewChunkedReader(strings.NewReader(wire))); refused == nil && got != string(want) {
			t.Errorf("it gives %q, and the standard library %q", got, want)
		}
	})
}
