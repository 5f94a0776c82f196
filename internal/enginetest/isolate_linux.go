package enginetest

import (
	"os/exec"
	"syscall"
)

// isolate gives the server a process group of its own. A test binary that is
// interrupted or times out runs no cleanups, so the kernel stops the server then.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
