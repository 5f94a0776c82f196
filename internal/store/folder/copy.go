package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Existing says what a copy does where a file is already there. It never replaces one.
type Existing bool

// A copy either fails at such a file, or leaves it and goes on.
const (
	RefuseExisting Existing = false
	KeepExisting   Existing = true
)

// Copy copies a folder's files, but for those under the top-level names in except.
func Copy(from, to string, except []string, existing Existing) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		// What a desktop leaves in a folder is not signed, and so is no evidence.
		if err != nil || !entry.Type().IsRegular() || slices.Contains(except, top) || entry.Name()[0] == '.' || entry.Name() == "Thumbs.db" {
			return err
		}
		err = copyNew(filepath.Join(from, name), filepath.Join(to, name))
		if existing == KeepExisting && errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	})
}

func copyNew(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
