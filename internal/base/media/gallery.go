package media

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A Gallery is a user's images, or a user's audio, in the order of their names.
type Gallery struct {
	// Name has no folder, and Formats says in words what the items may be.
	Name, Formats string
	Items         []Item
	Digest        string
	// Others counts the files of the folder that are none of those.
	Others int
}

// OpenGallery looks at a file, or at all those in and under a folder.
func OpenGallery(path string, images bool) (*Gallery, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	dir, names := filepath.Dir(resolved), []string{filepath.Base(resolved)}
	if info, err := os.Stat(resolved); err == nil && info.IsDir() {
		dir = resolved
		if names, err = namesIn(dir); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	folder, err := NewFolders(dir)
	if err != nil {
		return nil, err
	}
	g, sum := &Gallery{Name: filepath.Base(path), Formats: "PCM WAV, FLAC or MP3 audio"}, sha256.New()
	if images {
		g.Formats = "PNG, JPEG, GIF or WebP image"
	}
	for _, name := range names {
		switch item, err := folder.Open(name); {
		case errors.Is(err, ErrFormat), err == nil && item.IsImage() != images:
			g.Others++
		case err != nil:
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		default:
			g.Items = append(g.Items, item)
			sum.Write(item.Sum[:])
		}
	}
	if g.Items == nil {
		return nil, fmt.Errorf("%s has no %s", path, g.Formats)
	}
	g.Digest = hex.EncodeToString(sum.Sum(nil))
	return g, nil
}

// namesIn returns the path of every file in or under a folder, from there and in order. Hidden ones are left out.
func namesIn(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && path != "." && strings.HasPrefix(entry.Name(), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir():
			names = append(names, path)
		}
		return nil
	})
	return names, err
}
