package recorder

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/target/endpoint"
)

// raw sends a request as it is written, and returns the reply.
func raw(t *simtest.T, url, request string) *http.Response {
	conn, err := network.Dial(t.Context(), "tcp", strings.TrimPrefix(url, "http://"))
	t.Must(err)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprint(conn, request)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	t.Must(err)
	return reply
}

func TestAllPassesUnchangedAndAtOnce(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		var got string
		server := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = fmt.Sprintln(r.Method, r.RequestURI, r.Header, string(body))
			w.Header()["Content-Type"], w.Header()["Date"], w.Header()["Set-Cookie"] = nil, nil, []string{"a=1", "b=2"}
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Content-Length", "9")
			w.WriteHeader(http.StatusTemporaryRedirect)
			for _, part := range []string{"da", "ta: \xff", "\r\n"} {
				fmt.Fprint(w, part)
				w.(http.Flusher).Flush()
				time.Sleep(time.Second)
			}
		}))
		exchange := func(url, path string) string {
			began := time.Now()
			reply := raw(t, url, "POST "+path+" HTTP/1.1\r\nHost: h\r\nX-Forwarded-For: me\r\nX-Two: 1\r\nX-Two: 2\r\nContent-Length: 4\r\n\r\n{ }\n")
			defer reply.Body.Close()
			seen := fmt.Sprintln(reply.Status, reply.Header)
			buffer := make([]byte, 64)
			for n, _ := reply.Body.Read(buffer); n > 0; n, _ = reply.Body.Read(buffer) {
				seen += fmt.Sprintf("%v %q\n", time.Since(began), buffer[:n])
			}
			return got + seen
		}
		r := start(t, server, false, new(fakeDisk))
		for _, path := range []string{chatPath + "?a=1;b=%zz&", "/v1/files/a%2Fb//c"} {
			if direct, proxied := exchange(server, path), exchange(r.url, path); direct != proxied {
				t.Errorf("directly:\n%s\nthrough the proxy:\n%s", direct, proxied)
			}
		}
		time.Sleep(time.Second)
	})
}

func TestEitherBaseMayHaveTheVersion(t *testing.T) {
	for _, c := range [][3]string{
		{"", chatPath, chatPath},
		{"", "/completions", "/completions"},
		{"/v1", chatPath, chatPath},
		{"/v1/", "/chat/completions", chatPath},
		{"/v1", "/models", "/v1/models"},
		{"/v1", "/health", "/health"},
		{chatPath, "/v1/messages", "/v1/messages"},
		{"/team", "/v1/messages", "/team/v1/messages"},
		{"/team/v1", "/team/v1/models", "/team/v1/models"},
		{"/team/v1", "/other/v1/models", "/team/other/v1/models"},
		{"/v1beta/openai", chatPath, "/v1beta/openai/chat/completions"},
		{"/v1?api-version=2", "/v1/models?a=1", "/v1/models?api-version=2&a=1"},
		{"", "//other/x", "//other/x"},
	} {
		server, err := endpoint.New(endpoint.Settings{URL: "http://localhost:1" + c[0], Proxy: "none"})
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequest(http.MethodGet, "http://localhost:2"+c[1], nil)
		server.Aim(request)
		if request.URL.String() != "http://localhost:1"+c[2] || request.Host != "" {
			t.Errorf("with the base %q, %s goes to %s", c[0], c[1], request.URL)
		}
	}
}

func TestRequestsGoOnlyToTheURL(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		var mine, others atomic.Int32
		other := t.Serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { others.Add(1) }))
		server := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mine.Add(1)
			http.Redirect(w, r, other, http.StatusFound)
		}))
		r, host := start(t, server+"/team/v1", false, new(fakeDisk)), strings.TrimPrefix(other, "http://")
		for line, want := range map[string]int{
			"GET " + other + "/v1/models": 400, "CONNECT " + host: 400, "GET /v1/../../admin": 400, "GET /v1/%2e%2e%2fadmin": 400,
			"GET /v1/models": 302, "GET //" + host + "/v1/models": 302,
		} {
			reply := raw(t, r.url, line+" HTTP/1.1\r\nHost: "+host+"\r\n\r\n")
			reply.Body.Close()
			if reply.StatusCode != want {
				t.Errorf("%s: %s", line, reply.Status)
			}
		}
		if mine.Load() != 2 || others.Load() != 0 {
			t.Errorf("the server had %d requests, and the other %d", mine.Load(), others.Load())
		}
	})
}

