package export

import (
	"bytes"
	"encoding/csv"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis/compare"
)

func TestAComparisonsCSVHasItsFiguresAndNoFormula(t *testing.T) {
	const formula = "=1+1"
	stored, err := os.ReadFile("../../analysis/compare/testdata/v1/comparison.json")
	if err != nil {
		t.Fatal(err)
	}
	c, err := compare.Decode([]byte(strings.NewReplacer(`"old"`, `"`+formula+`"`, `"smol"`, `"@m;-2"`, `"answers"`, `"\t+p,\"\n=q"`).Replace(string(stored))))
	if err != nil {
		t.Fatal(err)
	}
	c.Goal, c.Ranking = &compare.Goal{Metric: "capacity"}, []compare.Rank{{Name: formula, Rank: 1, Value: new(4.0), Start: "-x"}, {Name: "+unstarted"}}
	var out bytes.Buffer
	if err := ComparisonCSV(&out, c); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(&out).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, cell := range slices.Concat(rows...) {
		for part := range strings.SplitSeq(cell, ";") {
			if strings.IndexAny(strings.TrimSpace(part), "=+-@") == 0 {
				t.Fatalf("a spreadsheet would compute %q", cell)
			}
		}
	}
	has := func(cells ...string) bool {
		return slices.ContainsFunc(rows, func(row []string) bool {
			for pair := range slices.Chunk(cells, 2) {
				if row[slices.Index(rows[0], pair[0])] != pair[1] {
					return false
				}
			}
			return true
		})
	}
	median := c.Matches[0].Figures[1].Values[1]
	for _, want := range [][]string{
		{"section", "ranking", "run", "'" + formula, "rank", "1", "value", "4", "low", ""},
		{"section", "ranking", "run", "'+unstarted", "rank", "", "value", ""},
		{"section", "phase", "run", "new", "metric", "ttft_ms", "statistic", "p50", "value", number(median.Value), "ratio_high", number(median.Ratio.Interval.High), "failed", "4"},
		{"section", "step", "run", "new", "setting_value", "12", "metric", "e2e_ms", "statistic", "p95", "too_few", "true"},
	} {
		if !has(want...) {
			t.Errorf("no row has %q", want)
		}
	}
}
