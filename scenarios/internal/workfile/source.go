package workfile

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

var errChanged = errors.New("the file changed after it was checked; run again once nothing is writing to it")

// source is a file as it was when Open saw it.
type source struct {
	path     string
	size     int64
	modified time.Time
}

func newSource(path string) (source, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return source{}, err
	case info.IsDir():
		return source{}, fmt.Errorf("%s: is a folder; name the workload file in it", path)
	case !info.Mode().IsRegular():
		return source{}, fmt.Errorf("%s: a workload is read more than once, so it cannot be a pipe or a device; save it to a file", path)
	}
	return source{path, info.Size(), info.ModTime()}, nil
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

// scan emits each record in file order, and returns the hash of the file's bytes. The record is
// reused, but not its turns.
func (s source) scan(ctx context.Context, sp *spelling, ignoreTimes bool, emit func(*record) error) (string, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	h := sha256.New()
	text, err := decode(ctx, io.TeeReader(file, h))
	if err != nil {
		return "", err
	}
	in := &lines{r: bufio.NewReaderSize(text, headSize)}
	if err := read(in, s.path, &builder{spelling: sp, ignoreTimes: ignoreTimes, emit: emit}); err != nil {
		return "", err
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

// lines reads text a line at a time, and counts the lines.
type lines struct {
	r    *bufio.Reader
	n    int // lines wholly read
	long []byte
}

// next returns a line without its end, valid until the next call, or io.EOF.
func (l *lines) next() ([]byte, error) {
	line, err := l.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		l.long = append(l.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = l.r.ReadSlice('\n')
			if l.long = append(l.long, line...); len(l.long) > maxRecord {
				return nil, errAt(l.n+1, "the line is longer than the limit of %d MiB", maxRecord>>20)
			}
		}
		line = l.long
	}
	if err != nil && (err != io.EOF || len(line) == 0) {
		return nil, err
	}
	l.n++
	return bytes.TrimSuffix(line, []byte{'\n'}), nil
}

// skip passes over n lines.
func (l *lines) skip(n int) error {
	for range n {
		if _, err := l.next(); err != nil {
			return err
		}
	}
	return nil
}
