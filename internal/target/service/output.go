package service

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

// Output runs a shell command to its end, and returns the first limit bytes of each of its outputs.
func Output(ctx context.Context, command string, limit int) (stdout, stderr []byte, err error) {
	out, complaints := head{limit: limit}, head{limit: limit}
	p := &process{cmd: shell(command), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &out, &complaints
	p.cmd.WaitDelay = time.Second // for a child that keeps the pipes open
	if err := p.cmd.Start(); err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { endGroup(p) })
	err = p.cmd.Wait()
	close(p.exited)
	if !stop() {
		err = fmt.Errorf("it was ended: %w", context.Cause(ctx))
	} else if p.cmd.ProcessState.Success() {
		err = nil
	}
	return out.kept.Bytes(), complaints.kept.Bytes(), err
}

// A head keeps the start of what is written to it.
type head struct {
	kept  bytes.Buffer
	limit int
}

func (h *head) Write(p []byte) (int, error) {
	h.kept.Write(p[:min(len(p), h.limit-h.kept.Len())])
	return len(p), nil
}
