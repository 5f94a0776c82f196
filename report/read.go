package report

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/loadgen/record"
)

// Read returns dir's report as it is stored, unchecked. Where the run ended before its report was
// written, Read computes a partial one from the requests that had finished. It changes no file.
func Read(dir string) (*Report, error) {
	path := filepath.Join(dir, reportFile)
	data, err := readFile(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && (len(bytes.TrimSpace(data)) == 0 || cutShort(data)) {
		return recoverReport(dir)
	}
	if err != nil {
		return nil, err
	}
	return decodeReport(path, data)
}

func recoverReport(dir string) (*Report, error) {
	rep, err := compute(dir, options{method: methods.Latest(), windows: spans{}.windows, stopped: "the run has not written its report"})
	if err != nil {
		return nil, err
	}
	rep.Findings = append([]Finding{{Code: "no-report", Message: "report.json is missing or cut short: the run was killed, " +
		"ran out of disk or is still going. These figures come from the requests that had finished, and are not signed. " +
		"Those in flight count as never sent."}}, rep.Findings...)
	return rep, nil
}

func decodeReport(path string, data []byte) (*Report, error) {
	rep := new(Report)
	if err := frozen.Decode(path, data, reportSchema, rep); err != nil {
		return nil, err
	}
	if rep.Findings == nil {
		rep.Findings = []Finding{}
	}
	if rep.Phases == nil {
		rep.Phases = []Phase{}
	}
	return rep, nil
}

// Records yields the records of dir in the order in which they ended, each the caller's to keep.
// An error is the last thing yielded. A last line that was cut short is left out.
func Records(dir string) iter.Seq2[*record.Record, error] {
	return yielding(func(emit func(*record.Record) error) error {
		_, err := scanRecords(dir, func(shared *record.Record) error {
			r := *shared
			r.ChunksUS = append([]int64(nil), r.ChunksUS...)
			r.ChunkTokens = append([]int(nil), r.ChunkTokens...)
			r.Doubts = append([]record.Doubt(nil), r.Doubts...)
			return emit(&r)
		})
		return err
	})
}
