package drive

import (
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
)

func TestALoadKeepsASetStart(t *testing.T) {
	start := time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC) // a second into the fake clock
	one := session{First: takes(10)}

	// The lead-in comes before it.
	run(t, Plan{Start: start.Add(startMargin), Load: scheduled, Sessions: spaced(-10*ms, 10*ms, times(3, one)...)}, 0).expect(t, sent, "990 1000 1010")

	users := record.Load{Concurrency: 2}
	run(t, Plan{Start: start, Load: users, Joins: []time.Duration{2 * ms, 5 * ms}, Sessions: list(times(3, one)...)}, 0).expect(t, sent, "1002 1005 1012")

	// A ramp's rounds count from it, however late this client's first user joins.
	ramp := record.Load{Concurrency: 1, Varying: true, DurationUS: 40_000, Rounds: 4}
	run(t, Plan{Start: start, Load: ramp, Joins: []time.Duration{25 * ms}, Sessions: list(times(2, one)...)}, 0).expect(t, round, "2 3")
}
