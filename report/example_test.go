package report_test

import (
	"fmt"
	"log"
	"os"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func Example() {
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	w, err := report.Create(dir, report.Run{ID: "example"})
	if err != nil {
		log.Fatal(err)
	}
	phase := record.Phase{Name: "chat", Load: record.Load{Arrival: record.Closed, Concurrency: 1}}
	if err := w.Phase(report.PhaseLog{Phase: phase}); err != nil {
		log.Fatal(err)
	}
	err = w.Append(&record.Record{
		Phase: "chat", Measured: true, Purpose: record.Measure, Status: record.OK,
		ChunksUS: []int64{80_000, 100_000, 120_000}, FinishUS: new(int64(120_000)), EndUS: 120_000,
	})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := w.Finish(""); err != nil {
		log.Fatal(err)
	}

	// Check recomputes every figure from the records.
	rep, err := report.Check(dir)
	if err != nil {
		log.Fatal(err)
	}
	p := rep.Phases[0]
	fmt.Printf("%s: TTFT %v ms, ITL %v ms\n", rep.Status, *p.TTFT.P50, *p.ITL.P50)
	// Output: complete: TTFT 80 ms, ITL 20 ms
}
