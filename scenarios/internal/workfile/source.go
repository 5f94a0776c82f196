package workfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/text/encoding"

	"github.com/assay/assay/internal/base/textfile"
)

var errChanged = errors.New("the file changed after it was checked; run again once nothing is writing to it")

// source is a file as it was when Open saw it.
type source struct {
	path     string
	size     int64
	modified time.Time
	encoding encoding.Encoding
}

func newSource(path, encodingName string) (source, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return source{}, err
	case info.IsDir():
		return source{}, fmt.Errorf("%s: is a folder; name the workload file in it", path)
	case !info.Mode().IsRegular():
		return source{}, fmt.Errorf("%s: a workload is read more than once, so it cannot be a pipe or a device; save it to a file", path)
	}
	e, err := textfile.Encoding(encodingName)
	return source{path, info.Size(), info.ModTime(), e}, err
}

// unchanged catches a change before any row is used. A file that was only touched passes.
func (s source) unchanged(sum string) error {
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == s.size && info.ModTime().Equal(s.modified) {
		return nil
	}
	h := sha256.New()
	if _, err := io.Copy(h, file); err != nil {
		return err
	}
	if hex.EncodeToString(h.Sum(nil)) != sum {
		return errChanged
	}
	return nil
}

// scan has b emit each record in file order. It returns the hash of the file's bytes, and what did not decode.
func (s source) scan(ctx context.Context, b *builder) (sum string, undecoded textfile.Undecoded, err error) {
	file, err := os.Open(s.path)
	if err != nil {
		return "", undecoded, err
	}
	defer file.Close()
	stop := context.AfterFunc(ctx, func() { _ = file.Close() }) // The next read then fails.
	defer stop()
	h := sha256.New()
	if isParquet(file) {
		size, err := io.Copy(h, file)
		if err == nil {
			undecoded, err = readParquet(file, size, b)
		}
		return hex.EncodeToString(h.Sum(nil)), undecoded, err
	}
	unpacked, err := textfile.Unpack(io.TeeReader(file, h))
	if err != nil {
		return "", undecoded, err
	}
	in := textfile.NewReader(unpacked, s.encoding, maxRecord)
	err = read(in, s.path, b)
	switch {
	case errors.Is(err, textfile.ErrNUL):
		err = fmt.Errorf("%w, or give --encoding utf-16le or utf-16be", err)
	case err != nil && in.Undecoded.Lines > 0:
		err = fmt.Errorf("%w\nhint: line %d has bytes that do not decode; name the file's encoding with --encoding NAME", err, in.Undecoded.FirstLine)
	}
	return hex.EncodeToString(h.Sum(nil)), in.Undecoded, err
}
