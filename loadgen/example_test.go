package loadgen_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hello"}}]}`+"\n\n")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"!"},"finish_reason":"length"}]}`+"\n\n")
		fmt.Fprint(w, `data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`+"\n\n")
	}))
	defer server.Close()

	client, err := loadgen.New(loadgen.Config{URL: server.URL + "/v1/chat/completions", Model: "example"})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	request := record.Request{Messages: []record.Message{{Role: "user", Content: "Greet me."}}, OutputTokens: 2}
	sessions := []record.Session{{ID: 0, Seq: 0, First: request}, {ID: 1, Seq: 1, First: request}}
	load := record.Load{Arrival: record.Closed, Concurrency: 2}
	for r := range client.Run(context.Background(), load, nil, slices.Values(sessions)) {
		if r.Status != record.OK {
			fmt.Println(r.Status, r.Error)
			continue
		}
		// r.ChunksUS[0] is the time to the first token, in microseconds.
		fmt.Printf("request %d: %d tokens in %d chunks\n", r.Seq, *r.OutputTokens, len(r.ChunksUS))
	}
	// Unordered output:
	// request 0: 2 tokens in 2 chunks
	// request 1: 2 tokens in 2 chunks
}
