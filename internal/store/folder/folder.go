// Package folder signs, verifies and shows the folders that Assay writes: runs, comparisons and
// verdicts. It joins the signatures, which know nothing of figures, to the recomputation.
package folder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// A Kind is one of the kinds of folder.
type Kind struct {
	name string
	// marks are files of which any one tells the kind.
	marks []string
	// check recomputes what can be, and says what it found.
	check func(ctx context.Context, dir string) (string, error)
	show  func(w io.Writer, format render.Format, dir string) error
}

func (k *Kind) predicate() string { return "https://github.com/assay/assay/" + k.name + "/v1" }

var runKind, comparisonKind, verdictKind Kind

// The kinds are filled in here, since a comparison's check is made of those of its runs.
func init() {
	runKind = Kind{"run", []string{"run.json", "report.json", "requests.jsonl"}, checkRun, showRun}
	comparisonKind = Kind{"comparison", []string{comparisonFile, runsFolder}, checkComparison, showComparison}
	verdictKind = Kind{"verdict", []string{verdictFile, verdictMarkdown}, checkVerdict, showVerdict}
}

// KindOf tells what a folder holds.
func KindOf(dir string) (*Kind, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("%s: no such folder", dir)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file\nhint: give the folder that holds it", dir)
	}
	for _, kind := range []*Kind{&runKind, &comparisonKind, &verdictKind} {
		for _, mark := range kind.marks {
			if exists(dir, mark) {
				return kind, nil
			}
		}
	}
	if exists(dir, "signatures") {
		return &runKind, nil // the signatures will name what is missing
	}
	err := fmt.Errorf("%s holds no run, comparison or verdict", dir)
	if inner, _ := filepath.Glob(filepath.Join(dir, "*", "run.json")); len(inner) > 0 {
		err = fmt.Errorf("%w\nhint: give a folder inside it, such as %s", err, filepath.Dir(inner[0]))
	}
	return nil, err
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// NotTrusted reports whether an error says that a signature, a digest or a recomputation does not hold.
func NotTrusted(err error) bool {
	return errors.Is(err, signing.ErrNotTrusted) || errors.Is(err, report.ErrMismatch)
}

// Sign adds a signature to a folder whose figures hold, and returns the bundle's path.
func Sign(ctx context.Context, dir string, signer *keys.Signer) (string, error) {
	kind, err := KindOf(dir)
	if err != nil {
		return "", err
	}
	if _, err := kind.check(ctx, dir); err != nil {
		return "", fmt.Errorf("not signed: %w", err)
	}
	bundle, err := signer.Sign(ctx, dir, kind.predicate())
	return filepath.Join(dir, bundle), err
}

// Verified describes a folder that holds.
type Verified struct {
	dir, found string
	signatures *signing.Result
}

// Verify checks a folder's signatures and files, and then its figures.
func Verify(ctx context.Context, dir string, policy signing.Policy) (*Verified, error) {
	kind, err := KindOf(dir)
	if err != nil {
		return nil, err
	}
	v := &Verified{dir: dir}
	if v.signatures, err = signing.Verify(ctx, dir, kind.predicate(), policy); err == nil {
		v.found, err = kind.check(ctx, dir)
	}
	return v, err
}

func (v *Verified) String() string {
	lines := []string{"verified " + v.dir + ": " + v.found, "  contents " + v.signatures.Digest}
	for _, s := range v.signatures.Signatures {
		line := "  signed by " + cmp.Or(s.Fingerprint, s.Subject+" of "+s.Issuer)
		if s.Logged {
			line += ", in a transparency log"
		}
		if !s.Time.IsZero() {
			line += ", by " + s.Time.UTC().Format("2006-01-02 15:04:05 MST")
		}
		lines = append(lines, line)
	}
	for _, other := range v.signatures.Ignored {
		lines = append(lines, "  not counted: "+other.Bundle+": "+other.Reason)
	}
	return strings.Join(lines, "\n")
}

// Show renders a folder afresh, without verifying it.
func Show(w io.Writer, format render.Format, dir string) error {
	kind, err := KindOf(dir)
	if err != nil {
		return err
	}
	return unverified(kind.show(w, format, dir))
}

// unverified takes the distrust out of an error. Where nothing is verified, a damaged folder is only
// one that cannot be read.
func unverified(err error) error {
	if NotTrusted(err) {
		return errors.New(err.Error())
	}
	return err
}

// write makes a file of what a renderer gives, or no file.
func write(dir, name string, fill func(io.Writer) error) error {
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
