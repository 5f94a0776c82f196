// Accuracy measures how truly "assay run" times a server, and at what cost.
//
//	go run ./internal/accuracy [-runs 3] [-cases rate-256,closed-256] [-assay PATH]
//
// It runs Assay against a server of its own, each on one core, and compares
// each request's TTFT with the server's record of it. That record runs from
// the kernel's receipt of the request to just before the write of the first
// token. The server shares no code with Assay, so that one mistake cannot
// cancel itself. It needs Linux and two otherwise idle cores.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "accuracy:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) == 2 && args[0] == serveArg {
		return serveUntilEOF(args[1], os.Stdin, stdout)
	}
	flags := flag.NewFlagSet("accuracy", flag.ContinueOnError)
	flags.SetOutput(stderr)
	assay := flags.String("assay", "", "`path` of the assay binary; by default it is built from this module")
	runs := flags.Int("runs", 3, "runs of each case, whose median is shown")
	names := flags.String("cases", "", "comma-separated `names`, by default all: "+caseNames())
	keep := flags.Bool("keep", false, "keep the run folders and the server's records")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; name cases with -cases", flags.Arg(0))
	}
	if *runs < 1 {
		return fmt.Errorf("-runs is %d; give at least 1", *runs)
	}
	cases, err := pickCases(*names)
	if err != nil {
		return err
	}
	b, err := newBench(ctx, *assay)
	if err != nil {
		return err
	}
	if *keep {
		fmt.Fprintln(stderr, "Keeping everything in", b.dir)
	} else {
		defer os.RemoveAll(b.dir)
	}
	return b.report(ctx, cases, *runs, stdout, stderr)
}

// report prints a row as each case ends. A case with a failed run gets no
// figures, since a median of the runs that went well would flatter.
func (b *bench) report(ctx context.Context, cases []testCase, runs int, stdout, stderr io.Writer) error {
	fmt.Fprintf(stdout, "%s. The server is on core %d and Assay on core %d. Each figure is a median; runs of each case: %d.\n\n%s",
		hardware(), b.serverCore, b.clientCore, runs, tableHead)
	var failures []error
	for _, c := range cases {
		results, err := b.repeat(ctx, c, runs, stderr)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.name(), err))
			fmt.Fprint(stdout, failedRow(c))
			continue
		}
		fmt.Fprint(stdout, row(c, results))
	}
	fmt.Fprint(stdout, tableNotes)
	return errors.Join(failures...)
}
