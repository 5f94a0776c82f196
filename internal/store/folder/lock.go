package folder

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock gives one process a folder, which it creates if need be, through the file of the given name.
// It returns taken if another has it. The system frees the lock if the process is killed.
func Lock(dir, name string, taken error) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, name))
	if free, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("%s cannot be locked: %w", dir, err)
	} else if !free {
		return nil, taken
	}
	return lock, nil
}
