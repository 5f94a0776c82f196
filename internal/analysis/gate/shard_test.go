package gate

import (
	"testing"

	"github.com/assay/assay/report"
)

func TestALoneShardIsNotAWholeRun(t *testing.T) {
	part, merged := quiet(2), quiet(2)
	part.Report.Run.Shard = &report.Shard{Index: 1, Count: 4}
	merged.Report.Run.Merged = []report.MergedShard{{Shard: report.Shard{Count: 1}}}
	expect(t, judged(t, "", Options{}, quiet(1), part), 3, "reason shard: ", "the candidate is 1/4")
	expect(t, judged(t, "", Options{}, part, quiet(1)), 3, "the baseline is 1/4")
	expect(t, judged(t, "", Options{}, quiet(1), merged), 0, "!shard")
}