func TestHangUpsCutsAndTheEndPassBothWays(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		var left atomic.Int32
		server := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			always(strings.Repeat(`data: {"choices":[{"delta":{"content":"word "}}]}`+"\n\n", 3))(w, r)
			w.(http.Flusher).Flush()
			if r.URL.RawQuery == "cut" {
				panic(http.ErrAbortHandler)
			}
			<-r.Context().Done()
			left.Add(1)
		}))
		r := start(t, server, false, new(fakeDisk))
		for _, query := range []string{"leave", "cut", "stay"} {
			reply, err := t.Client().Post(r.url+chatPath+"?"+query, "", strings.NewReader(chat("", "Be brief.", query)))
			t.Must(err)
			defer reply.Body.Close()
			time.Sleep(time.Second)
			switch query {
			case "leave":
				reply.Body.Close()
			case "cut":
				if _, err := io.ReadAll(reply.Body); err == nil {
					t.Error("a stream that was cut came as a whole one")
				}
			}
			time.Sleep(time.Second)
		}
		var got string
		for _, row := range r.rows() {
			got += fmt.Sprintln(row.Outcome, row.Output, row.Estimated, row.Duration)
		}
		time.Sleep(time.Second)
		if want := "hung-up 3 [output_length input_length] 1000\nfailed 0 [] 0\nhung-up 3 [output_length input_length] 7000\n"; got != want || left.Load() != 2 {
			t.Errorf("the server saw %d clients leave, and the rows are\n%s", left.Load(), got)
		}
	})
}

func TestAServerThatIsDownIsNamed(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		r := start(t, "http://localhost:1?key=sk-in-the-query", false, new(fakeDisk))
		status, reply := r.post(chatPath, chat("", "a", "b"))
		rows := r.rows()
		said := reply + strings.Join(r.warnings, "") + r.summary.String()
		if status != http.StatusBadGateway || strings.Count(said, "no reply from http://localhost:1/v1") != 2 || strings.Contains(said, "sk-in") {
			t.Errorf("status %d: %s", status, said)
		}
		if len(rows) != 1 || rows[0].Outcome != failed {
			t.Errorf("the rows are %+v", rows)
		}
	})
}

func TestAFullDiskLosesRowsAndNoTraffic(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		r := start(t, t.Serve(always(completion("Yes.", 50))), false, new(fakeDisk))
		texts := []string{prose(1, 30)}
		for _, room := range []int{1 << 20, 40, 40, 1 << 20} {
			r.disk.leave(room)
			texts = append(texts, "Go on.")
			if status, _ := r.post(chatPath, chat("", texts...)); status != http.StatusOK {
				t.Errorf("status %d", status)
			}
			texts = append(texts, "Yes.")
		}
		rows := r.rows()
		if len(rows) != 2 || rows[1].Lost != 2 || rows[1].Turn != 1 || *rows[1].After != 0 {
			t.Errorf("the file is\n%s", r.disk.data)
		}
		if len(r.warnings) != 1 || !strings.Contains(r.summary.String(), "LOST: 2 requests, since the file could not be written") {
			t.Errorf("%q\n%s", r.warnings, r.summary)
		}
	})
}

func TestAStuckDiskHoldsUpNeitherTrafficNorTheEnd(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		d := &fakeDisk{stuck: make(chan struct{})}
		defer close(d.stuck)
		r := start(t, t.Serve(always(completion("Yes.", 50))), false, d)
		began := time.Now()
		for range 3 {
			r.post(chatPath, chat("", "a", "b"))
		}
		took := time.Since(began)
		r.end()
		if took != 0 || r.summary.Lost() != 3 {
			t.Errorf("the requests took %v:\n%s", took, r.summary)
		}
	})
}

func TestCopiesAreGivenUpAtTheirLimit(t *testing.T) {
	var held atomic.Int64
	held.Store(maxHeld - 2000)
	copied := tape{held: &held}
	for range 3 {
		if n, err := copied.Write(make([]byte, 1000)); n != 1000 || err != nil {
			t.Fatal(n, err)
		}
	}
	copied.release()
	if _, lost := copied.unpack(""); lost != lostBehind || held.Load() != maxHeld-2000 {
		t.Errorf("the loss is %q, and %d bytes are held", lost, held.Load())
	}
}

func TestTheFileIsPrivateAndNeverOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	for _, text := range []string{"", "a row\n"} {
		f, err := create(path)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(f, text)
		f.Close()
	}
	_, err := create(path)
	info, _ := os.Stat(path)
	if err == nil || info.Size() != 6 || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the error is %v, for a file of %d bytes with the mode %v", err, info.Size(), info.Mode())
	}
}

func TestTheProxyIsNotItsOwnServer(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		_, err := Run(t.Context(), Options{Server: endpoint.Settings{URL: "localhost:9000"}, Host: "127.0.0.1", Port: 9000})
		if err == nil || !strings.Contains(err.Error(), "the proxy itself") {
			t.Error(err)
		}
	})
}
