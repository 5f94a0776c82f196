package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/report"
)

// The log's readers end a tag at a comma or a space.
var unfitForTag = regexp.MustCompile(`[^A-Za-z0-9._/=-]`)

// IntervalLog writes HdrHistogram's log format 1.3, in microseconds. Each round is an interval, with
// a line for each metric, tagged PHASE.METRIC. They are the report's own histograms, so the lines of
// a tag add up to the phase's.
func IntervalLog(w io.Writer, run analysis.Run) error {
	type interval struct {
		tag     string
		round   *report.Round
		summary report.Summary
	}
	var intervals []interval
	for _, p := range run.Report.Phases {
		for i := range p.Rounds {
			r := &p.Rounds[i]
			for _, m := range metric.All {
				if !m.PerRequest() {
					continue
				}
				s := m.Latency(&r.Latencies)
				name := strings.TrimSuffix(m.Name, "_ms")
				if _, err := s.Buckets(); err != nil {
					return fmt.Errorf("phase %s, round %d, %s: %w", p.Name, r.Round, name, err)
				} else if s.Max != nil {
					intervals = append(intervals, interval{unfitForTag.ReplaceAllString(p.Name, "_") + "." + name, r, s})
				}
			}
		}
	}
	slices.SortStableFunc(intervals, func(a, b interval) int {
		return cmp.Or(cmp.Compare(a.round.FromUS, b.round.FromUS), cmp.Compare(a.tag, b.tag))
	})

	out, started := bufio.NewWriter(w), run.Report.Run.Started.UTC()
	epoch := float64(started.UnixMilli()) / 1000
	fmt.Fprintln(out, "#[Histogram log format version 1.3]")
	fmt.Fprintln(out, "#[Values are microseconds, and Interval_Max is milliseconds: read with -outputValueUnitRatio 1000]")
	fmt.Fprintf(out, "#[StartTime: %.3f (seconds since epoch), %s]\n", epoch, started.Format("Mon Jan 02 15:04:05 MST 2006"))
	fmt.Fprintf(out, "#[BaseTime: %.3f (seconds since epoch)]\n", epoch)
	fmt.Fprintln(out, `"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"`)
	for _, i := range intervals {
		fmt.Fprintf(out, "Tag=%s,%.3f,%.3f,%.3f,%s\n",
			i.tag, float64(i.round.FromUS)/1e6, float64(i.round.Throughput.WindowUS)/1e6, *i.summary.Max, i.summary.HDR)
	}
	return out.Flush()
}
