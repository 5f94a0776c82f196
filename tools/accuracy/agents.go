package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/assay/assay/internal/app/truthserver"
)

// The sessions start at 100,000 tokens and are short, so that new ones, whose whole text has to be made, keep coming.
const agentScenario = `phases:
  - workload:
      prefix_tokens: 18000
      first_tokens: 82000
      input_tokens: 1000
      output_tokens: 40
      turns: {distribution: uniform, min: 3, max: 12}
      subagents: {share: 0.05, turns: 2, fork: true}
    arrival:
      think_time: {distribution: uniform, min: 2s, max: 4s}
`

// agents shows how punctual many long sessions are, and what memory they take, from a scenario and from traces of two lengths.
func (b *bench) agents(ctx context.Context, users int, length time.Duration, stdout io.Writer) (err error) {
	srv, err := truthserver.Start(ctx, truthserver.Settings{First: 200 * time.Millisecond, Gap: 20 * time.Millisecond}, b.onServerCore)
	if err != nil {
		return err
	}
	defer func() {
		_, _, stopErr := srv.Stop()
		err = errors.Join(err, stopErr)
	}()
	if err := os.WriteFile(filepath.Join(b.dir, "agents.yaml"), []byte(agentScenario), 0o600); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "| %d sessions of 100,000 tokens | Requests | Tokens in | Send lag, p50 / p99 / max (ms) | Peak MB | Status |\n|---|---|---|---|---|---|\n", users)
	for i, traced := range []int{0, 2 * users, 8 * users} {
		name, workload := "Synthetic", "agents.yaml"
		if traced > 0 {
			name, workload = fmt.Sprintf("A trace of %d", traced), "--trace agents.jsonl"
			if err := writeAgentTrace(filepath.Join(b.dir, "agents.jsonl"), traced); err != nil {
				return err
			}
		}
		out := fmt.Sprint("agents-", i)
		args := words("run %s --url %s --concurrency %d --duration %s --out %s", workload, srv.URL, users, length, out)
		taken, err := b.runClient(ctx, b.dir, append([]string{b.assay}, args...)...)
		if err != nil {
			return err
		}
		figures, status, err := agentFigures(filepath.Join(b.dir, out))
		if err != nil {
			return err
		}
		fmt.Fprintf(stdout, "| %s | %s | %.0f | %s |\n", name, figures, taken.peakMB, status)
	}
	return nil
}

func agentFigures(dir string) (cells, status string, err error) {
	data, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil {
		return "", "", err
	}
	var report struct {
		Status string
		Phases [1]struct {
			Requests struct{ OK, Sent int }
			Tokens   struct{ Input int }
			Lag      struct{ P50, P99, Max float64 } `json:"send_lag_ms"`
		}
	}
	err = json.Unmarshal(data, &report)
	p := report.Phases[0]
	return fmt.Sprintf("%d of %d | %d | %.2f / %.2f / %.1f", p.Requests.OK, p.Requests.Sent, p.Tokens.Input/max(p.Requests.OK, 1),
		p.Lag.P50, p.Lag.P99, p.Lag.Max), report.Status, err
}

// writeAgentTrace writes sessions like the scenario's in Weka's format, where every request lists its whole prompt.
func writeAgentTrace(path string, sessions int) error {
	const blockSize, answerSeconds = 64, 1
	type request struct {
		T       float64 `json:"t"`
		Type    string  `json:"type"`
		Model   string  `json:"model"`
		In      int     `json:"in"`
		Out     int     `json:"out"`
		Blocks  []int   `json:"hash_ids"`
		Service float64 `json:"api_time"`
	}
	type session struct {
		ID        string    `json:"id"`
		Models    []string  `json:"models"`
		BlockSize int       `json:"block_size"`
		Scope     string    `json:"hash_id_scope"`
		Tools     int       `json:"tool_tokens"`
		Requests  []request `json:"requests"`
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, rng := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	for i := 0; i < sessions && err == nil; i++ {
		s := session{ID: fmt.Sprint("s", i), Models: []string{"truth"}, BlockSize: blockSize, Scope: "local", Tools: 18_000}
		var blocks []int
		var at float64
		for turn := range 3 + rng.IntN(10) {
			tokens := 100_000 + 1100*turn
			for len(blocks) < tokens/blockSize {
				blocks = append(blocks, len(blocks)+1)
			}
			s.Requests = append(s.Requests, request{at, "s", "truth", tokens, 40, blocks, answerSeconds})
			at += answerSeconds + 2 + 2*rng.Float64()
		}
		err = json.NewEncoder(out).Encode(s)
	}
	return errors.Join(err, out.Flush(), file.Close())
}
