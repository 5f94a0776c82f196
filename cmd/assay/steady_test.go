package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay/report"
)

// A machine that stalls makes a run invalid, and so without a verdict. Tests that need one try this often.
const steadyTries = 10

func init() { scriptCommands["steady"] = scriptSteady }

// disturbed reports whether a folder, or one inside it, holds an invalid run.
func disturbed(dir string) bool {
	inner, _ := filepath.Glob(filepath.Join(dir, "*"))
	return slices.ContainsFunc(append(inner, dir), func(dir string) bool {
		rep, err := report.Read(dir)
		return err == nil && rep.Status == report.Invalid
	})
}

// scriptSteady is exits, for a command with --out that is run again while its runs are invalid.
func scriptSteady(ts *testscript.TestScript, negated bool, args []string) {
	at := slices.Index(args, "--out")
	need(ts, !negated && at > 1 && at < len(args)-1, "steady STATUS PROGRAM [ARG...] --out DIR [ARG...]")
	out, err := ts.MkAbs(args[at+1]), ts.Exec(args[1], args[2:]...)
	for try := 1; try < steadyTries && disturbed(out); try++ {
		ts.Check(os.RemoveAll(out))
		err = ts.Exec(args[1], args[2:]...)
	}
	checkStatus(ts, args[0], err)
}
