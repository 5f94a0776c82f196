//go:build unix && !linux

package enginetest

import (
	"os/exec"
	"syscall"
)

// isolate gives the server a process group of its own.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
