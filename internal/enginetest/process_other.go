//go:build !unix

package enginetest

import (
	"os"
	"os/exec"
)

// Without process groups, only the server itself can be ended.

func isolate(*exec.Cmd)  {}
func kill(p *os.Process) { _ = p.Kill() }
