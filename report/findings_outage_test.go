package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func TestFindingsSayWhenRequestsFailed(t *testing.T) {
	// The run starts at 03:04:05, and request i is sent i seconds later and takes one.
	failing := func(status record.Status, which func(int) bool) func(int, *record.Record) {
		return func(i int, r *record.Record) {
			if which(i) {
				fail(r, status)
			}
			if r.Unwritten = r.Status == record.NoConnect; r.Unwritten {
				r.SentUS, r.PlannedUS, r.EndUS = r.SentUS+1000, r.PlannedUS+1000, 0
			}
		}
	}
	between := func(from, to int) func(int) bool { return func(i int) bool { return from <= i && i <= to } }
	for name, c := range map[string]struct {
		edit             func(int, *record.Record)
		failures, outage string
	}{
		"a restart": {failing(record.NoConnect, between(10, 14)),
			"from 2026-01-02 03:04:15.001 to 03:04:19.001 UTC", "succeeded from 2026-01-02 03:04:15.001 to 03:04:19.001 UTC (4 s, 5 failures). "},
		"two restarts": {failing(record.NoConnect, func(i int) bool { return between(10, 12)(i) || between(30, 33)(i) }),
			"03:04:15.001 to 03:04:38.001", "03:04:17.001 UTC (2 s, 3 failures) and from 2026-01-02 03:04:35.001 to 03:04:38.001 UTC (3 s, 4 failures). "},
		"no restart":   {failing(record.NoConnect, between(90, 99)), "03:05:35.001 to 03:05:44.001", "(9 s, 10 failures), and the phase ended before any did"},
		"many":         {failing(record.CutStream, func(i int) bool { return i%10 < 3 }), "03:04:06.000 to 03:05:38.000", "in 10 spells, the longest from"},
		"a hang":       {failing(record.Stalled, between(10, 12)), "03:04:15.000 to 03:04:18.000", "03:04:15.000 to 03:04:18.000 UTC (3 s, 3 failures)"},
		"one":          {failing(record.CutStream, between(10, 10)), "at 2026-01-02 03:04:16.000 UTC", ""},
		"scattered":    {failing(record.CutStream, func(i int) bool { return i%3 > 0 }), "03:04:07.000 to 03:05:44.000", ""},
		"a rate limit": {failing(record.RateLimited, between(10, 20)), "03:04:16.000 to 03:04:26.000", ""},
	} {
		inOrder := steady(100, c.edit)
		swapped := slices.Clone(inOrder)
		for i := 1; i+1 < len(swapped); i += 2 {
			swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
		}
		for _, records := range [][]*record.Record{inOrder, swapped} {
			said := map[string]string{}
			for _, f := range figures(t, testRun(), []PhaseLog{closedLoop("p", 1)}, records).Findings {
				said[f.Code] = f.Message
			}
			if !strings.Contains(said["failures"], c.failures) || !strings.Contains(said["outage"], c.outage) || c.outage == "" && said["outage"] != "" {
				t.Errorf("%s: got %q and %q, want %q and %q", name, said["failures"], said["outage"], c.failures, c.outage)
			}
		}
	}
}

func TestAPauseIsTheServersOnlyBeyondDoubt(t *testing.T) {
	for doubt, want := range map[int64]string{0: "5.3 s from 2026-01-02 03:04:15.700 to 03:04:21.000 UTC", 5 * second: ""} {
		records := steady(100, func(i int, r *record.Record) {
			if i == 10 {
				r.ChunksUS[3], r.FinishUS, r.EndUS = 6*second, new(int64(6*second)), 6*second
				r.Doubts = []record.Doubt{{Chunk: 3, US: doubt}}
			}
		})
		var got string
		for _, f := range figures(t, testRun(), []PhaseLog{closedLoop("p", 1)}, records).Findings {
			if f.Code == "stream-paused" {
				got = f.Message
			}
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("with a doubt of %d µs: got %q, want %q", doubt, got, want)
		}
	}
}
