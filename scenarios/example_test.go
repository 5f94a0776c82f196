package scenarios_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/assay/assay/scenarios"
)

func Example() {
	ctx := context.Background()
	plan, err := scenarios.Load(ctx, "",
		scenarios.Override{Key: "requests", Value: "3"},
		scenarios.Override{Key: "arrival", Value: "{rate: 4, process: constant}"})
	if err != nil {
		log.Fatal(err)
	}
	phase := plan.Phases[0]
	fmt.Println(phase.Summary)

	// With a Count, the prompts would be sized against the server.
	w, err := plan.Bind(scenarios.Binding{Nonce: rand.Uint64()}).Workload(ctx, phase)
	if err != nil {
		log.Fatal(err)
	}
	block := scenarios.Block{Rounds: w.Phase.Load.Rounds, Pace: 200 * time.Millisecond}
	for _, part := range append(w.Prepare(block), w.Measure(block)) {
		for s := range part.Sessions {
			fmt.Println(s.Purpose, s.At)
		}
	}
	if err := w.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 3 requests; 128 tokens in, 64 out; constant arrivals at 4/s; cold
	// warmup -250ms
	// measure 0s
	// measure 250ms
	// measure 500ms
	// tail 750ms
	// tail 1s
}
