package workfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/assay/assay/internal/base/textfile"
)

var errChanged = errors.New("the file changed after it was checked; run again once nothing is writing to it")

// source is a file, or a folder of agents' traces, as it was when Open saw it.
type source struct {
	path     string
	files    []stored
	encoding encoding.Encoding
	media    *mediaSource
	folder   bool
	// others counts what the folder holds besides.
	others int
}

type stored struct {
	path     string
	size     int64
	modified time.Time
}

func newSource(path, encodingName string) (s source, _ error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return s, err
	case info.IsDir():
		if s, err = folderSource(path); err != nil {
			return s, err
		}
	case !info.Mode().IsRegular():
		return s, fmt.Errorf("%s: a workload is read more than once, so it cannot be a pipe or a device; save it to a file", path)
	default:
		s = source{path: path, files: []stored{{path, info.Size(), info.ModTime()}}}
	}
	s.encoding, err = textfile.Encoding(encodingName)
	return s, err
}

var jsonName = regexp.MustCompile(`(?i)\.(jsonl?|ndjson)(\.gz)?$`)

func folderSource(path string) (source, error) {
	s := source{path: path, folder: true}
	entries, err := os.ReadDir(path)
	if err != nil {
		return s, err
	}
	for _, e := range entries {
		name := filepath.Join(path, e.Name())
		switch info, err := os.Stat(name); {
		case strings.HasPrefix(e.Name(), "."):
		case !jsonName.MatchString(name) || err == nil && !info.Mode().IsRegular():
			s.others++
		case err != nil:
			return s, err
		default:
			s.files = append(s.files, stored{name, info.Size(), info.ModTime()})
		}
	}
	if s.files == nil {
		return s, fmt.Errorf("%s: is a folder with no JSON files of agents' traces; name the workload file in it", path)
	}
	return s, nil
}

// stride is how many line numbers each file has to itself, so that a line also tells its file.
func (s source) stride() int { return math.MaxInt / len(s.files) }

// Place returns the path and the line that a row's Line stands for, as "path:line".
func (f *File) Place(line int) string {
	return fmt.Sprintf("%s:%d", f.source.files[line/f.source.stride()].path, line%f.source.stride())
}

// inFile words an error as "path:line: cause", or as "path: cause".
func (s source) inFile(err error) error {
	if at, ok := errors.AsType[*textfile.LineError](err); ok && s.folder {
		return textfile.InFile(s.files[at.Line/s.stride()].path, textfile.Errorf(at.Line%s.stride(), "%w", at.Err))
	}
	return textfile.InFile(s.path, err)
}

// unchanged catches a change before any row is used. A file that was only touched passes.
func (s source) unchanged(sum string) error {
	if !slices.ContainsFunc(s.files, stored.touched) {
		return nil
	}
	h := sha256.New()
	for _, f := range s.files {
		file, err := os.Open(f.path)
		if err != nil {
			return err
		}
		_, err = io.Copy(h, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	if hex.EncodeToString(h.Sum(nil)) != sum {
		return errChanged
	}
	return nil
}

func (f stored) touched() bool {
	info, err := os.Stat(f.path)
	return err != nil || info.Size() != f.size || !info.ModTime().Equal(f.modified)
}

// scan has b emit each record in file order. It returns the hash of the file's bytes, and what did not decode.
func (s source) scan(ctx context.Context, b *builder) (sum string, undecoded textfile.Undecoded, _ error) {
	h := sha256.New()
	b.onlyAgents = s.folder
	for i := range s.files {
		own, err := s.scanFile(ctx, i, h, b)
		if err != nil && s.folder {
			err = textfile.At(i*s.stride()+1, err)
		}
		if err != nil {
			return "", undecoded, err
		}
		if undecoded.Lines == 0 {
			undecoded.FirstLine = own.FirstLine % s.stride()
		}
		undecoded.Lines += own.Lines
	}
	for range s.others {
		if err := b.emit(&record{skip: "entries of the folder that are no JSON files"}); err != nil {
			return "", undecoded, err
		}
	}
	return hex.EncodeToString(h.Sum(nil)), undecoded, nil
}

func (s source) scanFile(ctx context.Context, i int, h hash.Hash, b *builder) (undecoded textfile.Undecoded, _ error) {
	file, err := os.Open(s.files[i].path)
	if err != nil {
		return undecoded, err
	}
	defer file.Close()
	stop := context.AfterFunc(ctx, func() { _ = file.Close() }) // The next read then fails.
	defer stop()
	b.media = s.media
	if !s.folder && isParquet(file) {
		size, err := io.Copy(h, file)
		if err != nil {
			return undecoded, err
		}
		return readParquet(file, size, b)
	}
	unpacked, err := textfile.Unpack(io.TeeReader(file, h))
	if err != nil {
		return undecoded, err
	}
	in := textfile.NewReader(unpacked, s.encoding, maxRecord)
	if s.folder {
		in.Line = i * s.stride()
		err = readJSON(in, b)
	} else {
		err = read(in, s.path, b)
	}
	switch {
	case errors.Is(err, textfile.ErrNUL):
		err = fmt.Errorf("%w, or give --encoding utf-16le or utf-16be", err)
	case err != nil && in.Undecoded.Lines > 0:
		err = fmt.Errorf("%w\nhint: line %d has bytes that do not decode; name the file's encoding with --encoding NAME", err, in.Undecoded.FirstLine)
	}
	return in.Undecoded, err
}
