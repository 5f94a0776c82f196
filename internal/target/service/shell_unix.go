//go:build unix

package service

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// followJob has a shell that ends with a job in the background write its status to descriptor 3, and stay to
// end as that job does.
const followJob = `trap 'status=$?; [ -z "$!" ] || { echo $status >&3; wait $!; exit $?; }' EXIT; `

func shell(command string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func (p *process) start() error {
	fromShell, toUs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer toUs.Close()
	p.cmd = shell(followJob + p.command)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = p.output, p.output, []*os.File{toUs}
	if err := p.cmd.Start(); err != nil {
		fromShell.Close()
		return err
	}
	go p.follow(fromShell)
	return nil
}

// follow notes the end of the command, and then the death of what it left in the background. A command
// that leaves nothing, as docker run -d does, has handed the server to another program.
func (p *process) follow(fromShell *os.File) {
	status, closed, waited := make(chan int, 1), make(chan struct{}), make(chan error, 1)
	go func() { waited <- p.cmd.Wait() }()
	go func() {
		defer close(closed)
		defer fromShell.Close()
		var n int
		lines := bufio.NewReader(fromShell)
		if _, err := fmt.Fscanln(lines, &n); err == nil {
			status <- n
		}
		_, _ = io.Copy(io.Discard, lines)
	}()
	var death error
	select {
	case n := <-status:
		if n != 0 {
			p.err = fmt.Errorf("exit status %d", n)
		}
		close(p.exited)
		if err := <-waited; err != nil {
			death = fmt.Errorf("what it put in the background ended with %w", err)
		}
	case p.err = <-waited:
		if p.groupLives() { // a script's own job, whose status nobody is told
			death = errors.New("what it put in the background has ended")
		}
		close(p.exited)
	}
	<-closed // A daemon that has left the group still holds the pipe.
	if death != nil {
		p.orphaned.Store(&death)
	}
}

func (p *process) groupLives() bool {
	return !errors.Is(syscall.Kill(-p.cmd.Process.Pid, 0), syscall.ESRCH)
}

func endGroup(p *process) { endGroupOf(p.cmd.Process.Pid) }

func endGroupOf(leader int) {
	group := -leader
	if syscall.Kill(group, syscall.SIGTERM) != nil {
		return
	}
	for deadline := time.Now().Add(termGrace); time.Now().Before(deadline); time.Sleep(pollEvery) {
		if syscall.Kill(group, 0) != nil {
			return
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL)
}
