package protocol_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ask sends one request as a run does, to a server that gives the reply. It returns what the server saw.
func ask(t *testing.T, path string, api record.API, reply string) (string, *record.Record) {
	seen := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprint(r.URL.Path, r.Header["X-Toy-Key"], r.Header["Authorization"], r.Header["Toy-Version"], string(body))
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	t.Setenv("TOY_KEY", "k3y")
	e, err := endpoint.New(endpoint.Settings{URL: server.URL + path, API: api, Model: "m", KeyEnv: "TOY_KEY", Proxy: "none"})
	must(t, err)
	found, err := engine.Discover(t.Context(), e)
	must(t, err)
	body, err := found.Body(0)
	must(t, err)
	config := e.Config()
	config.Fields = body.Fields
	client, err := loadgen.New(config)
	must(t, err)
	defer client.Close()
	request := record.Request{Messages: []record.Message{{Role: "user", Content: "Hi"}}, OutputTokens: 5, NaturalStop: true, Keep: &record.Answer{}}
	records := slices.Collect(client.Run(t.Context(), record.Load{}, nil, slices.Values([]record.Session{{First: request}})))
	return <-seen, records[0]
}

func outcome(r *record.Record) string {
	if r.Status != record.OK {
		return fmt.Sprint(r.Status, ": ", r.Error)
	}
	return fmt.Sprintf("%q in %d chunks, %d in, %d out, %s, finish timed: %v",
		r.Answer.Text, len(r.ChunksUS), *r.InputTokens, *r.OutputTokens, r.FinishReason, r.FinishUS != nil)
}

func TestANewProtocolIsSpokenFromEndToEnd(t *testing.T) {
	const (
		streamed = `/v1/toy/completions[Key k3y] [] [7]{"model":"m","ask":"Hi","stream":true,"at_most":5,"temperature":0}`
		whole    = `/v1/whole[Key k3y] [] [7]{"model":"m","ask":"Hi","temperature":0}`
		events   = "data: {\"read\":3}\n\nevent: tick\ndata: tock\n\ndata: {\"say\":\"a\"}\n\ndata: {\"say\":\"b\"}\n\ndata: {\"over\":\"bye\",\"wrote\":2}\n\n"
	)
	for name, c := range map[string]struct {
		path              string
		api               record.API
		reply, sent, want string
	}{
		"chosen by name":       {"", "toy", events, streamed, `"ab" in 2 chunks, 3 in, 2 out, bye, finish timed: true`},
		"chosen by its route":  {"/v1/toy/completions", "", events, streamed, `"ab" in 2 chunks, 3 in, 2 out, bye, finish timed: true`},
		"given chat's frames":  {"", "toy", `data: {"choices":[{"text":"a","finish_reason":"stop"}]}` + "\n\n", streamed, "cut-stream: the stream ended after 0 chunks with no finish reason"},
		"with no stream":       {"", "whole", `{"say":"ab","read":3,"wrote":2,"over":"bye"}`, whole, `"ab" in 0 chunks, 3 in, 2 out, bye, finish timed: true`},
		"no stream, an error":  {"", "whole", `{"error":"full"}`, whole, "error-frame: full"},
		"no stream, two parts": {"", "whole", `{}{}`, whole, "bad-stream: the reply is not the JSON that was expected: more follows the JSON value"},
	} {
		t.Run(name, func(t *testing.T) {
			sent, r := ask(t, c.path, c.api, c.reply)
			if sent != c.sent || outcome(r) != c.want {
				t.Errorf("sent %s\nwant %s\ngot  %s\nwant %s", sent, c.sent, outcome(r), c.want)
			}
		})
	}
}

func TestListsOfAPIsFollowTheTable(t *testing.T) {
	if _, err := endpoint.New(endpoint.Settings{URL: "h", API: "other"}); err == nil || !strings.HasSuffix(err.Error(), "toy and whole") {
		t.Errorf("an unknown API gives %v", err)
	}
	for _, extra := range []string{`{"ask":"a"}`, `{"at_most":1}`} {
		if engine.CheckExtra([]byte(extra)) == nil {
			t.Errorf("the extra body %s was taken", extra)
		}
	}
	path := filepath.Join(t.TempDir(), "toy.yaml")
	must(t, os.WriteFile(path, []byte("api: toy\nphases: [{name: a}]\n"), 0o600))
	plan, err := scenarios.Load(t.Context(), path)
	must(t, err)
	if plan.API != "toy" {
		t.Errorf("the scenario's API is %q", plan.API)
	}
}
