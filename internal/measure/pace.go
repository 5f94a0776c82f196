package measure

import "time"

// Paces holds one pace for each phase, by name, for runners that take turns. The spacing of the first
// requests decides how an engine batches all that follow, so servers that each kept their own pace
// would meet different loads in every round: equal ones have differed by 12% in TTFT for that alone.
type Paces map[string]time.Duration

// agree takes in one server's pace, and returns the one for all. A closed loop takes the shortest, so
// that all users have joined before any is measured. A schedule takes the longest, so that its lead-in
// and tail are long enough for the slowest server.
func (all Paces) agree(phase string, own time.Duration, scheduled bool) time.Duration {
	if all == nil {
		return own
	}
	switch shared := all[phase]; {
	case scheduled || shared == 0:
		all[phase] = max(shared, own)
	case own > 0: // Zero is a pace that was not measured.
		all[phase] = min(shared, own)
	}
	// Beside a far faster server, the users of a slow one would otherwise start almost in step.
	return max(all[phase], own/2)
}
