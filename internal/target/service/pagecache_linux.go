package service

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PageCacheShare returns the share of a file, or of the files in a folder, that is in the page cache.
// With drop it first asks the kernel to evict them, which it does unless a process has them mapped.
func PageCacheShare(path string, drop bool) (float64, error) {
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return 0, err
	}
	var cached, all int64
	err = filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := os.Stat(name) // a model's folder is often made of links
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		in, pages, err := residentPages(name, info.Size(), drop)
		cached, all = cached+in, all+pages
		return err
	})
	if err == nil && all == 0 {
		err = fmt.Errorf("%s holds no data", path)
	}
	return float64(cached) / float64(max(all, 1)), err
}

func residentPages(name string, size int64, drop bool) (resident, pages int64, _ error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	if drop {
		if err := unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
			return 0, 0, fmt.Errorf("%s: %w", name, err)
		}
	}
	const step = 1 << 30
	page := os.Getpagesize()
	for offset := int64(0); offset < size; offset += step {
		mapped, err := unix.Mmap(int(file.Fd()), offset, int(min(step, size-offset)), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return 0, 0, fmt.Errorf("%s: %w", name, err)
		}
		states := make([]byte, (len(mapped)+page-1)/page)
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&states[0])))
		_ = unix.Munmap(mapped)
		if errno != 0 {
			return 0, 0, fmt.Errorf("%s: %w", name, errno)
		}
		for _, state := range states {
			resident += int64(state & 1)
		}
		pages += int64(len(states))
	}
	return resident, pages, nil
}
