// Package directio reads files past the page cache, and makes scratch files that cannot outlive the process.
package directio

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"unsafe"
)

// Align is what the offset, length and buffer of a read must be multiples of.
const Align = 4096

// Buffer returns memory that a direct read can fill.
func Buffer(size int) []byte {
	b := make([]byte, size+Align)
	skip := -uintptr(unsafe.Pointer(unsafe.SliceData(b))) % Align
	return b[skip:][:size:size]
}

// Open opens a regular file for direct reads, and returns its size.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	if err := bypassCache(f); err != nil {
		return nil, 0, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return f, info.Size(), nil
}

// Scratch makes a file in dir, for direct reads. Its name is removed before anything is written, so
// the space comes back when it is closed, however the process ends. It is filled with noise, which
// storage can neither skip nor compress.
func Scratch(ctx context.Context, dir string, size int64) (*os.File, error) {
	if err := CheckFolder(dir, size); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "assay-scratch-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(f.Name()); err == nil {
		err = fill(ctx, f, size)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("a scratch file in %s: %w", dir, err), f.Close())
	}
	return f, nil
}

// CheckFolder reports why a scratch file of some size cannot be made in dir.
func CheckFolder(dir string, size int64) error {
	switch info, err := os.Stat(dir); {
	case err != nil:
		return err
	case info.Mode()&os.ModeDevice != 0:
		return fmt.Errorf("%s is a device, which Assay never opens\nhint: give a folder on a filesystem that is mounted from it", dir)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder\nhint: give the folder in which Assay may make a scratch file", dir)
	}
	free, err := freeBytes(dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	} else if free/2 < size {
		return fmt.Errorf("%s has %d MiB free, and a scratch file of %d MiB may take no more than half of that", dir, free>>20, size>>20)
	}
	return nil
}

func fill(ctx context.Context, f *os.File, size int64) error {
	if err := bypassCache(f); err != nil {
		return err
	}
	buf := Buffer(1 << 20)
	var seed [32]byte
	copy(seed[:], fmt.Sprint(rand.Uint64()))
	noise := rand.NewChaCha8(seed)
	for left := (size + Align - 1) / Align * Align; left > 0; left -= int64(len(buf)) {
		buf = buf[:min(left, int64(len(buf)))]
		_, _ = noise.Read(buf) // it cannot fail
		if _, err := f.Write(buf); err != nil {
			return err
		} else if ctx.Err() != nil {
			return errors.New("interrupted")
		}
	}
	return f.Sync()
}
