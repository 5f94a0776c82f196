package save

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/assay/assay/report"
)

// CheckOut refuses a folder to write to that is taken, or that lies in one of the runs or in any other
// signed one, whose signatures it would break. It sees through symbolic links.
func CheckOut(out string, runs ...string) error {
	at, err := resolved(out)
	if err != nil {
		return err
	}
	for below := ""; at != below; below, at = at, filepath.Dir(at) {
		above, err := os.Stat(at)
		if err != nil {
			return err
		}
		for _, dir := range runs {
			if run, err := os.Stat(dir); err == nil && os.SameFile(run, above) {
				return fmt.Errorf("%s lies in the run %s, which must not change\nhint: give an --out beside it", out, dir)
			}
		}
		if isSignedRun(at) && report.CheckFree(out) == nil {
			return fmt.Errorf("%s lies in the run %s, which must not change\nhint: give an --out beside it", out, at)
		}
	}
	return report.CheckFree(out)
}

func isSignedRun(dir string) bool {
	_, noRun := os.Stat(filepath.Join(dir, "run.json"))
	_, unsigned := os.Stat(filepath.Join(dir, "signatures"))
	return noRun == nil && unsigned == nil
}

// resolved returns the real place of as much of a path as exists.
func resolved(path string) (string, error) {
	path = filepath.Clean(path)
	for {
		target, err := filepath.EvalSymlinks(path)
		if err == nil && filepath.IsAbs(target) {
			return target, nil
		} else if err == nil { // The working folder may be a link too.
			here, err := os.Getwd()
			if err == nil {
				here, err = filepath.EvalSymlinks(here)
			}
			return filepath.Join(here, target), err
		} else if filepath.Dir(path) == path {
			return "", err
		}
		path = filepath.Dir(path)
	}
}

// Whole has fill make a folder beside out, and then moves it there. Nobody finds half of one at out,
// and after an error there is none.
func Whole(out string, fill func(dir string) error) error {
	out = filepath.Clean(out)
	if err := os.MkdirAll(filepath.Dir(out), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(out), "assay-draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, "run")
	if err := fill(draft); err != nil {
		return err
	}
	_ = os.Remove(out) // an empty folder, if any
	return os.Rename(draft, out)
}

// writeFile makes a file of what fill writes, or no file.
func writeFile(dir, name string, fill func(io.Writer) error) error {
	var text bytes.Buffer
	if err := fill(&text); err != nil {
		return err
	}
	path := filepath.Join(dir, name)
	err := os.WriteFile(path, text.Bytes(), 0o644)
	if err != nil {
		_ = os.Remove(path)
	}
	return err
}
