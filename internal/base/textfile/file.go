package textfile

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// MaxKeyBytes is the most that a file of keys, tokens or certificates may hold.
const MaxKeyBytes = 4 << 20

// Read returns the bytes of a file or a pipe that has no more of them than limit.
func Read(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(limit)+1))
	if len(data) > limit {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("the file is larger than %d KiB", limit>>10)}
	}
	return data, err
}

// ReadRegular is Read for a caller that must not wait, as opening a pipe would.
func ReadRegular(path string, limit int) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return Read(path, limit)
}

// Create writes a new file whole, or leaves none. It never replaces one.
func Create(path string, data []byte, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// WithoutPath strips the operation and the path from a file system's error.
func WithoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

var otherFormats = []struct{ magic, advice string }{
	{"PK\x03\x04", "an Excel workbook or a zip archive; save the sheet as CSV, or unpack the archive"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file; export it as CSV or JSONL"},
	{"ARROW1\x00", "an Arrow file; export it as CSV or JSONL"},
	{"SQLite format 3\x00", "a SQLite database; export the table as CSV"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"},
	{"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"},
	{"BZh91AY", "compressed with bzip2; unpack it, or use gzip"},
	{"%PDF-", "a PDF; save the prompts as plain text"},
	{`{\rtf`, "rich text; save it as plain text"},
	{"version https://git-lfs", "a Git LFS pointer, not the data; fetch the data with git lfs pull"},
	{"<!DOCTYPE html", "a web page; download the raw file instead"},
	{"<!doctype html", "a web page; download the raw file instead"},
}

// Unpack undoes gzip, and refuses by name the formats that users mistake for text.
func Unpack(raw io.Reader) (*bufio.Reader, error) {
	const longestMagic = 32
	r := bufio.NewReaderSize(raw, 64<<10)
	if head, _ := r.Peek(2); string(head) == "\x1f\x8b" {
		z, err := gzip.NewReader(r)
		if err != nil {
			return nil, damagedGzip(err)
		}
		r = bufio.NewReaderSize(gzipReader{z}, 64<<10)
	}
	head, _ := r.Peek(longestMagic) // An error comes again when the caller reads.
	for _, f := range otherFormats {
		if strings.HasPrefix(string(head), f.magic) {
			return nil, errors.New("this is " + f.advice)
		}
	}
	return r, nil
}

type gzipReader struct{ z *gzip.Reader }

func (g gzipReader) Read(p []byte) (int, error) {
	n, err := g.z.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

func damagedGzip(err error) error {
	return fmt.Errorf("the gzip data is damaged or cut short (%w); copy the file again", err)
}
