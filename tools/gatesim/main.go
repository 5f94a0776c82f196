// Simulate measures how often the gate is wrong, and prints the table of docs/gate.md. It exits 1
// if a promised rate does not hold.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
)

func main() {
	trials := flag.Int("trials", 1000, "trials of each case")
	seed := flag.Uint64("seed", 1, "seed of the noise")
	flag.Parse()
	if err := simulate(os.Stdout, *trials, *seed); err != nil {
		fmt.Fprintln(os.Stderr, "simulate:", err)
		os.Exit(1)
	}
}

func simulate(w io.Writer, trials int, seed uint64) error {
	if trials < 1 {
		return errors.New("-trials must be 1 or more")
	}
	fmt.Fprintln(w, "| Evidence | Candidate | Pass | Inconclusive | Fail | Mean rounds | Promise |\n|---|---|--:|--:|--:|--:|---|")
	var broken error
	for _, t := range cases {
		got, err := t.repeat(trials, seed)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "| %s | %s | %.1f%% | %.1f%% | %.1f%% | %.0f | %s |\n",
			t.design.name, t.change.name, 100*got.pass, 100*got.inconclusive, 100*got.fail, got.rounds, t.promise())
		if !t.holds(got, func(float64) float64 { return 0 }) {
			broken = errors.Join(broken, fmt.Errorf("%s, %s: %s does not hold", t.design.name, t.change.name, t.promise()))
		}
	}
	return broken
}

func (t trial) promise() string {
	var parts []string
	add := func(words string, share float64) {
		if share > 0 {
			parts = append(parts, fmt.Sprintf("%s %.0f%%", words, 100*share))
		}
	}
	add("pass ≥", t.minPass)
	add("pass ≤", t.maxPass)
	add("fail ≥", t.minFail)
	add("fail ≤", t.maxFail)
	return strings.Join(parts, ", ")
}
