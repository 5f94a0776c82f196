package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// NotTrusted reports whether an error says that a signature, a digest or a recomputation does not hold.
func NotTrusted(err error) bool {
	return errors.Is(err, signing.ErrNotTrusted) || errors.Is(err, report.ErrMismatch)
}

// recompute checks a folder's figures, and says what it found.
func (k Kind) recompute(ctx context.Context, dir string) (string, error) {
	switch k {
	case Comparison:
		return checkComparison(ctx, dir)
	case Verdict:
		return checkVerdict(ctx, dir)
	case Entry:
		return checkEntry(dir)
	}
	return checkRun(dir)
}

// Sign adds a signature to a folder whose figures hold, and returns the bundle's path.
func Sign(ctx context.Context, dir string, signer *keys.Signer) (string, error) {
	kind, err := KindOf(dir)
	if err != nil {
		return "", err
	}
	if _, err := kind.recompute(ctx, dir); err != nil {
		return "", fmt.Errorf("not signed: %w", err)
	}
	bundle, err := signer.Sign(ctx, dir, kind.Predicate())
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
	if v.signatures, err = signing.Verify(ctx, dir, kind.Predicate(), policy); err == nil {
		v.found, err = kind.recompute(ctx, dir)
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
