package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/assay/assay/internal/target/service"
)

// sameRequest is the time within which signals count as one. timeout signals the process and then its
// group, a closing terminal and its shell each hang up, and systemd may follow SIGTERM with SIGHUP.
const sameRequest = time.Second

// untilSignalled ends at the first signal. A later one ends the process at once, but not while that would
// leave a server running.
func untilSignalled() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() {
		time.Sleep(sameRequest)
		service.AwaitStopped()
		stop()
	})
	// A closed pipe must not end a run before its report is written and its servers are stopped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return ctx
}
