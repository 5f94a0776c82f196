// Gatesim measures how often the gate is wrong, on recorded and on synthetic noise, and prints the
// figures of docs/gate.md. It exits 1 if a promised rate does not hold.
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
	only := flag.String("only", "", "try only the cases whose evidence and candidate hold this `TEXT`")
	flag.Parse()
	if err := simulate(os.Stdout, *trials, *seed, *only); err != nil {
		fmt.Fprintln(os.Stderr, "gatesim:", err)
		os.Exit(1)
	}
}

func simulate(w io.Writer, trials int, seed uint64, only string) (broken error) {
	if trials < 1 {
		return errors.New("-trials must be 1 or more")
	}
	fmt.Fprintln(w, "| Evidence | Candidate | Pass | Inconclusive | Fail | Mean requests | Promise |\n|---|---|--:|--:|--:|--:|---|")
	for _, r := range rows() {
		for _, p := range r.promises {
			name := r.name + " | " + p.name
			if !strings.Contains(name, only) {
				continue
			}
			got, err := r.repeat(p.change, trials, seed)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "| %s | %.1f%% | %.1f%% | %.1f%% | %.0f | %s |\n", name, 100*got.pass, 100*got.inconclusive, 100*got.fail, got.requests, p)
			if !p.holds(got, func(float64) float64 { return 0 }) {
				broken = errors.Join(broken, fmt.Errorf("%s: %s does not hold", name, p))
			}
		}
	}
	return broken
}
