//go:build !linux

package main

import (
	"errors"
	"math"
	"net"
	"os"
	"os/exec"
	"runtime"
)

var errNeedsLinux = errors.New("this benchmark needs Linux, for the kernel's receive stamps and for pinning to a core")

func listenStamped() (net.Listener, error) { return nil, errNeedsLinux }
func twoCores() (int, int, error)          { return 0, 0, errNeedsLinux }
func startOnCore(*exec.Cmd, int) error     { return errNeedsLinux }
func peakRSS(*os.ProcessState) float64     { return math.NaN() }
func hardware() string                     { return runtime.GOOS }
