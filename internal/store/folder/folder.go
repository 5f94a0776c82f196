// Package folder opens, signs and verifies the folders that Assay writes: runs, comparisons,
// verdicts and a history's entries. It joins the signatures, which know nothing of figures, to the recomputation.
package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A Kind is one of the kinds of folder.
type Kind string

// The kinds.
const (
	Run        Kind = "run"
	Comparison Kind = "comparison"
	Verdict    Kind = "verdict"
	Entry      Kind = "entry"
)

// The names of files that Assay writes into its folders.
const (
	PageFile            = "report.html"
	ComparisonFile      = "comparison.json"
	VerdictFile         = "verdict.json"
	VerdictMarkdownFile = "verdict.md"
	EntryFile           = "entry.json"
	// RunsFolder holds the runs of a comparison.
	RunsFolder = "runs"
)

// marks lists the files of which any one tells a folder's kind. One with only signatures is taken
// for a run, and they will name what is missing.
var marks = []struct {
	kind  Kind
	files []string
}{
	{Run, []string{"run.json", "report.json", "requests.jsonl"}},
	{Comparison, []string{ComparisonFile, RunsFolder}},
	{Verdict, []string{VerdictFile, VerdictMarkdownFile}},
	{Entry, []string{EntryFile}},
	{Run, []string{"signatures"}},
}

// KindOf tells what a folder holds.
func KindOf(dir string) (Kind, error) {
	if info, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("%s: no such folder", dir)
	} else if !info.IsDir() {
		return "", fmt.Errorf("%s is a file\nhint: give the folder that holds it", dir)
	}
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	for _, m := range marks {
		if slices.ContainsFunc(m.files, exists) {
			return m.kind, nil
		}
	}
	message := dir + " holds no run, comparison or verdict"
	if inner, _ := filepath.Glob(filepath.Join(dir, "*", "run.json")); len(inner) > 0 {
		message += "\nhint: give a folder inside it, such as " + filepath.Dir(inner[0])
	}
	return "", errors.New(message)
}

// Check reports why a folder is not of this kind.
func (k Kind) Check(dir string) error {
	kind, err := KindOf(dir)
	if err == nil && kind != k {
		err = fmt.Errorf("%s holds %s, not %s", dir, kind.withArticle(), k.withArticle())
	}
	return err
}

func (k Kind) withArticle() string {
	if k == Entry {
		return "a history's entry"
	}
	return "a " + string(k)
}

// Predicate is the type of the in-toto statement by which such a folder is signed.
func (k Kind) Predicate() string {
	return "https://github.com/assay/assay/" + string(k) + "/v1"
}
