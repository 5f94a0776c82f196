package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
)

// outputs are the places to which each request that ends is reported.
type outputs struct {
	each   []func(Entry)
	closes []func() error
}

// open starts the command's log, its file of stage times and its exporter. failed is called if a
// file cannot be written.
func (o *outputs) open(ctx context.Context, c Command, failed func()) error {
	if c.Spans.URL != "" {
		x := newExporter(ctx, c.Spans)
		o.each, o.closes = append(o.each, x.add), append(o.closes, func() error { x.flush(); return nil })
	}
	return errors.Join(o.openLog("--log", c.Log, failed, func(e Entry) any { return e }), o.openLog("--stages-log", c.StagesLog, failed, stageLine))
}

// openLog appends a line of JSON for each request of which line makes one.
func (o *outputs) openLog(flag, path string, failed func(), line func(Entry) any) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	var mu sync.Mutex
	var fault error
	to := json.NewEncoder(file)
	o.each = append(o.each, func(e Entry) {
		mu.Lock()
		defer mu.Unlock()
		if v := line(e); v != nil && fault == nil {
			if err := to.Encode(v); err != nil {
				fault = fmt.Errorf("%s: %w", flag, err)
				failed()
			}
		}
	})
	o.closes = append(o.closes, func() error { return errors.Join(fault, file.Close()) })
	return nil
}

func (o *outputs) add(e Entry) {
	for _, each := range o.each {
		each(e)
	}
}

func (o *outputs) close() (err error) {
	for _, each := range o.closes {
		err = errors.Join(err, each())
	}
	return err
}

// stageLine is a line of the file that "assay run --stages-file" reads.
func stageLine(e Entry) any {
	t := e.Stages
	if t == nil || e.ID == "" {
		return nil
	}
	return struct {
		ID        string  `json:"id"`
		Tokenize  float64 `json:"tokenize_ms"`
		Admission float64 `json:"admission_ms"`
		Queue     float64 `json:"queue_ms"`
		Prefill   float64 `json:"prefill_ms"`
		Delivery  float64 `json:"delivery_ms"`
	}{e.ID, inMS(t.TokenizeUS), inMS(t.AdmissionUS), inMS(t.QueueUS), inMS(t.PrefillUS), inMS(t.DeliveryUS)}
}
