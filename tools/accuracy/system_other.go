//go:build !linux

package main

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"runtime"
	"time"
)

var errNeedsLinux = errors.New("this benchmark needs Linux, for the kernel's receive stamps and for pinning to a core")

func twoCores() (int, int, error)          { return 0, 0, errNeedsLinux }
func startOnCore(*exec.Cmd, int) error     { return errNeedsLinux }
func endGroup(*exec.Cmd)                   {}
func treeUse(int) (time.Duration, float64) { return 0, 0 }
func peakRSS(*os.ProcessState) float64     { return math.NaN() }
func hardware() string                     { return runtime.GOOS }
