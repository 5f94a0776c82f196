//go:build unix

package enginetest

import (
	"os"
	"syscall"
)

// kill ends the whole process group, and fails only when it has already gone.

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
