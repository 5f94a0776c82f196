package keys

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/assay/assay/signing"
)

// TrustFlags says whom a command trusts. The zero value trusts the per-user key.
type TrustFlags struct {
	Keys             []string
	Identities       []string
	IdentityRegexps  []string
	Issuer           string
	IssuerRegexp     string
	TrustedRoot      string
	RequireLog       bool
	RequireTimestamp bool
	// Threshold is how many signers are needed; zero means all. Its value at
	// Register is the flag's default.
	Threshold int

	given flagGroup
}

// Register adds the flags to fs.
func (f *TrustFlags) Register(fs *pflag.FlagSet) {
	thresholdUsage := "need only `K` of the keys and identities named"
	if f.Threshold == 0 {
		thresholdUsage += " (default: all)"
	}
	own := f.given.start()
	own.StringArrayVar(&f.Keys, "key", nil, "trust this public key `PUB`: a file, env://VARIABLE or a KMS URI; repeatable (default: your own key)")
	own.IntVar(&f.Threshold, "threshold", f.Threshold, thresholdUsage)
	own.StringArrayVar(&f.Identities, "identity", nil, "trust the keyless signer with this `SUBJECT`; repeatable")
	own.StringArrayVar(&f.IdentityRegexps, "identity-regexp", nil, "trust a keyless signer whose whole subject matches `REGEXP`; repeatable")
	own.StringVar(&f.Issuer, "issuer", "", "`URL` of the OIDC issuer of those identities")
	own.StringVar(&f.IssuerRegexp, "issuer-regexp", "", "`REGEXP` that matches the whole of that issuer")
	own.StringVar(&f.TrustedRoot, "trusted-root", "", "Sigstore trusted_root.json `FILE`, for identities, log entries and time stamps")
	own.BoolVar(&f.RequireLog, "require-log", false, "count only signatures with a transparency log entry")
	own.BoolVar(&f.RequireTimestamp, "require-timestamp", false, "count only signatures with an RFC 3161 time stamp")
	own.VisitAll(fs.AddFlag) // unlike AddFlagSet, this panics on a name that is taken
}

// Resolve loads what the flags name. If they name no signer and the user has
// no key, nobody is trusted, and the error matches [signing.ErrNotTrusted].
func (f *TrustFlags) Resolve(ctx context.Context) (signing.Policy, error) {
	p := signing.Policy{Threshold: f.Threshold, RequireLog: f.RequireLog, RequireTimestamp: f.RequireTimestamp}
	for _, subject := range f.Identities {
		p.Identities = append(p.Identities, signing.Identity{Subject: subject, Issuer: f.Issuer, IssuerRegexp: f.IssuerRegexp})
	}
	for _, pattern := range f.IdentityRegexps {
		p.Identities = append(p.Identities, signing.Identity{SubjectRegexp: pattern, Issuer: f.Issuer, IssuerRegexp: f.IssuerRegexp})
	}
	err := f.check(len(p.Identities) > 0)
	if err != nil {
		return signing.Policy{}, err
	}
	if f.TrustedRoot != "" {
		if p.TrustedRoot, err = readSmallFile(f.TrustedRoot); err != nil {
			return signing.Policy{}, fmt.Errorf("--trusted-root %s: %w", f.TrustedRoot, err)
		}
	}
	for _, ref := range f.Keys {
		key, err := signing.LoadPublicKey(ctx, ref)
		if err != nil {
			return signing.Policy{}, err
		}
		p.Keys = append(p.Keys, key)
	}
	if len(p.Keys)+len(p.Identities) == 0 {
		key, err := userPublicKey(ctx)
		if err != nil {
			return signing.Policy{}, err
		}
		p.Keys = append(p.Keys, key)
	}
	return p, nil
}

func (f *TrustFlags) check(keyless bool) error {
	if err := f.given.refuseEmpty(); err != nil {
		return err
	}
	switch {
	case f.given.has("threshold") && f.Threshold < 1:
		return fmt.Errorf("--threshold is %d: give 1 or more", f.Threshold)
	case keyless && (f.Issuer == "") == (f.IssuerRegexp == ""):
		return errors.New("an identity needs either --issuer or --issuer-regexp")
	case !keyless && f.Issuer+f.IssuerRegexp != "":
		return errors.New("an issuer needs --identity or --identity-regexp")
	case f.TrustedRoot == "" && (keyless || f.RequireLog || f.RequireTimestamp):
		return errors.New("identities, log entries and time stamps are checked against a Sigstore trusted_root.json: give --trusted-root")
	}
	return nil
}
