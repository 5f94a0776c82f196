package signing

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	signaturesDir = "signatures"
	bundleSuffix  = ".sigstore.json"
)

// Digest names the contents of dir, as "sha256:" and 64 hex digits, without
// looking at who signed them. It is the SHA-256 of the lines that sha256sum
// prints for the files outside signatures/, in byte order of their paths, so
// adding a signature does not change it.
func Digest(ctx context.Context, dir string) (string, error) {
	return digest(ctx, dir, func(*folder, fileSet) error { return nil })
}

func digest(ctx context.Context, dir string, check func(*folder, fileSet) error) (string, error) {
	f, err := openFolder(dir)
	if err != nil {
		return "", err
	}
	defer f.root.Close()
	if len(f.unsignable) > 0 {
		return "", fmt.Errorf("%s has no digest: %s", dir, listed(f.unsignable))
	}
	files, err := f.hash(ctx)
	if err == nil {
		err = check(f, files)
	}
	if err != nil {
		return "", err
	}
	return files.digest(), nil
}

// Unchanged returns dir's [Digest] if it still holds what each of its bundles
// describes, whoever made them. That catches accidents and careless edits. Only
// [Verify] shows who vouches for the folder.
func Unchanged(ctx context.Context, dir, predicateType string) (string, error) {
	return digest(ctx, dir, func(f *folder, files fileSet) error {
		_, err := f.checkEarlierBundles(files, predicateType, nil)
		return err
	})
}

// A fileSet maps slash-separated paths to hex SHA-256 digests.
type fileSet map[string]string

func (s fileSet) paths() []string { return slices.Sorted(maps.Keys(s)) }

func (s fileSet) digest() string {
	h := sha256.New()
	for _, name := range s.paths() {
		fmt.Fprintf(h, "%s  %s\n", s[name], name)
	}
	return "sha256:" + hex.EncodeToString(h.Sum(nil))
}

// changesSince says how s differs from what was signed.
func (s fileSet) changesSince(signed fileSet) []string {
	var changes []string
	for _, name := range signed.paths() {
		if sum, ok := s[name]; !ok {
			changes = append(changes, fmt.Sprintf("%q is missing", name))
		} else if sum != signed[name] {
			changes = append(changes, fmt.Sprintf("%q was changed", name))
		}
	}
	for _, name := range s.paths() {
		if _, ok := signed[name]; !ok {
			changes = append(changes, fmt.Sprintf("%q was added", name))
		}
	}
	return changes
}

// A folder is a listing of a directory. The caller closes root.
type folder struct {
	root       *os.Root
	files      []string // what a signature covers
	bundles    []string
	unsignable []string // a sentence for each entry that a signed folder cannot hold
}

func openFolder(dir string) (*folder, error) {
	// Opening a named pipe would block, so look first.
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{root: root}
	if err := f.list("."); err != nil {
		root.Close()
		return nil, fmt.Errorf("reading %s: %w", dir, err)
	}
	return f, nil
}

func (f *folder) list(dir string) error {
	entries, err := fs.ReadDir(f.root.FS(), dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Type().IsRegular() && isDesktopFile(e.Name()) })
	if len(entries) == 0 && dir != "." && dir != signaturesDir {
		f.unsignable = append(f.unsignable, fmt.Sprintf("%q is an empty folder", dir))
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		switch why := whyUnsignable(name, e.Type()); {
		case why != "":
			f.unsignable = append(f.unsignable, fmt.Sprintf("%q %s", name, why))
		case e.IsDir():
			if err := f.list(name); err != nil {
				return err
			}
		case dir == signaturesDir:
			f.bundles = append(f.bundles, name)
		default:
			f.files = append(f.files, name)
		}
	}
	return nil
}

// isDesktopFile reports whether Finder or Explorer may have left a file of this name.
func isDesktopFile(base string) bool {
	return base == ".DS_Store" || base == "Thumbs.db" || strings.HasPrefix(base, "._")
}

// whyUnsignable says why an entry would not survive a CI artifact upload, or would
// escape the signatures. It is empty for an entry that is fine.
func whyUnsignable(name string, mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return "is a symbolic link"
	case !mode.IsRegular() && !mode.IsDir():
		return "is not a regular file"
	case strings.HasPrefix(path.Base(name), "."):
		return "is a dotfile"
	case !isPortable(name):
		return "has a backslash, a control character or invalid UTF-8 in its name"
	case name == signaturesDir && !mode.IsDir():
		return "is not a folder"
	case path.Dir(name) == signaturesDir && (mode.IsDir() || !strings.HasSuffix(name, bundleSuffix)):
		return "is not a signature bundle"
	}
	return ""
}

func isPortable(name string) bool {
	return utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

func (f *folder) hash(ctx context.Context) (fileSet, error) {
	files := make(fileSet, len(f.files))
	for _, name := range f.files {
		sum, err := f.hashFile(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", f.root.Name(), err)
		}
		files[name] = sum
	}
	return files, nil
}

func (f *folder) hashFile(ctx context.Context, name string) (string, error) {
	file, err := f.root.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	stop := context.AfterFunc(ctx, func() { _ = file.Close() }) // The next read then fails.
	defer stop()
	h := sha256.New()
	_, err = io.Copy(h, file)
	return hex.EncodeToString(h.Sum(nil)), cmp.Or(ctx.Err(), err)
}

// writeBundle makes the file appear whole or not at all. The temporary file is
// named like a desktop's own file, which is ignored, so that one left by a crash spoils nothing.
func (f *folder) writeBundle(name string, data []byte) error {
	if err := f.root.MkdirAll(signaturesDir, 0o777); err != nil {
		return err
	}
	temp := path.Join(signaturesDir, "._"+rand.Text())
	file, err := f.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = f.root.Rename(temp, name)
	}
	if err != nil {
		_ = f.root.Remove(temp)
	}
	return err
}
