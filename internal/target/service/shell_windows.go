package service

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

func shell(command string) *exec.Cmd {
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `/S /C "` + command + `"`, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

func (p *process) start() error {
	p.cmd = shell(p.command)
	p.cmd.Stdout, p.cmd.Stderr = p.output, p.output
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	return nil
}

func (p *process) groupLives() bool { return !p.done() }

func endGroup(p *process) {
	if !p.done() && !endGroupOf(p.cmd.Process.Pid) {
		_ = p.cmd.Process.Kill()
	}
}

func endGroupOf(leader int) bool {
	ctx, cancel := context.WithTimeout(context.Background(), termGrace)
	defer cancel()
	return exec.CommandContext(ctx, "taskkill", "/T", "/F", "/PID", strconv.Itoa(leader)).Run() == nil
}
