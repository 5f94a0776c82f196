package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/assay/assay/internal/app/truthserver"
)

// scale shows how memory and time grow with the length of a run, against a server that answers at once.
func (b *bench) scale(ctx context.Context, stdout io.Writer) (err error) {
	srv, err := truthserver.Start(ctx, truthserver.Settings{}, b.onServerCore)
	if err != nil {
		return err
	}
	defer func() {
		_, _, stopErr := srv.Stop()
		err = errors.Join(err, stopErr)
	}()
	fmt.Fprint(stdout, "| Requests | `run` (MB / s) | `verify` (MB / s) | `gate` (MB / s) |\n|---|---|---|---|\n")
	for _, n := range []int{100_000, 1_000_000} {
		out := "run-" + strconv.Itoa(n)
		fmt.Fprintf(stdout, "| %d |", n)
		// A run gated against itself gets no verdict, but only once it has been verified and judged twice over.
		for _, args := range [][]string{
			words("run --url %s --concurrency 64 --requests %d --output-tokens 2 --out %s", srv.URL, n, out), {"verify", out}, {"gate", out, out},
		} {
			taken, err := b.runClient(ctx, b.dir, append([]string{b.assay}, args...)...)
			if err != nil {
				return err
			}
			fmt.Fprintf(stdout, " %.0f / %.1f |", taken.peakMB, taken.wall.Seconds())
		}
		fmt.Fprintln(stdout)
	}
	return nil
}
