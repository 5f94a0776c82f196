package simtest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

func TestTheClientSeesTheEnginesOwnTimes(t *testing.T) {
	Run(t, func(t *T) {
		server := t.SimAt("localhost:8000", sim.Config{FirstToken: 40 * time.Second, DecodePerToken: 7 * time.Microsecond})
		client, err := loadgen.New(loadgen.Config{URL: "http://localhost:8000/v1/chat/completions", Model: "sim"})
		t.Must(err)
		defer client.Close()
		ask := func() string {
			request := record.Request{Messages: []record.Message{{Role: "user", Content: "Hello"}}, OutputTokens: 3}
			sessions := slices.Values([]record.Session{{First: request}})
			r := slices.Collect(client.Run(t.Context(), record.Load{Arrival: record.Closed}, nil, sessions))[0]
			return fmt.Sprintln(r.Status, r.ChunksUS, r.Doubts)
		}
		if got := ask(); got != "ok [40000000 40000007 40000014] []\n" || len(server.Entries()) != 1 {
			t.Errorf("the client saw %s and the server %+v", got, server.Entries())
		}
		t.Must(server.Close())
		if got := ask(); got != fmt.Sprintln(record.NoConnect, "[] []") {
			t.Errorf("with the server gone, the client saw %s", got)
		}
	})
}
