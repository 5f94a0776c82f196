package report

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
)

// A log is a file that grows by whole lines.
type log struct {
	file *os.File
	out  io.WriterAt // file, unless a test fills the disk
	size int64
	// torn is set where part of a line could not be taken back, after which nothing more may follow.
	torn error
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func createLog(path string) (*log, error) {
	f, err := createNew(path)
	if err != nil {
		return nil, err
	}
	return &log{file: f, out: f}, nil
}

func (l *log) append(text []byte) error {
	if l.torn != nil {
		return l.torn
	}
	if len(text) >= maxLine {
		return fmt.Errorf("%s: a line may not be longer than %d MiB", l.file.Name(), maxLine>>20)
	}
	if _, err := l.out.WriteAt(text, l.size); err != nil {
		if l.file.Truncate(l.size) != nil {
			l.torn = err
		}
		return err
	}
	l.size += int64(len(text))
	return nil
}

func (l *log) close() error { return errors.Join(l.file.Sync(), l.file.Close()) }

// writeWhole leaves either all of a document at path, or nothing.
func writeWhole(path string, document any) error {
	data, err := jsonfile.Marshal(document)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	draft := path + ".tmp"
	if err := textfile.Create(draft, data, 0o666); err != nil {
		return err
	}
	defer os.Remove(draft) // if it is still there
	return os.Rename(draft, path)
}

// Two thirds of reserveBytes are room for the report, the page and the signature of a run with a few
// phases, and the rest for the records of about a thousand requests that are in flight when the disk fills.
const reserveBytes = 3 << 20

// A reserve is disk space that is set aside. Its file is nil if there was none.
type reserve struct {
	file *os.File
	size int64
}

// setAside takes reserveBytes or, where they do not fit, half of what does. Where an open file
// can be removed it has no name, so that not even kill -9 leaves it behind.
func setAside(dir string) reserve {
	f, err := createNew(filepath.Join(dir, "reserve.tmp"))
	if err != nil {
		return reserve{}
	}
	_ = os.Remove(f.Name())
	// Random bytes, since a file system may compress zeros away.
	size, err := io.CopyN(f, rand.NewChaCha8([32]byte{}), reserveBytes)
	if err != nil {
		size /= 2
		if f.Truncate(size) != nil {
			discard(f)
			return reserve{}
		}
	}
	return reserve{f, size}
}

func (r reserve) freeForRecords() {
	if r.file != nil {
		_ = r.file.Truncate(r.size / 3 * 2) // if this fails, so does the next write
	}
}

func (r reserve) free() {
	if r.file != nil {
		discard(r.file)
	}
}

func discard(f *os.File) {
	_ = f.Close()
	_ = os.Remove(f.Name())
}
