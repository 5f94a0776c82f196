//go:build !linux

package pace

import "context"

// New returns the most exact Timer that the system has. It is released when ctx is done.
func New(ctx context.Context) Timer { return Portable(ctx) }
