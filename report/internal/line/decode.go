package line

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// A Decoder reads lines. The zero value is ready.
type Decoder struct {
	json jx.Decoder
	line decoded
}

type decoded struct {
	record.Record
	Shown
}

// Decode reads and validates one line. The record's slices are reused by the next call.
func (d *Decoder) Decode(text []byte) (*record.Record, error) {
	l := &d.line
	*l = decoded{Record: record.Record{ChunksUS: l.ChunksUS[:0], ChunkTokens: l.ChunkTokens[:0], Doubts: l.Doubts[:0]}}
	d.json.ResetBytes(text)
	if err := readLine(&d.json, reflect.ValueOf(l).Elem()); err != nil {
		return nil, err
	}
	if d.json.Next() != jx.Invalid || !errors.Is(d.json.Skip(), io.EOF) {
		return nil, errors.New("text follows the record")
	}
	r := &l.Record
	if err := Validate(r); err != nil {
		return nil, err
	}
	return r, errors.Join(agree("ttft_ms", l.TTFT, TTFT, r), agree("e2e_ms", l.E2E, E2E, r), agree("send_lag_ms", l.SendLag, SendLag, r))
}

func agree(name string, shown *float64, figure func(*record.Record) (int64, bool), r *record.Record) error {
	var room float64
	want := millis(&room, figure, r)
	if shown == want || shown != nil && want != nil && *shown == *want {
		return nil
	}
	return fmt.Errorf("%s is %s, but the line's own times give %s", name, orNull(shown), orNull(want))
}

func orNull(v *float64) string {
	if v == nil {
		return "null"
	}
	return strconv.FormatFloat(*v, 'f', -1, 64)
}
