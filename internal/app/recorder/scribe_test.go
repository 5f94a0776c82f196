package recorder

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/sim/simtest"
)

func stream(frames ...string) string {
	return "data: " + strings.Join(frames, "\r\n\r\ndata: ") + "\r\n\r\n"
}

const hello, bye = `{"choices":[{"delta":{"content":"Hello"}}]}`, `{"choices":[{"delta":{},"finish_reason":"stop"}]`

var exchanges = []struct{ path, request, reply, want string }{
	{chatPath, chat("", "a", "b"), completion("Yes.", 50), "chat ok 50 9 -1 []"},
	{chatPath, chat(`"n":3,`, "a", "b"), completion("Yes.", 50), "chat ok 50 3 -1 []"},
	{
		chatPath, chat("", "a", "b"),
		stream(hello, bye+"}", `{"usage":{"prompt_tokens":40,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":32}}}`, "[DONE]"),
		"chat ok 40 2 32 []",
	},
	{chatPath, chat("", "a", "b"), stream(hello, bye+`,"timings":{"cache_n":30,"prompt_n":7,"predicted_n":2}}`), "chat ok 37 2 30 []"},
	{chatPath, chat("", "a", strings.Repeat("b", 359)), stream(hello, hello, hello, bye+"}"), "chat ok 100 3 -1 [output_length input_length]"},
	{chatPath, chat("", "a", "b"), stream(hello, `{"error":{"message":"busy"}}`, "[DONE]"), "chat failed 0 0 -1 []"},
	{"/v1/completions", `{"prompt":[1,2,3]}`, `{"choices":[{"text":"a"}],"usage":{"prompt_tokens":3,"completion_tokens":1}}`, "completions ok 3 1 -1 []"},
	{"/v1/embeddings", `{"input":["a","b"]}`, `{"data":[{"index":0,"embedding":[1]}],"usage":{"prompt_tokens":6,"total_tokens":6}}`, "embeddings ok 6 0 -1 []"},
	{"/v2/rerank", `{"query":"q","documents":["a"]}`, `{"results":[{"index":0,"score":1}],"usage":{"total_tokens":9}}`, "rerank ok 9 0 -1 []"},
	{"/rerank", `{"query":"pets","texts":["a cat, a dog"]}`, `[{"index":0,"score":1}]`, "rerank ok 5 0 -1 [input_length]"},
	{
		"/v1/responses", `{"input":"Hi"}`,
		`{"status":"completed","output":[{"type":"function_call","name":"ls","arguments":"{}"}],"usage":{"input_tokens":8,"output_tokens":4}}`,
		"responses tool-call 8 4 -1 []",
	},
	{
		"/v1/messages?beta=true", chat("", "a", "b"), stream(
			`{"type":"message_start","message":{"usage":{"input_tokens":500,"cache_read_input_tokens":200,"cache_creation_input_tokens":30,"output_tokens":1}}}`,
			`{"type":"content_block_start","content_block":{"type":"tool_use","name":"ls","input":{}}}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":12}}`, `{"type":"message_stop"}`),
		"messages tool-call 730 12 200 []",
	},
	{
		"/v1/messages", chat("", "a", "b"),
		`{"type":"message","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn","usage":{"input_tokens":5,"cache_read_input_tokens":20,"output_tokens":2}}`,
		"messages ok 25 2 20 []",
	},
}

func TestLengthsAreTheServersOrMarked(t *testing.T) {
	for _, c := range exchanges {
		simtest.Run(t, func(t *simtest.T) {
			r := start(t, t.Serve(always(c.reply)), false, new(fakeDisk))
			r.post(c.path, c.request)
			var got string
			for _, row := range r.rows() {
				cached := -1
				if row.Cached != nil {
					cached = *row.Cached
				}
				got += fmt.Sprintln(row.API, row.Outcome, row.Input, row.Output, cached, row.Estimated)
			}
			if got != c.want+"\n" {
				t.Errorf("%s\ngives %s, want %s", c.reply, got, c.want)
			}
		})
	}
}

