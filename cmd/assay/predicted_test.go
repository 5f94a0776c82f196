package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"
)

// scriptAISim stands in for AISim: it answers every row of a trace with one TTFT, and no queueing.
func scriptAISim(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 3, "aisim TRACE TTFT_MS OUTPUT")
	ttft, err := strconv.ParseFloat(args[1], 64)
	ts.Check(err)
	var out bytes.Buffer
	for _, doc := range documents(ts, args[0]) {
		row, _ := doc.(map[string]any)
		ts.Check(json.NewEncoder(&out).Encode(map[string]any{
			"session_id": row["session_id"], "turn_index": 0, "arrival_time_ms": row["timestamp"], "first_admit_ms": row["timestamp"],
			"ttft_ms": ttft, "e2e_latency_ms": ttft + 1, "input_length": row["input_length"], "output_length": row["output_length"],
			"reused_input_tokens": 0, "terminal_status": "completed",
		}))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), out.Bytes(), 0o644))
}
