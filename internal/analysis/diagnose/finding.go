package diagnose

import (
	"fmt"
	"math"
	"slices"
)

// A state is what one cause makes of one symptom.
type state int

const (
	isUnmeasured state = iota
	isRuledOut
	isNamed
)

// A finding is one cause's answer to one symptom.
type finding struct {
	state  state
	reason string
	// narrows marks a reason that says where the time went, though it names no cause.
	narrows bool

	basis Basis
	// share is the part of the symptom that the cause explains, and weight how far that is believed.
	share, weight float64
	evidence      []string
	// remedies come before those that the cause always has.
	remedies []remedy
	// An ordinary cause is the normal cost of the workload, and is not named.
	ordinary bool
	// A cause that follows is often the effect of another, and ranks after any that the phase has.
	follows bool
}

var weights = map[Basis]float64{Measured: 1, Inferred: 0.85, Correlation: 0.7}

func named(basis Basis, share float64, evidence ...string) finding {
	return finding{state: isNamed, basis: basis, share: math.Min(orZero(share), 1), weight: weights[basis], evidence: evidence}
}

func ruledOut(format string, args ...any) finding {
	return finding{state: isRuledOut, reason: fmt.Sprintf(format, args...)}
}

func unmeasured(format string, args ...any) finding {
	return finding{state: isUnmeasured, reason: fmt.Sprintf(format, args...)}
}

func (f *finding) add(format string, args ...any) {
	f.evidence = append(slices.Clip(f.evidence), fmt.Sprintf(format, args...))
}
