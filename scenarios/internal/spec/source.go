package spec

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
	shipped "github.com/assay/assay/scenarios.d"
)

const extension = ".yaml"

// Shipped lists the scenarios that are built in, by name.
func Shipped() (all []struct{ Name, Description string }) {
	for _, name := range shippedNames() {
		src, _ := openShipped(name)
		if s, err := src.load(nil); err == nil {
			all = append(all, struct{ Name, Description string }{name, s.Description})
		}
	}
	return all
}

// Source returns the commented YAML of a shipped scenario, and whether there is one of that name.
func Source(name string) ([]byte, bool) {
	src, ok := openShipped(name)
	return src.data, ok
}

func shippedNames() []string {
	names, _ := fs.Glob(shipped.Files, "*"+extension) // Only a malformed pattern fails.
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], extension)
	}
	return names
}

// A source is a scenario as it is stored.
type source struct {
	data  []byte
	name  string // unless the text gives one
	label string // in errors
	path  string // of a file on disk

	atOwnLoad AtOwnLoad
}

func openShipped(name string) (source, bool) {
	data, err := shipped.Files.ReadFile(name + extension)
	return source{data: data, name: name, label: "scenarios.d/" + name + extension}, err == nil
}

// open prefers a file to a shipped scenario, but not a folder, which is likely an earlier run.
func open(nameOrPath string) (source, error) {
	if nameOrPath == "" {
		return source{data: []byte("phases: [{}]"), name: "default", label: "the default scenario"}, nil
	}
	at := yamlfile.Place{Source: nameOrPath}
	name := strings.TrimSuffix(filepath.Base(nameOrPath), filepath.Ext(nameOrPath))
	info, err := os.Stat(nameOrPath)
	if err != nil || info.IsDir() {
		if src, ok := openShipped(nameOrPath); ok {
			return src, nil
		}
		if err == nil {
			return source{}, at.Errorf(words.Suggest(name, shippedNames()), "this is a folder, not a scenario file")
		}
	}
	data, err := textfile.Read(nameOrPath, yamlfile.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, at.Errorf(words.Suggest(name, shippedNames()), "no file and no shipped scenario has this name")
	} else if err != nil {
		return source{}, at.Errorf("check the path; a file of prompts or requests goes to --dataset or --trace", "cannot read the scenario: %v", textfile.WithoutPath(err))
	}
	return source{data: data, name: name, label: nameOrPath, path: nameOrPath}, nil
}
