package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/store/history"
)

// Trend writes the latest so many checks of a watch, oldest first. As JSON it has them all.
func Trend(w io.Writer, format Format, h history.History, rows int) error {
	return write(w, format, h, func() *document {
		d := &document{title: "Assay watch"}
		if len(h.Checks) > 0 {
			d.add(trendBlocks(h.Checks, rows)...)
		}
		var unread findings
		for _, why := range h.Unread {
			unread = append(unread, finding{"left out", why})
		}
		d.add(unread)
		return d
	})
}

func trendBlocks(all []history.Check, rows int) (blocks []block) {
	last, recent := &all[len(all)-1], all[max(0, len(all)-rows):]
	var head pairs
	head.add("Target", last.URL)
	head.add("Scenario", last.Scenario)
	head.add("Last success", "none")
	if !last.LastSuccess.IsZero() {
		head[len(head)-1].value = last.LastSuccess.UTC().Format(time.DateTime + " MST")
	}
	simulated := slices.ContainsFunc(recent, func(c history.Check) bool { return c.Simulated })
	blocks = append(blocks, simulatedBanner(simulated), head, trendChecks(recent))

	// Figures share a table only with those of the same plan, target and model.
	var marks legend
	measured := slices.DeleteFunc(slices.Clone(recent), func(c history.Check) bool { return c.Outcome != history.OK })
	if len(measured) == 0 {
		return blocks
	}
	latest := &measured[len(measured)-1]
	peers := latest.Peers(measured)
	for _, p := range latest.Phases {
		blocks = append(blocks, section("Phase "+p.Name, trendTable(peers, p.Name, &marks), trendChange(latest, all, p))...)
	}
	return append(blocks, note(join(" ",
		"Times are in ms. Read latency is that of the server's slowest device. Only checks that ended ok have figures here.",
		when(len(peers) < len(measured), "Checks of another plan, target or model are left out."))), marks.note())
}

func trendChecks(checks []history.Check) table {
	t := table{columns: []column{{name: "check"}, {name: "started (UTC)"}, {name: "outcome"}, {name: "reason or leading cause"}}}
	for _, c := range checks {
		remark, _, _ := strings.Cut(c.Reason, "\n")
		if c.Cause != nil {
			remark = fmt.Sprintf("%s in %s (%s)", c.Cause.Code, c.Cause.Phase, c.Cause.Basis)
		}
		t.add(words.Count(c.Number), c.Started.UTC().Format(time.DateTime), string(c.Outcome), remark)
	}
	return t
}

func trendTable(checks []history.Check, phase string, marks *legend) table {
	t := figures("check", "ok", "TTFT p50", "p95", "ITL p50", "hits", "cache", "read", "read p99")
	for _, c := range checks {
		if p := c.Phase(phase); p != nil {
			mean, p99, tooFew := slowestReads(p.Storage)
			t.add(words.Count(c.Number), okOf(p.Requests), marks.stat(p.TTFT, "p50"), marks.stat(p.TTFT, "p95"), marks.stat(p.ITL, "p50"),
				known(p.HitRate, words.Percent), string(p.Verdict), known(mean, words.Number), marks.mark(p99, tooFew, false))
		}
	}
	return t
}

// slowestReads leaves out the engine's time in its storage tier, which is of many reads together.
func slowestReads(devices []history.Storage) (mean, p99 *float64, tooFew bool) {
	for _, s := range devices {
		if s.Signal == telemetry.TierReadTime {
			continue
		}
		if mean == nil || s.MeanMS > *mean {
			mean = &s.MeanMS
		}
		if s.P99MS != nil && (p99 == nil || *s.P99MS > *p99) {
			p99, tooFew = s.P99MS, s.TooFew
		}
	}
	return mean, p99, tooFew
}

// trendChange sets a check against all that are kept from before it, not only those that are shown.
func trendChange(latest *history.Check, all []history.Check, p history.Phase) paragraph {
	var before []float64
	for _, c := range latest.Peers(all) {
		if e := c.Phase(p.Name); c.Number < latest.Number && e != nil && e.TTFT.P50 != nil && *e.TTFT.P50 > 0 {
			before = append(before, *e.TTFT.P50)
		}
	}
	if len(before) == 0 || p.TTFT.P50 == nil {
		return ""
	}
	slices.Sort(before)
	median := before[(len(before)-1)/2]
	return paragraph(fmt.Sprintf("TTFT p50 of check %s is %s the median of %s (%s ms).",
		words.Count(latest.Number), factor(*p.TTFT.P50/median), words.Plural(len(before), "earlier check"), words.Number(median)))
}
