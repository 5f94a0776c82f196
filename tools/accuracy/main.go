// Accuracy measures how truly "assay run" times a server, and at what cost.
//
//	go run ./tools/accuracy [-runs 5] [-cases rate-256,closed-256] [-assay PATH] [-peer NAME=COMMAND]...
//	go run ./tools/accuracy -scale
//	go run ./tools/accuracy -agents 256 [-agent-time 10s]
//
// It runs Assay against a server of its own, each on one core, and compares
// each chunk's time with the server's record of it. That record runs from
// the kernel's receipt of the request to just before the write of the
// chunk. The server shares no code with Assay, so that one mistake cannot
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
	"path/filepath"
	"syscall"
	"time"

	"github.com/assay/assay/internal/app/truthserver"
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
	if len(args) == 2 && args[0] == truthserver.Arg {
		return truthserver.Serve(args[1], os.Stdin, stdout)
	}
	flags := flag.NewFlagSet("accuracy", flag.ContinueOnError)
	flags.SetOutput(stderr)
	assay := flags.String("assay", "", "`path` of the assay binary; by default it is built from this module")
	runs := flags.Int("runs", 5, "runs of each case, whose median is shown")
	names := flags.String("cases", "", "comma-separated `names`, by default all: "+caseNames())
	keep := flags.Bool("keep", false, "keep the run folders and the server's records")
	scale := flags.Bool("scale", false, "measure memory at 100,000 and 1,000,000 requests, in place of the cases")
	agents := flags.Int("agents", 0, "measure the send lag and memory of this many sessions of 100,000 tokens, in place of the cases")
	agentTime := flags.Duration("agent-time", 10*time.Second, "how long each of the three runs of -agents measures")
	tokenizer := flags.String("tokenizer", "", "`folder` of a tokenizer, which the peers need")
	slowRuns := flags.Int("slow-runs", 1, "runs of each case for the peers that take minutes over one: vllm-bench-serve, aiperf and guidellm")
	var peers []peer
	flags.Func("peer", "an installed peer to measure too, as `NAME=COMMAND` (repeatable)", func(text string) error {
		p, err := parsePeer(text)
		peers = append(peers, p)
		return err
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; name cases with -cases", flags.Arg(0))
	}
	if *runs < 1 || *slowRuns < 1 {
		return errors.New("-runs and -slow-runs must be at least 1")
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
	if *scale {
		return b.scale(ctx, stdout)
	}
	if *agents > 0 {
		return b.agents(ctx, *agents, *agentTime, stdout)
	}
	if b.tokenizer, err = filepath.Abs(*tokenizer); err != nil {
		return err
	}
	// Given anything but a folder that holds a tokenizer, a peer would look for one on the network.
	if _, err := os.Stat(filepath.Join(b.tokenizer, "tokenizer.json")); err != nil && len(peers) > 0 {
		return fmt.Errorf("-tokenizer: %w", err)
	}
	return b.report(ctx, cases, peers, *runs, *slowRuns, stdout, stderr)
}
