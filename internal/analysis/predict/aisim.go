package predict

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type aisimLine struct {
	Session *string  `json:"session_id"`
	Turn    *float64 `json:"turn_index"`
	Arrival *float64 `json:"arrival_time_ms"`
	Admit   *float64 `json:"first_admit_ms"`
	TTFT    *float64 `json:"ttft_ms"`
	E2E     *float64 `json:"e2e_latency_ms"`
	Input   *float64 `json:"input_length"`
	Output  *float64 `json:"output_length"`
	Reused  *float64 `json:"reused_input_tokens"`
	// Status is absent in early releases, which list only completed requests.
	Status string `json:"terminal_status"`
}

func (p *Prediction) addAISim(n int, text []byte) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	var l aisimLine
	err := json.Unmarshal(text, &l)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bad.Field != "" {
		return fmt.Errorf("%s cannot be this %.40s", bad.Field, bad.Value)
	} else if err != nil {
		return fmt.Errorf("it is not one whole JSON object (%w)"+wanted, err)
	}
	if err := l.check(); err != nil {
		return err
	}
	f := &forecast{line: n, arrival: l.Arrival, input: l.Input, reused: l.Reused}
	if l.Admit != nil {
		f.queue = new(*l.Admit - *l.Arrival)
	}
	if l.Status == "" || l.Status == "completed" {
		f.ttft, f.e2e, f.output = l.TTFT, l.E2E, l.Output
	}
	return p.add(l.place(), f)
}

func (l *aisimLine) check() error {
	switch {
	case l.Arrival == nil:
		return errors.New("it has no arrival_time_ms" + wanted)
	case l.Session == nil:
		return errors.New("it has no session_id\nhint: simulate the trace of assay show DIR --format aisim")
	case !slices.Contains([]string{"", "completed", "rejected", "canceled", "failed"}, l.Status):
		return fmt.Errorf("terminal_status is %.40q, and not completed, rejected, canceled or failed", l.Status)
	}
	return checkCells(cell{"arrival_time_ms", l.Arrival, false}, cell{"first_admit_ms", l.Admit, false},
		cell{"ttft_ms", l.TTFT, false}, cell{"e2e_latency_ms", l.E2E, false}, cell{"turn_index", l.Turn, true},
		cell{"input_length", l.Input, true}, cell{"output_length", l.Output, true}, cell{"reused_input_tokens", l.Reused, true})
}

// place is negative for a request that no exported trace could hold.
func (l *aisimLine) place() int {
	digits, ours := strings.CutPrefix(*l.Session, sessionPrefix)
	n, err := strconv.Atoi(digits)
	if !ours || err != nil || n < 1 || l.Turn != nil && *l.Turn != 0 {
		return -1
	}
	return n - 1
}
