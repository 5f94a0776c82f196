package keys

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/assay/assay/signing"
)

// SignFlags says how a command signs. The zero value uses the per-user key.
type SignFlags struct {
	Key           string
	FulcioURL     string
	IdentityToken string
	Options       signing.Options

	// KeyFlag renames --key, for a command whose --key names trusted keys.
	KeyFlag string

	given flagGroup
}

// Register adds the flags to fs.
func (f *SignFlags) Register(fs *pflag.FlagSet) {
	own := f.given.start()
	own.StringVar(&f.Key, cmp.Or(f.KeyFlag, "key"), "", "sign with this private `KEY`: a file, env://VARIABLE or a KMS URI (default: your own key)")
	own.StringVar(&f.FulcioURL, "fulcio-url", "", "sign keyless, with a certificate from the Fulcio at this `URL`")
	own.StringVar(&f.IdentityToken, "identity-token", "", "OIDC `TOKEN` for keyless signing: a file, env://VARIABLE or the token (default: $SIGSTORE_ID_TOKEN, or ask GitHub Actions)")
	own.StringVar(&f.Options.TimestampURL, "timestamp-url", "", "add a time stamp from the RFC 3161 authority at this `URL`")
	own.StringVar(&f.Options.RekorURL, "rekor-url", "", "record the signature in the transparency log at this `URL`")
	own.IntVar(&f.Options.RekorVersion, "rekor-version", 1, "API version `N` of that log, 1 or 2")
	own.VisitAll(fs.AddFlag) // unlike AddFlagSet, this panics on a name that is taken
}

// A Signer is ready to sign folders.
type Signer struct {
	// Created is true if the per-user key was made just now.
	Created bool
	// PublicKeyPath is the per-user public key's file, if that key is the signer.
	PublicKeyPath string
	// Warning, unless empty, should be shown to the user.
	Warning string

	signer  *signing.Signer
	options signing.Options
}

// Resolve loads the key and checks the flags, so call it before any slow work.
func (f *SignFlags) Resolve(ctx context.Context) (*Signer, error) {
	if err := f.given.refuseEmpty(); err != nil {
		return nil, err
	}
	s, err := f.choose(ctx)
	if err != nil {
		return nil, err
	}
	s.options = f.Options
	if err := s.options.Check(s.signer); err != nil {
		return nil, err
	}
	return s, nil
}

func (f *SignFlags) choose(ctx context.Context) (*Signer, error) {
	switch {
	case f.FulcioURL != "" && f.Key != "":
		return nil, errors.New("--fulcio-url signs without a key: give it or a key, not both")
	case f.FulcioURL != "":
		token, err := tokenSource(f.IdentityToken)
		return &Signer{signer: signing.KeylessSigner(f.FulcioURL, token)}, err
	case f.IdentityToken != "":
		return nil, errors.New("--identity-token is for keyless signing, which also needs --fulcio-url")
	case f.Key != "":
		signer, err := loadSigner(ctx, f.Key)
		return &Signer{signer: signer}, err
	}
	return userSigner(ctx)
}

// Sign signs dir as [signing.Sign] does, and returns the bundle's path within it.
func (s *Signer) Sign(ctx context.Context, dir, predicateType string) (string, error) {
	return signing.Sign(ctx, dir, predicateType, s.signer, s.options)
}

// Fingerprint names the signer's key. It is empty for a keyless signer.
func (s *Signer) Fingerprint() string {
	if key := s.signer.PublicKey(); key != nil {
		return key.Fingerprint()
	}
	return ""
}

// OwnPolicy trusts what this user has signed: with the signer's key, or with the per-user key.
func (s *Signer) OwnPolicy(ctx context.Context) signing.Policy {
	own := s.Policy()
	if key, err := userPublicKey(ctx); err == nil && key.Fingerprint() != s.Fingerprint() {
		own.Keys, own.Threshold = append(own.Keys, key), 1
	}
	return own
}

// Policy trusts this signer's key alone. For a keyless signer it trusts nobody.
func (s *Signer) Policy() signing.Policy {
	if key := s.signer.PublicKey(); key != nil {
		return signing.Policy{Keys: []*signing.PublicKey{key}}
	}
	return signing.Policy{}
}
