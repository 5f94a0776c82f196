package stream

import (
	"bytes"
	"encoding/json"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// afterEnd looks through what follows the last frame for TensorRT-LLM's times. Nothing there can fail the reply.
func (r *Reader) afterEnd(p []byte) {
	for len(p) > 0 {
		rest, complete, _ := r.events.next(p)
		if complete && string(r.events.name) == "trtllm.perf_metrics" {
			var headers struct {
				Timing string `json:"Server-Timing"`
			}
			if json.Unmarshal(r.events.data, &headers) == nil && len(headers.Timing) <= protocol.MaxTimingBytes {
				r.serverTiming = headers.Timing
			}
		}
		p = rest
	}
}

func (r *Reader) fillServerTimes(rec *record.Record) {
	add := func(field string, text []byte, atUS int64) {
		if len(text) > 0 {
			rec.ServerTimings = append(rec.ServerTimings, record.ServerTiming{Field: field, Text: string(bytes.TrimSpace(text)), AtUS: atUS})
		}
	}
	times := &r.frame.Times
	add(record.ProgressField, times.Progress, r.progressUS)
	add(record.TimingsField, times.Timings, 0)
	add(record.MetricsField, times.Metrics, 0)
	add(record.NVExtField, times.NVExt, 0)
	add(record.HeaderField, []byte(r.serverTiming), 0)
}
