// Package service starts, stops and restarts a server by the user's shell commands.
package service

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/base/secret"
)

const (
	// termGrace is how long a process has to end before it is killed.
	termGrace = 10 * time.Second
	tailBytes = 2 << 10
)

// A process is a shell command in a process group of its own.
type process struct {
	what, command string
	cmd           *exec.Cmd
	// Its output goes to a file: a server that is left in the background would die when a pipe closed.
	output *os.File
	exited chan struct{}
	err    error
	// orphaned is set once what the command left in the background seems to have died.
	orphaned atomic.Pointer[error]
}

// unreleased counts the commands that have been launched and not yet released.
var unreleased atomic.Int64

// AwaitStopped returns once nothing that was started is still to be stopped.
func AwaitStopped() {
	for unreleased.Load() > 0 {
		time.Sleep(pollEvery)
	}
}

func launch(what, command string) (*process, error) {
	output, err := os.CreateTemp("", "assay-command-*.log")
	if err != nil {
		return nil, fmt.Errorf("the %s command: %w", what, err)
	}
	_ = os.Remove(output.Name()) // where an open file cannot be removed, release tries again
	p := &process{what: what, command: command, output: output, exited: make(chan struct{})}
	unreleased.Add(1)
	if err := p.start(); err != nil {
		p.release()
		return nil, fmt.Errorf("the %s command: %w", what, err)
	}
	return p, nil
}

func (p *process) done() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// died returns why nothing is left of a server that the command put in the background, or nil.
func (p *process) died() error {
	if cause := p.orphaned.Load(); cause != nil && !p.groupLives() {
		return *cause
	}
	return nil
}

// failure words an error with the end of the command's output, but not the command, which may hold a key.
func (p *process) failure(cause error) error {
	size, _ := p.output.Seek(0, io.SeekEnd)
	tail := make([]byte, min(size, tailBytes))
	n, _ := p.output.ReadAt(tail, size-int64(len(tail)))
	text := string(tail[:n])
	if size > tailBytes {
		_, text, _ = strings.Cut(text, "\n") // half a line could be half a secret
	}
	text = strings.TrimSpace(secret.CommandOutput(p.command, text))
	if text != "" {
		return fmt.Errorf("the %s command: %w; its output ends:\n%s", p.what, cause, text)
	}
	return fmt.Errorf("the %s command: %w", p.what, cause)
}

func (p *process) wait(ctx context.Context) error {
	select {
	case <-p.exited:
		if p.err != nil {
			return p.failure(p.err)
		}
		return nil
	case <-ctx.Done():
		return p.failure(context.Cause(ctx))
	}
}

// end stops the command and all that it started.
func (p *process) end() {
	endGroup(p)
	<-p.exited
	p.release()
}

func (p *process) release() {
	unreleased.Add(-1)
	p.output.Close()
	_ = os.Remove(p.output.Name())
}
