package wire

import "golang.org/x/sys/unix"

// mostDescriptors covers the ports of one address, for about half a megabyte of the kernel's memory.
const mostDescriptors = 1 << 16

// growTable has the kernel enlarge the process's table of descriptors now, by copying fd to a high
// number. Left alone it doubles the table as sockets are opened, and each time stops the opening
// thread for an RCU grace period, often over 10 ms. If this fails, that is all that happens.
func growTable(fd int) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	if high, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, int(min(limit.Cur, mostDescriptors))-1); err == nil {
		_ = unix.Close(high)
	}
}
