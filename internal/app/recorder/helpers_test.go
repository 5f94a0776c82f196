package recorder

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing/synctest"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/target/endpoint"
)

// A fakeDisk can be full, or stuck until a channel is closed.
type fakeDisk struct {
	mu    sync.Mutex
	data  []byte
	room  int // 0 for no limit
	stuck chan struct{}
}

func (d *fakeDisk) Write(p []byte) (int, error) {
	if d.stuck != nil {
		<-d.stuck
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.room - len(d.data); d.room > 0 && n < len(p) {
		d.data = append(d.data, p[:n]...)
		return n, syscall.ENOSPC
	}
	d.data = append(d.data, p...)
	return len(p), nil
}

func (d *fakeDisk) Truncate(size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.data = d.data[:size]
	return nil
}

func (d *fakeDisk) Close() error { return nil }

// leave sets the bytes that the disk has left, once the rows so far are on it.
func (d *fakeDisk) leave(bytes int) {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.room = len(d.data) + bytes
}

type recording struct {
	t        *simtest.T
	url      string
	disk     *fakeDisk
	warnings []string
	summary  Summary
	end      func()
}

func start(t *simtest.T, serverURL string, keepText bool, d *fakeDisk) *recording {
	t.Helper()
	server, err := endpoint.New(endpoint.Settings{URL: serverURL, Proxy: "none"})
	t.Must(err)
	listener, err := network.Listen(t.Context(), "127.0.0.1:0")
	t.Must(err)
	r := &recording{t: t, url: "http://" + listener.Addr().String(), disk: d}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		r.summary, err = serve(ctx, listener, server, d, Options{
			Path: "my trace.jsonl", KeepText: keepText, Listening: func(string) {}, Warn: func(w string) { r.warnings = append(r.warnings, w) },
		})
	})
	r.end = func() {
		cancel()
		running.Wait()
		t.Must(err)
	}
	t.Cleanup(r.end)
	return r
}

// rows ends the recording.
func (r *recording) rows() (rows []row) {
	r.t.Helper()
	r.end()
	for line := range bytes.Lines(r.disk.data) {
		var one row
		r.t.Must(json.Unmarshal(line, &one))
		rows = append(rows, one)
	}
	return rows
}

// post sends a body, and headers as names and values in turn.
func (r *recording) post(path, body string, header ...string) (status int, reply string) {
	r.t.Helper()
	request, err := http.NewRequest(http.MethodPost, r.url+path, strings.NewReader(body))
	r.t.Must(err)
	request.Header.Set("Accept-Encoding", "gzip, deflate, br, zstd")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := r.t.Client().Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

const chatPath = "/v1/chat/completions"

// prose returns so many words, of which each is one token to the simulator.
func prose(seed uint64, words int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	var b strings.Builder
	for i := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		for range 3 + random.IntN(3) {
			b.WriteByte(byte('a' + random.IntN(26)))
		}
	}
	return b.String()
}

// chat returns a body with a system message, and then the user's and the assistant's in turn.
func chat(fields string, texts ...string) string {
	messages := make([]string, len(texts))
	for i, text := range texts {
		role := [...]string{assistant, "user"}[i%2]
		if i == 0 {
			role = "system"
		}
		messages[i] = fmt.Sprintf(`{"role":%q,"content":%s}`, role, bytes.TrimSpace(appendJSON(nil, text)))
	}
	return `{"model":"sim",` + fields + `"messages":[` + strings.Join(messages, ",") + `]}`
}

func completion(text string, input int) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":%q},"finish_reason":"stop"}],"usage":{"prompt_tokens":%d,"completion_tokens":9}}`, text, input)
}

func always(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, reply)
	}
}
