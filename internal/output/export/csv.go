package export

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/loadgen/record"
)

type row = *record.Record

// Columns may be added at the end, and are never moved.
var columns = []struct {
	name  string
	value func(row) string
}{
	{"id", func(r row) string { return text(r.ID) }},
	{"seq", func(r row) string { return whole(&r.Seq) }},
	{"session", func(r row) string { return whole(&r.Session) }},
	{"turn", func(r row) string { return whole(&r.Turn) }},
	{"phase", func(r row) string { return text(r.Phase) }},
	{"round", func(r row) string { return whole(&r.Round) }},
	{"measured", func(r row) string { return strconv.FormatBool(r.Measured) }},
	{"purpose", func(r row) string { return text(r.Purpose) }},
	{"tags", func(r row) string { return text(strings.Join(r.Tags, "; ")) }},
	{"status", func(r row) string { return text(r.Status) }},
	{"error", func(r row) string { return text(r.Error) }},
	{"input_tokens", func(r row) string { return whole(r.InputTokens) }},
	{"cached_tokens", func(r row) string { return whole(r.CachedTokens) }},
	{"output_tokens", func(r row) string { return whole(r.OutputTokens) }},
	{"output_source", func(r row) string { return text(r.OutputSource) }},
	{"chunks", func(r row) string { return strconv.Itoa(len(r.ChunksUS)) }},
	{"planned_us", func(r row) string { return whole(&r.PlannedUS) }},
	{"sent_us", func(r row) string { return whole(&r.SentUS) }},
	{"send_lag_ms", func(r row) string { return millis(!r.Unwritten, func() int64 { return r.SentUS - r.PlannedUS }) }},
	{"ttft_ms", func(r row) string {
		return millis(finished(r) && len(r.ChunksUS) > 0, func() int64 { return r.ChunksUS[0] })
	}},
	{"tpot_ms", tpot},
	{"e2e_ms", func(r row) string { return millis(finished(r), func() int64 { return *r.FinishUS }) }},
}

// CSV writes a row for each request, measured or not. What is unknown is an empty cell.
func CSV(w io.Writer, run analysis.Run) error {
	out, cells := csv.NewWriter(w), make([]string, len(columns))
	for i, c := range columns {
		cells[i] = c.name
	}
	_ = out.Write(cells) // a failure comes again with the next row, or with the flush
	for rec, err := range run.Records {
		if err != nil {
			out.Flush()
			return err
		}
		for i, c := range columns {
			cells[i] = c.value(rec)
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func finished(r row) bool { return r.Status == record.OK && r.FinishUS != nil }

func tpot(r row) string {
	paced, _ := r.Paced()
	known := finished(r) && len(paced) > 1 && r.OutputTokens != nil && *r.OutputTokens-r.HiddenTokens > 1
	return millis(known, func() int64 {
		gaps := int64(*r.OutputTokens - r.HiddenTokens - 1)
		return (*r.FinishUS - paced[0] + gaps/2) / gaps
	})
}

// text keeps a spreadsheet from taking a cell for a formula, and a terminal from acting on it.
// A spreadsheet set to another separator starts a new cell after each semicolon, so those count too.
func text[T ~string](value T) string {
	parts := strings.Split(sanitize.Line(string(value)), ";")
	for i, part := range parts {
		if rest := strings.TrimLeft(part, ` "`); rest != "" && strings.ContainsRune("=+-@", rune(rest[0])) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func whole[T int | int64](n *T) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(int64(*n), 10)
}

func millis(known bool, us func() int64) string {
	if !known {
		return ""
	}
	return strconv.FormatFloat(float64(us())/1000, 'f', 3, 64)
}
