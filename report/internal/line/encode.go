package line

import (
	"bytes"
	"encoding/json"

	"github.com/assay/assay/loadgen/record"
)

// An Encoder writes lines. It runs beside the streams being timed, so it keeps what it needs from one
// line to the next and does not allocate. The zero value is ready.
type Encoder struct {
	text bytes.Buffer
	line struct {
		record.Record
		// Error hides the record's, so that a line has null where there was none.
		Error *string `json:"error"`
		Shown
	}
	// shown is what the figures of line.Shown point to.
	shown [3]float64
}

// Encode returns r's line with its newline, which is valid until the next call.
func (e *Encoder) Encode(r *record.Record) ([]byte, error) {
	l := &e.line
	l.Record = *r
	if l.ChunksUS == nil {
		l.ChunksUS = []int64{}
	}
	l.Error = nil
	if r.Error != "" {
		l.Error = &l.Record.Error
	}
	l.Shown = Shown{millis(&e.shown[0], TTFT, r), millis(&e.shown[1], E2E, r), millis(&e.shown[2], SendLag, r)}
	e.text.Reset()
	err := json.NewEncoder(&e.text).Encode(l)
	return e.text.Bytes(), err
}

// millis puts a figure of r into room and returns that, or nil where the figure is unknown.
func millis(room *float64, figure func(*record.Record) (int64, bool), r *record.Record) *float64 {
	us, known := figure(r)
	if !known {
		return nil
	}
	*room = float64(us) / 1000
	return room
}
