package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/signing"
)

// A Gate is a policy that is ready to judge run folders.
type Gate struct {
	Policy  *gate.Policy
	Options gate.Options
	// Trust lists the signers that each run must have.
	Trust []signing.Policy
}

// NewGate loads a policy file, or with no path takes the default, and the signers that it requires.
// allow names the differences between runs to go on despite.
func NewGate(ctx context.Context, path string, allow []string) (g Gate, err error) {
	g = Gate{Policy: gate.DefaultPolicy(), Options: gate.Options{Allow: allow}}
	if path != "" {
		if g.Policy, err = gate.LoadPolicy(path); err != nil {
			return g, err
		}
	}
	if err := policy.CheckAllow(allow); err != nil || !g.Policy.Signers.Named() {
		return g, err
	}
	required, err := loadSigners(ctx, g.Policy.Signers)
	if err != nil {
		return g, fmt.Errorf("%s: %w", path, err)
	}
	g.Trust = []signing.Policy{required}
	return g, nil
}

func loadSigners(ctx context.Context, s policy.Signers) (required signing.Policy, err error) {
	required = signing.Policy{Threshold: s.Threshold, RequireLog: s.RequireLog, RequireTimestamp: s.RequireTimestamp}
	for _, ref := range s.Keys {
		key, err := signing.LoadPublicKey(ctx, ref)
		if err != nil {
			return required, err
		}
		required.Keys = append(required.Keys, key)
	}
	for _, id := range s.Identities {
		required.Identities = append(required.Identities, signing.Identity(id))
	}
	if s.TrustedRoot != "" {
		required.TrustedRoot, err = textfile.Read(s.TrustedRoot, textfile.MaxKeyBytes)
	}
	return required, err
}

// AlsoTrust adds the signers that the user names. Where neither they nor the policy name any, that
// is the user's own key.
func (g *Gate) AlsoTrust(ctx context.Context, named *keys.TrustFlags) error {
	if len(g.Trust) > 0 && len(named.Keys)+len(named.Identities)+len(named.IdentityRegexps) == 0 {
		return nil
	}
	signers, err := named.Resolve(ctx)
	g.Trust = append(g.Trust, signers)
	return err
}

// Judge verifies the runs, of which the last is the candidate, and gives the verdict.
// A run that is not trusted outranks one that cannot be read.
func (g Gate) Judge(ctx context.Context, dirs ...string) (*gate.Verdict, error) {
	if len(dirs) == 0 {
		return nil, errors.New("there is no run to judge")
	}
	var runs []analysis.Run
	var unreadable error
	for _, dir := range dirs {
		run, err := folder.OpenRunToJudge(ctx, dir, g.Trust...)
		if folder.NotTrusted(err) {
			return nil, err
		}
		unreadable = cmp.Or(unreadable, err)
		runs = append(runs, run)
	}
	if unreadable != nil {
		return nil, unreadable
	}
	last := len(runs) - 1
	return g.judge(ctx, runs[:last], runs[last])
}

// judge adds to the verdict its cause, or the command that would decide it.
func (g Gate) judge(ctx context.Context, baselines []analysis.Run, candidate analysis.Run) (*gate.Verdict, error) {
	v, err := gate.Judge(baselines, candidate, g.Policy, g.Options)
	if err != nil {
		return nil, err
	}
	v.Diagnosis = leadingCause(v)
	if v.Next != nil {
		v.Next.Command = duelCommand(ctx, v, baselines[0], candidate)
	}
	return v, nil
}