func TestCompressedBodiesAreReadAndPassAsTheyAre(t *testing.T) {
	for name, writer := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) },
		"zstd": func(w io.Writer) io.WriteCloser {
			z, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
			return z
		},
	} {
		pack := func(text string) string {
			var packed bytes.Buffer
			w := writer(&packed)
			fmt.Fprint(w, text)
			w.Close()
			return packed.String()
		}
		simtest.Run(t, func(t *simtest.T) {
			sent := pack(completion("Yes.", 50))
			r := start(t, t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Encoding", name)
				always(sent)(w, r)
			})), false, new(fakeDisk))
			_, reply := r.post(chatPath, pack(chat("", "a", "b")), "Content-Encoding", name)
			if rows := r.rows(); reply != sent || len(rows) != 1 || rows[0].Input != 50 || rows[0].Model != "sim" {
				t.Errorf("%s: the reply is %q, and the file\n%s", name, reply, r.disk.data)
			}
		})
	}
}

func TestNoSecretIsStoredAndTextOnlyIfAsked(t *testing.T) {
	secrets := []string{"sk-bearer-0123", "sk-ant-4567890", "query-secret-1", "url-secret-22", "field-secret-3", "header-value-4"}
	texts := []string{"confidential", "launch_rocket", "password", "Certainly"}
	body := chat(`"api_key":"field-secret-3","tools":[{"name":"launch_rocket","input_schema":{"password":{"description":"of the silo"}}}],`,
		"This is confidential.", "My keys are "+strings.Join(secrets[:5], " and "))
	var hashes [][]uint64
	for _, keepText := range []bool{false, true} {
		simtest.Run(t, func(t *simtest.T) {
			r := start(t, t.Serve(always(completion("Certainly, sk-bearer-0123.", 50)))+"?key=url-secret-22", keepText, new(fakeDisk))
			r.post(chatPath+"?token=query-secret-1", body, "Authorization", "Bearer sk-bearer-0123", "X-Api-Key", "sk-ant-4567890", "X-Team", "header-value-4")
			hashes = append(hashes, r.rows()[0].Blocks)
			stored := string(r.disk.data) + r.summary.String()
			for _, text := range slices.Concat(secrets, texts, []string{"of the silo"}) {
				if strings.Contains(stored, text) != (keepText && !slices.Contains(secrets, text)) {
					t.Errorf("keeping text is %v, and %q is wrongly in or not in\n%s", keepText, text, stored)
				}
			}
		})
	}
	if len(hashes[0]) != 3 || slices.ContainsFunc(hashes[0], func(id uint64) bool { return slices.Contains(hashes[1], id) }) {
		t.Errorf("two recordings of one prompt have the hashes %v", hashes)
	}
}

func TestMemoryIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	r := recent[int]{generation: 8}
	for i := range 1000 {
		r.put(uint64(i), i)
		if _, ok := r.get(0); !ok || len(r.young)+len(r.older) > 16 {
			t.Fatalf("after %d, it holds %v and %v", i, r.young, r.older)
		}
	}
}

func FuzzAnyExchangeIsWrittenOrCounted(f *testing.F) {
	for _, c := range exchanges {
		f.Add(c.path, c.request, c.reply)
	}
	f.Fuzz(func(t *testing.T, path, request, reply string) {
		path, _, _ = strings.Cut(path, "?")
		route := protocol.ForPath(path)
		if route == nil {
			return
		}
		d, counts := new(fakeDisk), newTally("", "", true)
		s := newScribe(d, counts, strings.Clone, true, func() {})
		for _, body := range []string{request, request, strings.Replace(request, `"b"`, `"b, and then a good deal more"`, 1)} {
			x := &exchange{route: route, status: http.StatusOK}
			x.request.held, x.reply.held = new(atomic.Int64), new(atomic.Int64)
			fmt.Fprint(&x.request, body)
			fmt.Fprint(&x.reply, reply)
			counts.seen()
			s.write(x)
		}
		if rows, lost := bytes.Count(d.data, []byte("\n")), counts.summary().Lost(); rows+lost != 3 {
			t.Errorf("%d rows were written, and %d lost", rows, lost)
		}
	})
}

func TestRowsAreWrittenAsTheReadersSampleHasThem(t *testing.T) {
	sample, err := os.ReadFile("../../../scenarios/internal/workfile/testdata/recording-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(sample) {
		var r row
		if err := json.Unmarshal(line, &r); err != nil || !bytes.Equal(appendJSON(nil, &r), line) {
			t.Errorf("%s is written as\n%s%v", line, appendJSON(nil, &r), err)
		}
	}
}
