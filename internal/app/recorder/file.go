package recorder

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/assay/assay/internal/base/textfile"
)

// A disk is a file that is open for appending.
type disk interface {
	io.WriteCloser
	Truncate(size int64) error
}

// create opens a file that only its owner can read. It takes one that exists only if that is empty, or a pipe.
func create(path string) (disk, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, textfile.WithoutPath(err))
	}
	info, err := f.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular():
	case info.Size() > 0:
		err = errors.New("the file exists, and is not empty\nhint: name another with --out, or remove it")
	case info.Mode().Perm() != 0o600:
		_ = f.Chmod(0o600) // Some file systems have no modes.
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// A traceFile takes each row in one write, so that no more than the last is cut if the process is killed.
type traceFile struct {
	disk
	size int64
	// torn says that the file ends in a part of a row.
	torn bool
}

func (f *traceFile) add(line []byte) error {
	if err := f.mend(); err != nil {
		return err
	}
	n, err := f.Write(line)
	if err != nil {
		f.torn = n > 0
		_ = f.mend() // The next row tries again, and a reader passes over a cut last line.
		return textfile.WithoutPath(err)
	}
	f.size += int64(n)
	return nil
}

func (f *traceFile) mend() error {
	if !f.torn {
		return nil
	}
	err := f.Truncate(f.size)
	f.torn = err != nil
	return textfile.WithoutPath(err)
}
