package report

import "github.com/assay/assay/internal/base/words"

// stageFindings says where a phase's stages do not stand for all of its requests.
func stageFindings(n *notes, p *Phase) {
	s := p.Stages
	if s == nil {
		return
	}
	j := s.Join
	if s.Coverage < 0.99 && j.Joined > 0 {
		compared := "Those left out had much the same TTFT"
		if ratio := *j.UnjoinedTTFT.Mean / *j.JoinedTTFT.Mean; ratio > 1.1 {
			compared = "Those left out were slower, so the stages understate the wait"
		} else if ratio < 1/1.1 {
			compared = "Those left out were faster, so the stages overstate the wait"
		}
		n.add("stage-coverage", "The stages cover %s. %s: a mean of %s against %s.",
			outOf(j.Joined, j.Requests), compared, words.SpanMS(*j.UnjoinedTTFT.Mean), words.SpanMS(*j.JoinedTTFT.Mean))
	}
	if j.Inconsistent > 0 {
		n.add("stages-inconsistent", "For %s the server's times are negative, overlap, or add up to more than the client's TTFT. They are left out of the stages. "+
			"Check the unit, and that no two stages overlap.", outOf(j.Inconsistent, j.Requests))
	}
	if j.Conflicting > 0 {
		n.add("stages-conflicting", "For %s the evidence came twice and differed, as when a gateway tries a request again. They are left out of the stages.",
			outOf(j.Conflicting, j.Requests))
	}
	if j.Joined > 0 && s.Queue.Count == 0 && s.Undivided.Count == 0 && *s.Unattributed.Mean > *j.JoinedTTFT.Mean/5 {
		n.add("queue-unmeasured", "The server gave no queue time, so any waiting for a slot is in the unattributed %s of a mean TTFT of %s. "+
			"On llama.cpp, --server-timing measures it.", words.SpanMS(*s.Unattributed.Mean), words.SpanMS(*j.JoinedTTFT.Mean))
	}
}
