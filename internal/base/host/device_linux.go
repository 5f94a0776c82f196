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

// InterfaceFirmware returns what ethtool -i shows as an interface's firmware, or nothing.
func InterfaceFirmware(name string) string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = unix.Close(fd) }()
	info, err := unix.IoctlGetEthtoolDrvinfo(fd, name)
	if err != nil {
		return ""
	}
	return unix.ByteSliceToString(info.Fw_version[:])
}
