package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
)

// AlsoReport has each request that ends reported to f too.
func (c *Config) AlsoReport(f func(Entry)) {
	before := c.OnRequest
	c.OnRequest = func(e Entry) {
		f(e)
		if before != nil {
			before(e)
		}
	}
}

// A logFile gets a line of JSON for each request of which line makes one.
type logFile struct {
	flag, path string
	line       func(Entry) any
}

// open starts the log. It calls failed if a line cannot be written, and close then says why.
func (l logFile) open(cfg *Config, failed func()) (close func() error, _ error) {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.flag, err)
	}
	var mu sync.Mutex
	var fault error
	cfg.AlsoReport(func(e Entry) {
		mu.Lock()
		defer mu.Unlock()
		if v := l.line(e); v != nil && fault == nil {
			if err := json.NewEncoder(file).Encode(v); err != nil {
				fault = fmt.Errorf("%s: %w", l.flag, err)
				failed()
			}
		}
	})
	return func() error { return errors.Join(fault, file.Close()) }, nil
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
