package directio

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func bypassCache(f *os.File) error {
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, unix.O_DIRECT); err != nil {
		return fmt.Errorf("this filesystem has no direct I/O, so reads would time the page cache: %w", err)
	}
	return nil
}

func freeBytes(dir string) (int64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(dir, &fs)
	return int64(min(float64(fs.Bavail)*float64(fs.Bsize), 1<<62)), err
}
