package media

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var (
	// ErrOutside means that a name leads out of the folders that may be read.
	ErrOutside = errors.New("outside the folder")
	// ErrUnreadable means that a name is not that of a plain file which can be opened.
	ErrUnreadable = errors.New("no file that can be read")

	errChanged = errors.New("the file changed after it was checked; run again once nothing is writing to it")
)

// Folders opens the files that a user's data names, and none that lie elsewhere. It looks at each only once.
type Folders struct {
	// written and real hold each folder as it was given, and without symbolic links.
	written, real []string
	opened        sync.Map
}

// NewFolders takes the folders from which relative names count, in the order in which they are tried.
func NewFolders(dirs ...string) (*Folders, error) {
	f := &Folders{}
	for _, dir := range dirs {
		written, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(written)
		if err != nil {
			return nil, err
		}
		f.written, f.real = append(f.written, written), append(f.real, resolved)
	}
	return f, nil
}

// Open looks at the file of a name, which may have Windows' separators. The item does not hold its bytes.
func (f *Folders) Open(name string) (Item, error) {
	open, _ := f.opened.LoadOrStore(name, sync.OnceValues(func() (Item, error) { return f.open(name) }))
	return open.(func() (Item, error))()
}

func (f *Folders) open(name string) (Item, error) {
	root, path, err := f.find(name)
	if errors.Is(err, ErrUnreadable) && strings.Contains(name, `\`) {
		root, path, err = f.find(strings.ReplaceAll(name, `\`, "/"))
	}
	if err != nil {
		return Item{}, err
	}
	data, err := readIn(root, path)
	if err != nil {
		return Item{}, err
	}
	it, err := Inspect(data)
	it.Data, it.Root, it.Path = nil, root, path
	return it, err
}

// find touches no path that is outside the folders as it is written, since on Windows that could be another host's.
func (f *Folders) find(name string) (root, path string, err error) {
	err = ErrOutside
	for _, dir := range f.real {
		full := filepath.Clean(name)
		if !filepath.IsAbs(name) {
			full = filepath.Join(dir, name)
		}
		if _, _, ok := within(slices.Concat(f.written, f.real), full); !ok {
			continue
		}
		if full, err = filepath.EvalSymlinks(full); err != nil {
			err = ErrUnreadable
			continue
		}
		if root, path, ok := within(f.real, full); ok {
			return root, path, nil
		}
		return "", "", ErrOutside
	}
	return "", "", err
}

func within(dirs []string, full string) (root, path string, ok bool) {
	for _, dir := range dirs {
		if path, err := filepath.Rel(dir, full); err == nil && filepath.IsLocal(path) {
			return dir, path, true
		}
	}
	return "", "", false
}

// readIn goes through an os.Root, so that a link which was changed meanwhile cannot lead outside either.
func readIn(dir, path string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, ErrUnreadable
	}
	defer root.Close()
	info, err := root.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, ErrUnreadable
	}
	if err := checkBytes(info.Size()); err != nil {
		return nil, err
	}
	file, err := root.Open(path)
	if err != nil {
		return nil, ErrUnreadable
	}
	defer file.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}

// Read returns the bytes of an item that is not generated, as they were when it was looked at.
func (it Item) Read() ([]byte, error) {
	if it.Path == "" {
		return it.Data, nil
	}
	data, err := readIn(it.Root, it.Path)
	if err != nil || sha256.Sum256(data) != it.Sum {
		return nil, errChanged
	}
	return data, nil
}
