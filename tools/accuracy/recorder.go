package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// startRecorder puts "assay record" before a server, on the client's core. Its end gives the CPU time that it took.
func (b *bench) startRecorder(ctx context.Context, dir, server string) (url string, end func() (time.Duration, error), _ error) {
	cmd := exec.CommandContext(ctx, b.assay, "record", "--url", server, "--out", "trace.jsonl")
	cmd.Dir, cmd.Env = dir, b.environment()
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = startOnCore(cmd, b.clientCore)
	}
	if err != nil {
		return "", nil, err
	}
	out := bufio.NewReader(pipe)
	url, _ = out.ReadString('\n') // without it the client fails, and the end says why
	return strings.TrimSpace(url), func() (time.Duration, error) {
		signalErr := cmd.Process.Signal(os.Interrupt)
		said, _ := io.ReadAll(out)
		if err := errors.Join(signalErr, cmd.Wait()); err != nil {
			return 0, fmt.Errorf("assay record: %w\n%s", err, said)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
	}, nil
}
