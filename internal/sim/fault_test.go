package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestFaults(t *testing.T) {
	cases := map[FaultKind]struct {
		status, tokens int // tokens is -1 for no end
		has, lacks     string
		err            error
	}{
		FaultErrorFrame:    {200, 3, `data: {"error":{"message":"simulated failure`, `"length"`, nil},
		FaultCut:           {200, 3, "data: ", "[DONE]", io.ErrUnexpectedEOF},
		FaultEmpty:         {200, 0, `"text":"","finish_reason":"stop"`, `"length"`, nil},
		FaultJSONBody:      {200, 6, `"finish_reason":"length"`, "data: ", nil},
		Fault429:           {429, 0, "Try again in 1 s", "data: ", nil},
		Fault503:           {503, 0, "overloaded", "data: ", nil},
		FaultHang:          {0, 0, "", "data: ", context.DeadlineExceeded},
		FaultStall:         {200, 3, "data: ", "[DONE]", context.DeadlineExceeded},
		FaultEndlessLine:   {200, 3, strings.Repeat("and on ", 100_000), "on \n", nil},
		FaultEndlessStream: {200, -1, "data: ", `"length"`, context.DeadlineExceeded},
		FaultNoUsage:       {200, 6, "[DONE]", "usage", nil},
		FaultInvalid:       {200, 6, "[DONE]", "Sure", nil},
	}
	for _, kind := range FaultKinds() {
		t.Run(string(kind), func(t *testing.T) {
			withEngine(t, Config{Slots: 1, DecodePerToken: time.Second, Faults: []Fault{{Kind: kind, Every: 2}}}, func(r *rig) {
				tc := cases[kind]
				r.ask("a")
				ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
				defer cancel()
				got := r.send(ctx, textPath, streamed("a", 6))
				synctest.Wait()
				equal(r, "status", got.status, tc.status)
				contains(r, got.body, tc.has)
				equal(r, "holds "+tc.lacks, strings.Contains(got.body, tc.lacks), false)
				if !errors.Is(got.err, tc.err) {
					r.Errorf("error %v, want %v", got.err, tc.err)
				}
				equal(r, "logged fault", r.last().Fault, kind)
				if n := r.last().OutputTokens; n != tc.tokens && (tc.tokens >= 0 || n < 60) {
					r.Errorf("%d tokens, want %d", n, tc.tokens)
				}
				equal(r, "the next request, on the only slot", r.ask("a").Outcome, OutcomeOK)
			})
		})
	}
}

func TestFaultsOnOtherRoutes(t *testing.T) {
	withEngine(t, Config{Faults: []Fault{{Kind: FaultErrorFrame}}}, func(r *rig) {
		contains(r, r.do("/v1/responses", fields{"input": "a", "stream": true}).body, "event: error\ndata: {\"type\":\"error\"")
		got := r.do(chatPath, fields{"messages": user("a")})
		equal(r, "status", got.status, 200)
		equal(r, "an error body", strings.HasPrefix(got.body, `{"error":`), true)
	})
	withEngine(t, Config{Faults: []Fault{{Kind: Fault429, RetryAfter: 2500 * ms}}}, func(r *rig) {
		equal(r, "Retry-After", r.do(chatPath, fields{"messages": user("a")}).header.Get("Retry-After"), "3")
	})
}

func TestWhichRequestsFail(t *testing.T) {
	failed := func(f Fault, requests int) (ns []int) {
		f.Kind = Fault503
		withEngine(t, Config{Faults: []Fault{f}}, func(r *rig) {
			for range requests {
				if e := r.ask("a"); e.Status == 503 {
					ns = append(ns, e.N)
				}
			}
		})
		return ns
	}
	equal(t, "every", fmt.Sprint(failed(Fault{Every: 3, After: 2}, 12)), "[5 8 11]")
	equal(t, "after", fmt.Sprint(failed(Fault{After: 2}, 4)), "[3 4]")
	if ns := failed(Fault{Share: 0.2, After: 50}, 450); len(ns) < 56 || len(ns) > 104 || ns[0] <= 50 {
		t.Errorf("want about 80 requests, all after the 50th; got %v", ns)
	}
}
