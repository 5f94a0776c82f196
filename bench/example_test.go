package bench_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"github.com/assay/assay/bench"
	"github.com/assay/assay/scenarios"
)

// Run a scenario before and after an upgrade, gate the two runs, and verify the signed verdict.
func Example() {
	ctx := context.Background()
	url, dir, cleanUp := simulatedEngine() // Yours might be http://localhost:8000.
	defer cleanUp()
	before, after, verdictDir := filepath.Join(dir, "before"), filepath.Join(dir, "after"), filepath.Join(dir, "verdict")

	plan, err := scenarios.Load(ctx, "smoke")
	if err != nil {
		log.Fatal(err)
	}
	for _, out := range []string{before, after} {
		rep, err := bench.Run(ctx, plan, bench.RunOptions{Endpoint: bench.Endpoint{URL: url}, Out: out})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(rep.Phases[0].Requests.Failed, "requests failed")
	}
	verdict, err := bench.Gate(ctx, bench.GateOptions{Baselines: []string{before}, Candidate: after, Out: verdictDir})
	if err != nil {
		log.Fatal(err)
	}
	log.Println("the upgrade's outcome:", verdict.Outcome) // bench.Pass, bench.Fail or bench.Inconclusive
	fmt.Println("the verdict verifies:", bench.Verify(ctx, verdictDir) == nil)
	// Output:
	// 0 requests failed
	// 0 requests failed
	// the verdict verifies: true
}
