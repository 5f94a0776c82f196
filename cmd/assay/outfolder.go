package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// runsFolder holds what is written without --out.
const runsFolder = "assay-runs"

// claimFolder makes a new, empty folder. Making it is what keeps apart commands that start together.
func claimFolder(kind string) (string, error) {
	const mostTries = 10_000
	base := filepath.Join(runsFolder, time.Now().UTC().Format("2006-01-02-150405")+"-"+kind)
	for name, n := base, 2; ; n++ {
		err := os.MkdirAll(runsFolder, 0o777)
		if err == nil {
			err = os.Mkdir(name, 0o777)
		}
		switch {
		case err == nil:
			return name, nil
		case n < mostTries && errors.Is(err, fs.ErrExist):
			name = fmt.Sprintf("%s-%d", base, n)
		case n < mostTries && errors.Is(err, fs.ErrNotExist): // Another command has just released the last folder.
		default:
			return "", fmt.Errorf("%w\nhint: name another folder with --out", err)
		}
	}
}

// releaseFolder removes a claimed folder that was never written to.
func releaseFolder(name string) {
	if name != "" && os.Remove(name) == nil {
		_ = os.Remove(runsFolder)
	}
}
