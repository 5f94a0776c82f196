package main

import (
	"path/filepath"
	"slices"

	"github.com/assay/assay/report"
)

// A machine that stalls makes a run invalid, and so without a verdict. Tests that need one try this often.
const steadyTries = 10

// disturbed reports whether a folder, or one inside it, holds an invalid run.
func disturbed(dir string) bool {
	inner, _ := filepath.Glob(filepath.Join(dir, "*"))
	return slices.ContainsFunc(append(inner, dir), func(dir string) bool {
		rep, err := report.Read(dir)
		return err == nil && rep.Status == report.Invalid
	})
}
