// Package host looks at the machine that Assay runs on: its /proc and /sys, and its GPUs. It only reads.
package host

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Machine is where a kernel's files are mounted.
type Machine struct{ Proc, Sys string }

// This is the machine that Assay runs on.
var This = Machine{"/proc", "/sys"}

// Text returns a small file without the space around it, or nothing if it cannot be read.
func Text(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(bytes.TrimSpace(data))
}

// Number returns the number in a file.
func Number(path ...string) (float64, bool) {
	n, err := strconv.ParseFloat(Text(path...), 64)
	return n, err == nil
}

// Names lists a folder in order, or nothing if it cannot be read.
func Names(path ...string) []string {
	dir, err := os.Open(filepath.Join(path...))
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	slices.Sort(names)
	return names
}

// LinkName returns the last part of a link's target, or nothing.
func LinkName(path ...string) string {
	target, err := os.Readlink(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

// NvidiaSMI is the program that QueryGPUs runs.
const NvidiaSMI = "nvidia-smi"

// QueryGPUs returns a row for each GPU, with the given fields of nvidia-smi --query-gpu and no units.
func QueryGPUs(ctx context.Context, fields []string) ([][]string, error) {
	cmd := exec.CommandContext(ctx, NvidiaSMI, "--query-gpu="+strings.Join(fields, ","), "--format=csv,noheader,nounits")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		return nil, fmt.Errorf("%s: %w: %s", NvidiaSMI, err, first)
	}
	var rows [][]string
	for line := range strings.Lines(string(out)) {
		if row := strings.Split(strings.TrimSpace(line), ", "); len(row) == len(fields) { // the rest are warnings
			rows = append(rows, row)
		}
	}
	return rows, nil
}
