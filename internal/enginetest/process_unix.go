//go:build unix

package enginetest

import (
	"os"
	"syscall"
)

// Both signal the whole process group, and fail only when it has already gone.

func kill(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }
