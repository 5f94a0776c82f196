package sim

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// FaultKind is a way in which a reply goes wrong.
type FaultKind string

// The faults that break a reply do so after half of its tokens, rounded up.
const (
	FaultErrorFrame    FaultKind = "error-frame"    // an error object inside a 200
	FaultCut           FaultKind = "cut"            // the connection closes
	FaultEmpty         FaultKind = "empty"          // a finish reason and no output
	FaultJSONBody      FaultKind = "json-body"      // a whole unstreamed reply, though a stream was asked for
	Fault429           FaultKind = "429"            // with Retry-After
	Fault503           FaultKind = "503"            // overloaded
	FaultHang          FaultKind = "hang"           // not even headers, until the client leaves
	FaultStall         FaultKind = "stall"          // silence in mid-stream, until the client leaves
	FaultEndlessLine   FaultKind = "endless-line"   // a line that never ends
	FaultEndlessStream FaultKind = "endless-stream" // tokens without end, whatever the cap
	FaultNoUsage       FaultKind = "no-usage"       // a good reply without token counts
	FaultInvalid       FaultKind = "invalid"        // words before the JSON, or a call of a tool that was not offered
)

// FaultKinds lists every kind of fault.
func FaultKinds() []FaultKind {
	return []FaultKind{
		FaultErrorFrame, FaultCut, FaultEmpty, FaultJSONBody, Fault429, Fault503,
		FaultHang, FaultStall, FaultEndlessLine, FaultEndlessStream, FaultNoUsage, FaultInvalid,
	}
}

// Fault picks requests to go wrong, by Share or by Every; with neither, all.
// Only well-formed generation requests within the rate limit are counted.
type Fault struct {
	Kind       FaultKind
	Share      float64       // a seeded share of requests, from 0 to 1
	Every      int           // requests After+Every, After+2×Every and so on, counting from 1
	After      int           // this many requests are spared first
	RetryAfter time.Duration // for Fault429, rounded up to whole seconds; 1 s if zero
}

func (f Fault) validate() error {
	if !slices.Contains(FaultKinds(), f.Kind) {
		return fmt.Errorf("there is no fault %q; give one of %v", f.Kind, FaultKinds())
	}
	if f.Share != 0 && f.Every != 0 {
		return fmt.Errorf("fault %s has both share and every; give one", f.Kind)
	}
	if f.RetryAfter != 0 && f.Kind != Fault429 {
		return fmt.Errorf("fault %s has retry-after, which only 429 takes", f.Kind)
	}
	name := "fault " + string(f.Kind) + ": "
	return errors.Join(
		within(name+"share", f.Share, 0, 1),
		within(name+"every", f.Every, 0, 1_000_000_000),
		within(name+"after", f.After, 0, 1_000_000_000),
		within(name+"retry-after", f.RetryAfter, 0, 24*time.Hour))
}

// pickFault returns the fault of the nth request, or the zero Fault.
func pickFault(faults []Fault, n int, rng *rand.Rand) Fault {
	for _, f := range faults {
		draw := rng.Float64()
		if n > f.After && (f.Every == 0 || (n-f.After)%f.Every == 0) && (f.Share == 0 || draw < f.Share) {
			return f
		}
	}
	return Fault{}
}

// breaks reports whether the fault ends a reply part of the way through.
func (k FaultKind) breaks() bool {
	return k == FaultErrorFrame || k == FaultCut || k == FaultStall || k == FaultEndlessLine
}

// breakReply acts out a fault that breaks, once its share of tokens is out.
func (x *exchange) breakReply() {
	switch x.fault.Kind {
	case FaultErrorFrame:
		x.conclude(OutcomeFault)
		failure := refuse(http.StatusInternalServerError, "", "simulated failure during generation")
		if x.streaming {
			x.route.fail(x, failure)
		} else {
			writeJSON(x.w, http.StatusOK, errorBody{failure})
		}
	case FaultCut:
		x.conclude(OutcomeFault)
		if x.r.Context().Value(http.ServerContextKey) != nil { // else nothing would recover
			panic(http.ErrAbortHandler)
		}
	case FaultStall:
		<-x.r.Context().Done()
	case FaultEndlessLine:
		x.write([]byte(`data: {"choices":[{"delta":{"content":"`))
		for filler := bytes.Repeat([]byte("and on "), 4096); x.flush(); {
			x.write(filler)
		}
	}
}
