package timeline

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/loadgen/record"
)

func answered(sent, ttft int64) *record.Record {
	return &record.Record{Phase: "p", Measured: true, Status: record.OK, PlannedUS: sent - 5, SentUS: sent,
		ChunksUS: []int64{ttft, ttft + 10, ttft + 40}, FinishUS: new(ttft + 50), EndUS: ttft + 60}
}

// Whatever their order and their times, each request must end up in the bin that holds its time.
func TestBinsAgreeWithTheRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scale := rapid.SampledFrom([]int64{1, 1e3, 1e7}).Draw(t, "scale")
		records := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *record.Record {
			r := answered(scale*rapid.Int64Range(-1e3, 1e5).Draw(t, "sent"), scale*rapid.Int64Range(0, 1e3).Draw(t, "ttft"))
			r.Status = rapid.SampledFrom([]record.Status{record.OK, record.OK, record.Timeout}).Draw(t, "status")
			return r
		}), 1, 20).Draw(t, "records")
		var line Timeline
		var ttfts []int64
		for _, r := range records {
			line.Add(r)
			if r.Status == record.OK {
				ttfts = append(ttfts, r.ChunksUS[0])
			}
		}
		v, seen := line.View(), int64(0)
		for _, b := range v.Bins {
			var want Bin
			var failed int64
			for _, r := range records {
				want.BusyUS += max(0, min(r.SentUS+r.EndUS, b.FromUS+v.WidthUS)-max(r.SentUS, b.FromUS))
				us := r.ChunksUS[0]
				if r.SentUS < b.FromUS || r.SentUS >= b.FromUS+v.WidthUS {
					continue
				} else if r.Status == record.OK {
					want.Stats[TTFT].merge(Stat{1, us, us, float64(us)})
				} else {
					failed++
				}
			}
			if b.Stats[TTFT] != want.Stats[TTFT] || b.BusyUS != want.BusyUS || b.Failures[record.Timeout] != failed {
				t.Fatalf("got %+v, want %+v and %d failures", b, want, failed)
			}
			seen += b.OK + failed
		}
		if seen != int64(len(records)) || len(v.Bins) > mostShown || len(line.bins) > mostBins {
			t.Fatalf("%d of %d requests are in %d bins", seen, len(records), len(v.Bins))
		}
		slices.Sort(ttfts)
		for i, q := range line.Slowest[TTFT] {
			if want := ttfts[len(ttfts)-1-i]; q.US[TTFT] != want || len(line.Slowest[TTFT]) != min(len(ttfts), mostSlowest) {
				t.Fatalf("the slowest are %+v, of %v", line.Slowest, ttfts)
			}
		}
	})
}

func TestWhatCountsAsWhat(t *testing.T) {
	var line Timeline
	primed, planned, silent := answered(-3600e6, 9e6), answered(2000, 100), answered(3000, 100)
	primed.Measured = false
	planned.Status, planned.CancelledBy = record.Cancelled, record.ByPlan
	silent.ChunksUS = nil
	for _, r := range []*record.Record{primed, answered(1000, 100), planned, silent} {
		line.Add(r)
	}
	v, each := line.View(), line.Requests()
	if v.FromUS != 1000 || v.ToUS != 3160 || len(line.Slowest[TTFT]) != 1 || len(line.Slowest[E2E]) != 2 || slices.ContainsFunc(v.Bins, func(b Bin) bool { return len(b.Failures) > 0 }) {
		t.Errorf("got %+v, with the slowest %+v", v, line.Slowest)
	}
	if len(each) != 2 || each[0].US != [...]int64{100, 30, 150, 5} || each[1].US != [...]int64{Unknown, Unknown, 150, 5} {
		t.Errorf("got %+v", each)
	}
}

func BenchmarkAdd(b *testing.B) {
	var line Timeline
	r := answered(0, 2e6)
	b.ReportAllocs()
	for b.Loop() {
		r.SentUS += 2000
		line.Add(r)
	}
}
