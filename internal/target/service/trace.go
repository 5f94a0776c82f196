package service

import (
	"fmt"
	"os"
	"strings"
)

// A Trace tells a process from any that has its number later.
type Trace struct {
	PID int `json:"pid"`
	// Started is the boot and the moment at which it began. It is empty on a system without /proc.
	Started string `json:"started"`
}

func traceOf(pid int) Trace {
	const startField = 19 // counted from the state, which follows the name
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
	if pid <= 1 || len(boot) == 0 || len(fields) <= startField {
		return Trace{PID: pid}
	}
	return Trace{pid, strings.TrimSpace(string(boot)) + " " + fields[startField]}
}
