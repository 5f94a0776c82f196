package record

// A Link places one turn in a session that is a graph. The turns are listed so that a link names only
// earlier ones, and any first few of them are therefore a graph too.
//
// A turn starts children by being the After of several turns. A child that builds on its history and
// answer is a fork, and one with a prompt of its own is a sub-agent. A turn waits for a child by naming
// the child's last turn in Awaits, and a child that no turn awaits runs in the background.
type Link struct {
	// After is the turn that this one follows, or SessionStart. If that turn does not succeed, this one is not sent.
	After int
	// Awaits lists further turns that must be over first, whether they succeeded, failed or could not be sent.
	// The request's Delay counts from the last of these and After to end.
	Awaits []int
	// Agent is 0 for the session's own turns. Each child has another number.
	Agent int
}

// SessionStart is the After of a turn that follows no other, as the first one does.
const SessionStart = -1
