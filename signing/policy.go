package signing

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/sigstore/sigstore-go/pkg/root"
)

// A Policy says whose signatures a folder needs. The zero value trusts nobody.
type Policy struct {
	Keys       []*PublicKey
	Identities []Identity
	// Threshold is how many of the keys and identities must have signed. Zero
	// means all. A signer counts once, however many entries name or match it.
	Threshold int

	// TrustedRoot is the contents of a Sigstore trusted_root.json. Identities,
	// log entries and time stamps are checked against it.
	TrustedRoot []byte
	// RequireLog counts only signatures with an entry in a trusted transparency log.
	RequireLog bool
	// RequireTimestamp counts only signatures with a trusted RFC 3161 time stamp.
	RequireTimestamp bool
}

// An Identity names a keyless signer. Give the subject and the issuer each
// either exactly or as a regular expression, which must match the whole text.
type Identity struct {
	Subject, SubjectRegexp string // the certificate's e-mail address or URI
	Issuer, IssuerRegexp   string // the URL of the OIDC provider
}

// rules is a checked Policy, without repeats.
type rules struct {
	keys       []*PublicKey
	identities []identityRule
	need       int
	root       root.TrustedMaterial

	requireLog, requireTimestamp bool
}

type identityRule struct {
	Identity
	subject, issuer *regexp.Regexp
}

func (p Policy) compile() (*rules, error) {
	r := &rules{need: p.Threshold, root: &root.BaseTrustedMaterial{}, requireLog: p.RequireLog, requireTimestamp: p.RequireTimestamp}
	if err := r.addSigners(p); err != nil {
		return nil, err
	}
	switch named := len(r.keys) + len(r.identities); {
	case named == 0:
		return nil, notTrusted("no key or identity is named as trusted")
	case p.Threshold < 0 || p.Threshold > named:
		return nil, fmt.Errorf("the threshold is %d, but must be from 1 to %d, the number of distinct keys and identities named", p.Threshold, named)
	case p.Threshold == 0:
		r.need = named
	}
	if len(p.TrustedRoot) == 0 {
		if len(r.identities) > 0 || p.RequireLog || p.RequireTimestamp {
			return nil, errors.New("identities, log entries and time stamps are checked against a trusted root, and none was given")
		}
		return r, nil
	}
	trusted, err := root.NewTrustedRootFromJSON(p.TrustedRoot)
	if err != nil {
		// The parser quotes its input, which may be a secret given by mistake.
		return nil, errors.New("the trusted root is not a valid Sigstore trusted_root.json")
	}
	r.root = trusted
	return r, nil
}

func (r *rules) addSigners(p Policy) error {
	for _, key := range p.Keys {
		if key == nil || key.verifier == nil {
			return errors.New("the policy holds a key that was never loaded")
		}
		if !slices.ContainsFunc(r.keys, func(k *PublicKey) bool { return k.hint() == key.hint() }) {
			r.keys = append(r.keys, key)
		}
	}
	for i, id := range p.Identities {
		if slices.Contains(p.Identities[:i], id) {
			continue
		}
		subject, subjectErr := wholeMatch("subject", id.Subject, id.SubjectRegexp)
		issuer, issuerErr := wholeMatch("issuer", id.Issuer, id.IssuerRegexp)
		if err := errors.Join(subjectErr, issuerErr); err != nil {
			return err
		}
		r.identities = append(r.identities, identityRule{id, subject, issuer})
	}
	return nil
}

func wholeMatch(part, exact, pattern string) (*regexp.Regexp, error) {
	if (exact == "") == (pattern == "") {
		return nil, fmt.Errorf("an identity needs its %s, either exactly or as a regular expression", part)
	}
	if exact != "" {
		pattern = regexp.QuoteMeta(exact)
	}
	// Compiled alone first, so that a stray parenthesis cannot escape the anchors.
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("an identity's %s: %w", part, err)
	}
	return regexp.Compile(`^(?:` + pattern + `)$`)
}

func (id identityRule) matches(s Signature) bool {
	return s.Fingerprint == "" && id.subject.MatchString(s.Subject) && id.issuer.MatchString(s.Issuer)
}

func (id identityRule) label() string {
	return fmt.Sprintf("identity %s from %s", id.Subject+id.SubjectRegexp, id.Issuer+id.IssuerRegexp)
}

// unsigned names the keys and identities that have no signer of their own
// among signers, who are distinct.
func (r *rules) unsigned(signers []Signature) []string {
	var labels []string
	for _, key := range r.keys {
		if !slices.ContainsFunc(signers, func(s Signature) bool { return s.Fingerprint == key.Fingerprint() }) {
			labels = append(labels, key.label())
		}
	}
	matchedTo := make([]*identityRule, len(signers))
	for i := range r.identities {
		if id := &r.identities[i]; !matchSigner(id, signers, matchedTo, make([]bool, len(signers))) {
			labels = append(labels, id.label())
		}
	}
	return labels
}

// matchSigner finds id a signer, moving earlier identities to other signers if it
// must. Patterns can overlap, so this is a bipartite matching.
func matchSigner(id *identityRule, signers []Signature, matchedTo []*identityRule, tried []bool) bool {
	for i, s := range signers {
		if tried[i] || !id.matches(s) {
			continue
		}
		tried[i] = true
		if matchedTo[i] == nil || matchSigner(matchedTo[i], signers, matchedTo, tried) {
			matchedTo[i] = id
			return true
		}
	}
	return false
}
