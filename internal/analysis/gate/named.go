package gate

import (
	"maps"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// This file holds what is named in a verdict when it is worse, and judged only through other figures.

// notAboutTheServer lists the findings that say nothing against a candidate. Any other that a baseline
// does not also have is named, so that a new kind of finding is never passed over.
var notAboutTheServer = []string{
	"simulated", "few-samples", "phase-skipped", "groups-dropped", "shard", "merged", "no-tier-end", "capacity-not-reached",
	"user-clock", "cache-unverified", "queue-unmeasured", "stage-coverage", "client-lag", "merged-reads", "resent",
	"generated-audio", "several-urls", "file-models", "file-models-replaced", "file-route", "file-rows-unsent",
}

func (j *judge) nameNewFindings() {
	for _, f := range j.candidate.Report.Findings {
		known := slices.Contains(notAboutTheServer, f.Code)
		for _, b := range j.baselines {
			known = known || slices.ContainsFunc(b.Report.Findings, func(g report.Finding) bool { return g.Code == f.Code && g.Phase == f.Phase })
		}
		if !known {
			j.nameWorse(f.Code, f.Phase, "%s", f.Message)
		}
	}
}

// notablePoints is the least change in a share that is named.
const notablePoints = 0.1

// nameWhatElseIsWorse holds the candidate against the first baseline.
func (j *judge) nameWhatElseIsWorse(m *match) {
	b, c := m.baselines[0], m.candidate
	if b.Requests.OK == 0 || c.Requests.OK == 0 {
		return
	}
	grew := func(before, after *float64, factor float64) bool {
		return before != nil && after != nil && *after > factor**before && *after > *before+max(j.policy.MinDifferenceMS, 1)
	}
	// shares gives a count of either side as a share of its successes, and whether the candidate's is notably the higher.
	shares := func(theirs, own int64) (before, after string, higher bool) {
		x, y := float64(theirs)/float64(b.Requests.OK), float64(own)/float64(c.Requests.OK)
		return words.Percent(min(x, 1)), words.Percent(min(y, 1)), y > x+notablePoints
	}

	if theirs, own := b.ErrorRate(), c.ErrorRate(); theirs.Count > 0 && own.Value() > theirs.Value() {
		j.nameWorse("more-failures", m.name, "%s of the requests failed%s, against the baseline's %s.", words.Percent(own.Value()), commonestCause(c.Failures), words.Percent(theirs.Value()))
	}
	if own, theirs := m.own(), m.traffic[0]; grew(b.ChunkGap.P50, c.ChunkGap.P50, 1+j.policy.Tolerance) && 10*own.chunks*theirs.streamed < 9*theirs.chunks*own.streamed {
		j.nameWorse("larger-chunks", m.name, "Tokens come in larger chunks, with a median gap of %s between chunks, against the baseline's %s.",
			words.SpanMS(*c.ChunkGap.P50), words.SpanMS(*b.ChunkGap.P50))
	}
	if grew(b.E2E.Max, c.E2E.Max, 2*(1+j.policy.Tolerance)) && !m.lengthsVary {
		j.nameWorse("slowest-request", m.name, "The slowest request took %s, against the baseline's %s.", words.SpanMS(*c.E2E.Max), words.SpanMS(*b.E2E.Max))
	}
	if before, after, higher := shares(b.Timing.NewConnections, c.Timing.NewConnections); higher {
		j.nameWorse("new-connections", m.name, "%s of the requests needed a new connection, against the baseline's %s.", after, before)
	}
	if before, after := b.Cache.HitRate, c.Cache.HitRate; before != nil && after != nil && *after < *before-notablePoints {
		j.nameWorse("fewer-hits", m.name, "The cache served %s of the prompts' tokens, against the baseline's %s.", words.Percent(*after), words.Percent(*before))
	}
	if before, after := b.Goodput, c.Goodput; before != nil && after != nil && before.Share != nil && after.Share != nil &&
		(before.Met && !after.Met || *after.Share < *before.Share-notablePoints) {
		j.nameWorse("less-goodput", m.name, "%s of the requests met the scenario's objectives, against the baseline's %s.", words.Percent(*after.Share), words.Percent(*before.Share))
	}
	if before, after := b.Tokens.Hidden/b.Requests.OK, c.Tokens.Hidden/c.Requests.OK; float64(after) > (1+j.policy.Tolerance)*float64(before) {
		j.nameWorse("more-hidden-tokens", m.name, "%s a request were billed and never streamed, against the baseline's %d.", words.Plural(after, "token"), before)
	}
	for _, finish := range slices.Sorted(maps.Keys(m.own().finishes)) {
		theirs := m.traffic[0].finishes[finish]
		if before, after, higher := shares(theirs, m.own().finishes[finish]); higher || theirs == 0 && !usualFinish(finish) {
			j.nameWorse("finish-reason", m.name, "%s of the answers ended with the reason %.40q, against the baseline's %s.", after, finish, before)
		}
	}
}
