package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// RequiredSigners returns the signers that a gate's policy asks for, as a list of none or one.
func RequiredSigners(ctx context.Context, p *gate.Policy) (_ []signing.Policy, err error) {
	s := p.Signers
	if !s.Named() {
		return nil, nil
	}
	required := signing.Policy{Threshold: s.Threshold, RequireLog: s.RequireLog, RequireTimestamp: s.RequireTimestamp}
	for _, ref := range s.Keys {
		key, err := signing.LoadPublicKey(ctx, ref)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.Path, err)
		}
		required.Keys = append(required.Keys, key)
	}
	for _, id := range s.Identities {
		required.Identities = append(required.Identities, signing.Identity(id))
	}
	if s.TrustedRoot != "" {
		if required.TrustedRoot, err = os.ReadFile(s.TrustedRoot); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Path, err)
		}
	}
	return []signing.Policy{required}, nil
}

// CheckOut refuses a folder to write to that is taken, or that lies in one of the runs, whose
// signatures it would break.
func CheckOut(out string, runs []string) error {
	at, err := filepath.Abs(out)
	if err != nil {
		return err
	}
	for below := ""; at != below; below, at = at, filepath.Dir(at) {
		above, err := os.Stat(at)
		if err != nil {
			continue
		}
		for _, dir := range runs {
			if run, err := os.Stat(dir); err == nil && os.SameFile(run, above) {
				return fmt.Errorf("%s lies in the run %s, which must not change\nhint: give an --out beside it", out, dir)
			}
		}
	}
	return report.CheckFree(out)
}

// Judge verifies the runs, of which the last is the candidate, and gives the gate's verdict.
// A run that is not trusted outranks one that cannot be read.
func Judge(ctx context.Context, dirs []string, trust []signing.Policy, p *gate.Policy, o gate.Options) (*gate.Verdict, error) {
	runs := make([]analysis.Run, len(dirs))
	var unreadable error
	for i, dir := range dirs {
		var err error
		if runs[i], err = OpenRun(ctx, dir, trust...); NotTrusted(err) {
			return nil, err
		}
		unreadable = cmp.Or(unreadable, err)
	}
	if unreadable != nil {
		return nil, unreadable
	}
	last := len(runs) - 1
	if last < 0 {
		return nil, errors.New("there is no run to judge")
	}
	v, err := gate.Judge(runs[:last], runs[last], p, o)
	if err == nil {
		v.Diagnosis = leadingCause(v)
	}
	return v, err
}
