//go:build !linux

package pace

import (
	"context"
	"time"
)

// New returns the most exact Timer that the system has. It is released when ctx is done.
func New(ctx context.Context) Timer { return Portable(ctx) }

// blockingSleep is never reached here: a PollDelay needs the kernel's stamps.
func blockingSleep(time.Duration) {}
