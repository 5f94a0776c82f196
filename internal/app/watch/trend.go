package watch

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/internal/store/history"
)

// writeTrend writes the latest so many checks, oldest first. As JSON it has them all.
func writeTrend(w io.Writer, format render.Format, h history.History, rows int) error {
	return render.Write(w, format, h, func(h history.History) *doc.Document {
		var unread doc.List
		unread.Add("left out", h.Unread...)
		return doc.New("Assay watch", trendBlocks(h.Checks, rows), unread)
	})
}

func trendBlocks(all []history.Check, rows int) (blocks doc.Blocks) {
	if len(all) == 0 {
		return nil
	}
	last, recent := &all[len(all)-1], all[max(0, len(all)-rows):]
	var head doc.Pairs
	head.Add("Target", last.URL)
	head.Add("Scenario", last.Scenario)
	head.Add("Last success", cmp.Or(phrase.If(!last.LastSuccess.IsZero(), last.LastSuccess.UTC().Format(time.DateTime+" MST")), "none"))
	simulated := slices.ContainsFunc(recent, func(c history.Check) bool { return c.Simulated })
	blocks = append(blocks, runview.SimulatedBanner(simulated), head, trendChecks(recent))

	// Figures share a table only with those of the same plan, target and model.
	var marks figure.Marks
	measured := slices.DeleteFunc(slices.Clone(recent), func(c history.Check) bool { return c.Outcome != history.OK })
	if len(measured) == 0 {
		return blocks
	}
	latest := &measured[len(measured)-1]
	peers := latest.Peers(measured)
	for _, p := range latest.Phases {
		blocks = append(blocks, doc.Section("Phase "+p.Name, trendTable(peers, p.Name, &marks), trendChange(latest, all, p)))
	}
	return append(blocks, doc.Note(phrase.Join(" ",
		"Times are in ms. Read latency is that of the server's slowest device. Only checks that ended ok have figures here.",
		phrase.If(len(peers) < len(measured), "Checks of another plan, target or model are left out."))), marks.Note())
}

func trendChecks(checks []history.Check) doc.Table {
	t := doc.NewTable("check", "started (UTC)", "outcome", "reason or leading cause")
	for _, c := range checks {
		remark, _, _ := strings.Cut(c.Reason, "\n")
		if c.Cause != nil {
			remark = fmt.Sprintf("%s in %s (%s)", c.Cause.Code, c.Cause.Phase, c.Cause.Basis)
		}
		t.Add(words.Count(c.Number), c.Started.UTC().Format(time.DateTime), string(c.Outcome), remark)
	}
	return t
}

func trendTable(checks []history.Check, phase string, marks *figure.Marks) doc.Table {
	t := doc.NewTable("check").WithFigures("ok", "TTFT p50", "p95", "ITL p50", "hits", "cache", "read", "read p99")
	for _, c := range checks {
		if p := c.Phase(phase); p != nil {
			mean, p99, tooFew := slowestReads(p.Storage)
			t.Add(words.Count(c.Number), figure.Successes(p.Requests), marks.Stat(p.TTFT, "p50"), marks.Stat(p.TTFT, "p95"), marks.Stat(p.ITL, "p50"),
				figure.Percent(p.HitRate), string(p.Verdict), figure.Number(mean), marks.Mark(figure.Number(p99), tooFew, false))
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
func trendChange(latest *history.Check, all []history.Check, p history.Phase) doc.Paragraph {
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
	return doc.Paragraph(fmt.Sprintf("TTFT p50 of check %s is %s the median of %s (%s ms).",
		words.Count(latest.Number), figure.Factor(*p.TTFT.P50/median), words.Plural(len(before), "earlier check"), words.Number(median)))
}
