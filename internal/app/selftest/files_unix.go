//go:build unix

package selftest

import (
	"math"
	"syscall"
)

func openFiles() *int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return nil
	}
	return new(int(min(limit.Cur, math.MaxInt32)))
}
