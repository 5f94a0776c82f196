package stream

import (
	"bytes"
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// MaxTimingBytes limits a field of the server's own times. A longer one is left out.
const MaxTimingBytes = 4 << 10

// serverTimes holds the timing fields of a reply's frames, as they were written. Unlike the rest of a
// frame it lasts for the whole reply.
type serverTimes struct {
	timings, metrics, nvext, progress []byte
	progressUS                        int64 // 0 until progress has come
	header                            string
	inner                             jx.Decoder
}

func (s *serverTimes) reset() {
	*s = serverTimes{timings: s.timings[:0], metrics: s.metrics[:0], nvext: s.nvext[:0], progress: s.progress[:0]}
}

// keepObject copies an object over to, and returns it. It skips any other value.
func keepObject(d *jx.Decoder, to *[]byte) ([]byte, error) {
	if d.Next() != jx.Object {
		return nil, d.Skip()
	}
	raw, err := d.Raw()
	if err == nil && len(raw) <= MaxTimingBytes {
		*to = append((*to)[:0], raw...)
	}
	return raw, err
}

func (f *frame) timingsValue(d *jx.Decoder) error {
	raw, err := keepObject(d, &f.server.timings)
	if err != nil || raw == nil {
		return err
	}
	f.server.inner.ResetBytes(raw)
	return f.server.inner.ObjBytes(f.timingsField)
}

func (s *serverTimes) metricsValue(d *jx.Decoder) error {
	_, err := keepObject(d, &s.metrics)
	return err
}

// nvextField keeps the times alone, since the other extensions may hold the answer's tokens.
func (s *serverTimes) nvextField(d *jx.Decoder, key []byte) error {
	if string(key) != "timing" {
		return d.Skip()
	}
	_, err := keepObject(d, &s.nvext)
	return err
}

func (s *serverTimes) progressValue(d *jx.Decoder) error {
	if len(s.progress) > 0 {
		return d.Skip()
	}
	_, err := keepObject(d, &s.progress)
	return err
}

// afterEnd looks through what follows the last frame for TensorRT-LLM's times. Nothing there can fail the reply.
func (r *Reader) afterEnd(p []byte) {
	for len(p) > 0 {
		var complete bool
		if p, complete, _ = r.events.next(p); complete && string(r.events.name) == "trtllm.perf_metrics" {
			var headers struct {
				Timing string `json:"Server-Timing"`
			}
			if json.Unmarshal(r.events.data, &headers) == nil && len(headers.Timing) <= MaxTimingBytes {
				r.frame.server.header = headers.Timing
			}
		}
	}
}

func (s *serverTimes) fill(rec *record.Record) {
	add := func(field string, text []byte, atUS int64) {
		if len(text) > 0 {
			rec.ServerTimings = append(rec.ServerTimings, record.ServerTiming{Field: field, Text: string(bytes.TrimSpace(text)), AtUS: atUS})
		}
	}
	add(record.ProgressField, s.progress, s.progressUS)
	add(record.TimingsField, s.timings, 0)
	add(record.MetricsField, s.metrics, 0)
	add(record.NVExtField, s.nvext, 0)
	add(record.HeaderField, []byte(s.header), 0)
}
