package provider

import (
	"regexp"
	"strings"
)

// An Ending is what a finish reason means. It is zero for one that is not known.
type Ending int

// The ways in which an answer ends.
const (
	Stopped         Ending = iota + 1 // by the model's end token
	Capped                            // by the length cap
	StoppedOrCapped                   // only the token count can tell
	Aborted                           // by a failure of the server's
	Filtered                          // by a check of its content
	Unfinished                        // not yet: the reason stands for null
)

// Whole reports whether an answer that ended so is known to be all that the model had to give.
func (e Ending) Whole() bool { return e == Stopped || e == Capped || e == StoppedOrCapped }

var faultWords = regexp.MustCompile(`error|fail|abort|cancel|time_?d?_?out|overload|insufficient|exhaust|unavailable|interrupt|preempt|disconnect`)

// EndingOf returns the meaning of a finish reason in any case. One that no provider is known to give is
// Aborted if it names a fault.
func EndingOf(reason string) Ending {
	reason = strings.ToLower(reason)
	ending, known := endings[reason]
	if !known && faultWords.MatchString(reason) {
		return Aborted
	}
	return ending
}
