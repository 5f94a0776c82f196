package host

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func deviceOf(info os.FileInfo) string {
	device := uint64(info.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // it has 32 bits on some processors
	return fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device))
}
