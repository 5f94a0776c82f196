package setup

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/base/jsonfile"
)

// Read returns a run's configuration, or nil if it has none.
func Read(dir string) (*Config, error) {
	c, err := Load(filepath.Join(dir, File))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return c, err
}

// Load reads a file that assay config wrote.
func Load(path string) (*Config, error) {
	var c Config
	if err := jsonfile.Load(path, Schema, &c); err != nil {
		return nil, err
	}
	return &c, nil
}
