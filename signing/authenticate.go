package signing

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
)

// authenticate says which trusted signer made c. It does not look at the files.
func (r *rules) authenticate(c *claim) (_ Signature, err error) {
	defer recoverAsError(&err)
	if c.bundle.GetVerificationMaterial().GetPublicKey() == nil {
		return r.authenticateIdentity(c)
	}
	// The bundle's hint is not signed, so it serves only to word the refusal.
	if i := slices.IndexFunc(r.keys, c.signedBy); i >= 0 {
		s, err := r.witnesses(c, root.TrustedMaterialCollection{keyMaterial(r.keys[i]), r.root})
		s.Fingerprint = r.keys[i].Fingerprint()
		return s, err
	}
	hint := c.bundle.GetVerificationMaterial().GetPublicKey().GetHint()
	for _, key := range r.keys {
		if key.hint() == hint {
			return Signature{}, fmt.Errorf("it names %s, but the signature does not hold", key.label())
		}
	}
	if sum, err := base64.StdEncoding.DecodeString(hint); err == nil && len(sum) == 32 {
		return Signature{}, fmt.Errorf("it names the key sha256:%x, which is not among those trusted", sum[:8])
	}
	return Signature{}, errors.New("no trusted key made it")
}

func (c *claim) signedBy(key *PublicKey) bool {
	verifier, err := verify.NewVerifier(keyMaterial(key), verify.WithNoObserverTimestamps())
	if err == nil {
		_, err = verifier.Verify(c.bundle, verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithKey()))
	}
	return err == nil
}

// keyMaterial answers with key whatever the hint.
func keyMaterial(key *PublicKey) root.TrustedMaterial {
	return root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(key.verifier, time.Time{}, time.Time{}), nil
	})
}

func (r *rules) authenticateIdentity(c *claim) (Signature, error) {
	if len(r.identities) == 0 {
		return Signature{}, errors.New("it is keyless, and no identity is trusted")
	}
	s, err := r.witnesses(c, r.root)
	if err != nil {
		return s, err
	}
	if s.Time.IsZero() {
		return s, errors.New("no time stamp or log entry from the trusted root shows that its certificate was valid when it signed")
	}
	opts := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if s.Logged {
		opts = append(opts, verify.WithTransparencyLog(1))
	}
	if len(r.root.CTLogs()) > 0 {
		opts = append(opts, verify.WithSignedCertificateTimestamps(1))
	}
	verifier, err := verify.NewVerifier(r.root, opts...)
	if err != nil {
		return s, err
	}
	// The identity is matched below, and the files by the caller.
	result, err := verifier.Verify(c.bundle, verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithoutIdentitiesUnsafe()))
	if err != nil {
		return s, err
	}
	s.Subject, s.Issuer = result.Signature.Certificate.SubjectAlternativeName, result.Signature.Certificate.Issuer
	if !slices.ContainsFunc(r.identities, func(id identityRule) bool { return id.matches(s) }) {
		return s, fmt.Errorf("it is by %s from %s, which is not among the identities trusted", s.Subject, s.Issuer)
	}
	return s, nil
}

// witnesses fills in what trusted logs and time stamp authorities attest about
// c. Evidence that does not hold is an error only where it is required.
func (r *rules) witnesses(c *claim, trusted root.TrustedMaterial) (Signature, error) {
	var s Signature
	material := c.bundle.GetVerificationMaterial()
	logTimes, logErr := verify.VerifyTlogEntry(c.bundle, trusted, 1, true)
	stamps, stampErr := verify.VerifySignedTimestampWithThreshold(c.bundle, trusted, 1)
	switch {
	case r.requireLog && len(material.GetTlogEntries()) == 0:
		return s, errors.New("it has no transparency log entry")
	case r.requireLog && logErr != nil:
		return s, fmt.Errorf("its log entry does not hold against the trusted root: %w", logErr)
	case r.requireTimestamp && len(material.GetTimestampVerificationData().GetRfc3161Timestamps()) == 0:
		return s, errors.New("it has no time stamp")
	case r.requireTimestamp && stampErr != nil:
		return s, fmt.Errorf("its time stamp does not hold against the trusted root: %w", stampErr)
	}
	s.Logged, s.Timestamped = logErr == nil, stampErr == nil
	var times []time.Time
	for _, t := range logTimes {
		times = append(times, t.Time)
	}
	for _, t := range stamps {
		times = append(times, t.Time)
	}
	if len(times) > 0 {
		s.Time = slices.MinFunc(times, time.Time.Compare).UTC()
	}
	return s, nil
}
