package predict

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func TestATraceHasTheLeadInAndTheTailInTheOrderSent(t *testing.T) {
	trial, lead, measured, tail, refused := request(1, 5, nil), request(1000, 5, nil), request(2500, 5, nil), request(2600, 5, nil), request(2550, 5, nil)
	trial.Record.Purpose, lead.Record.Purpose = record.Trial, record.Warmup
	measured.Record.SentUS += 7
	refused.Record.Status, refused.Record.ChunksUS = record.Unavailable, nil
	tail.Record = &record.Record{Phase: "p", Purpose: record.Tail, Status: record.Cancelled, SentUS: 2_600_000, AskedInput: 90}
	var out strings.Builder
	must(t, traceOf(t, trial, tail, refused, measured, lead).WriteVidur(&out))
	if want := "arrived_at,num_prefill_tokens,num_decode_tokens\n0.000000,100,2\n1.500007,100,2\n1.600000,90,1\n"; out.String() != want {
		t.Errorf("the trace is\n%s", &out)
	}
}

func TestHashIDsGiveTheReuseThatWasSeen(t *testing.T) {
	var splits []report.Split
	var want []int
	for i := range 3 * donorWindow {
		s, input, cached := request(int64(100*i), 50, nil), 40+i%61, i*16%48
		if i%(2*donorWindow) == 0 { // Only a prompt from far back is long enough to share with.
			input, cached = 1000, min(i, 1)*992
		}
		s.Record.InputTokens, s.Record.CachedTokens = &input, &cached
		splits, want = append(splits, s), append(want, cached)
	}
	parent := map[int64]int64{}
	for i, r := range exported(t, traceOf(t, splits...)) {
		reused, previous := 0, int64(-1)
		for _, id := range r.Hashes {
			if p, seen := parent[id]; seen {
				reused += BlockTokens
				if p != previous {
					t.Fatalf("row %d: block %d follows both %d and %d", i, id, p, previous)
				}
			}
			parent[id], previous = previous, id
		}
		if reused != want[i] || len(r.Hashes) != (r.Input+BlockTokens-1)/BlockTokens {
			t.Fatalf("row %d reuses %d tokens, want %d: %+v", i, reused, want[i], r)
		}
	}
}

func TestThePlanStandsInForUnknownReuse(t *testing.T) {
	again := request(100, 5, nil)
	again.Record.CachedTokens, again.Record.ReusableTokens = nil, 32
	trace := traceOf(t, request(0, 5, nil), again)
	if ids := exported(t, trace)[1].Hashes; !slices.Equal(ids[:3], []int64{0, 1, 7}) {
		t.Errorf("the ids are %v", ids)
	}
	wantCheck(t, simulate(t, trace, 0, 5, nil), Reuse, 1, 0, 1)
}
