//go:build !unix

package enginetest

import (
	"os"
	"os/exec"
)

// Without process groups and signals, only the server itself can be ended, and only at once.

func isolate(*exec.Cmd)       {}
func kill(p *os.Process)      { _ = p.Kill() }
func terminate(p *os.Process) { kill(p) }
