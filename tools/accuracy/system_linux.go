package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/base/host"
)

// twoCores returns the first two cores that this process may use.
func twoCores() (int, int, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, 0, err
	}
	if allowed.Count() < 2 {
		return 0, 0, errors.New("two cores are needed, one for the server and one for Assay, and only one is available")
	}
	var cores []int
	for i := 0; len(cores) < 2; i++ {
		if allowed.IsSet(i) {
			cores = append(cores, i)
		}
	}
	return cores[0], cores[1], nil
}

// startOnCore starts a process that has only ever had the one core, so its Go
// runtime sizes itself to that. A child inherits the starting thread's affinity.
func startOnCore(cmd *exec.Cmd, core int) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, one unix.CPUSet
	one.Set(core)
	if err := errors.Join(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, &one)); err != nil {
		return fmt.Errorf("pinning to core %d: %w", core, err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &before))
}

// endGroup ends whatever a program that has exited left behind.
func endGroup(cmd *exec.Cmd) { _ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }

// treeUse returns the CPU time and the resident bytes of a process and its descendants.
func treeUse(pid int) (cpu time.Duration, resident float64) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 22 {
		return 0, 0 // it has just ended
	}
	for _, field := range fields[11:15] { // its own time, and that of the children it has waited for
		n, _ := strconv.Atoi(field)
		cpu += time.Duration(n) * tick
	}
	pages, _ := strconv.Atoi(fields[21])
	resident = float64(pages * os.Getpagesize())
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			moreCPU, moreResident := treeUse(child)
			cpu, resident = cpu+moreCPU, resident+moreResident
		}
	}
	return cpu, resident
}

// peakRSS is in bytes, or 0 if unknown. Linux starts a child's figure at its parent's peak, so only
// one above the driver's is surely the child's own.
func peakRSS(p *os.ProcessState) float64 {
	var driver unix.Rusage
	if peak := p.SysUsage().(*syscall.Rusage).Maxrss; unix.Getrusage(unix.RUSAGE_SELF, &driver) == nil && peak > driver.Maxrss {
		return float64(peak) * 1024
	}
	return 0
}

func hardware() string {
	cpu := "unknown CPU"
	info, _ := os.ReadFile("/proc/cpuinfo")
	if m := regexp.MustCompile(`(?m)^model name\s*: (.+)$`).FindSubmatch(info); m != nil {
		cpu = string(m[1])
	}
	if regexp.MustCompile(`\bhypervisor\b`).Match(info) {
		cpu += " (virtual)"
	}
	return fmt.Sprintf("%s, %d cores, Linux %s, %s, %s", cpu, runtime.NumCPU(), host.Text("/proc/sys/kernel/osrelease"), runtime.GOARCH, runtime.Version())
}
