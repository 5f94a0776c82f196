package signing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/base/words"
)

// A Result describes a folder that [Verify] accepted.
type Result struct {
	// Digest names the signed files as a whole. See [Digest].
	Digest string
	// Signatures has one entry for each trusted signer.
	Signatures []Signature
	// Ignored lists the bundles that did not count.
	Ignored []Ignored
}

// A Signature is a trusted signer's word for the files.
type Signature struct {
	Bundle string // slash-separated path within the folder

	Fingerprint     string // of the key; empty if keyless
	Subject, Issuer string // empty unless keyless

	// These hold only what was verified against the policy's trusted root.
	Logged      bool
	Timestamped bool
	Time        time.Time // the earliest attested time; zero if there is none
}

// Ignored is a bundle that is damaged, is not by a trusted signer, or describes other contents.
type Ignored struct {
	Bundle string // slash-separated path within the folder
	Reason string
}

// Verify checks that the signers whom policy asks for signed exactly the files
// now in dir, under predicateType. If not, the error matches [ErrNotTrusted]
// and names the files or signers at fault. It reads each file once.
func Verify(ctx context.Context, dir, predicateType string, policy Policy) (*Result, error) {
	r, err := policy.compile()
	if err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer f.root.Close()
	if len(f.unsignable) > 0 {
		return nil, notTrusted("%s holds what no signature covers: %s", dir, listed(f.unsignable))
	}
	if len(f.bundles) == 0 {
		return nil, notTrusted("%s is not signed: it has no %s/*%s", dir, signaturesDir, bundleSuffix)
	}
	files, err := f.hash(ctx)
	if err != nil {
		return nil, err
	}
	t := tally{rules: r, files: files, predicateType: predicateType}
	for _, name := range f.bundles {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := f.readBundle(name)
		if err != nil {
			return nil, err
		}
		t.count(name, data)
	}
	return t.result(dir)
}

// A tally weighs a folder's bundles one at a time.
type tally struct {
	*rules
	files         fileSet
	predicateType string

	signers  []Signature
	ignored  []Ignored
	mismatch string // how the folder differs from what a trusted signer signed
}

func (t *tally) count(name string, data []byte) {
	c, err := parseClaim(data)
	if err != nil {
		t.ignored = append(t.ignored, Ignored{name, "it is damaged, or of another kind: " + printable(err.Error())})
		return
	}
	s, err := t.authenticate(c)
	if err != nil {
		t.ignored = append(t.ignored, Ignored{name, printable(err.Error())})
		return
	}
	s.Bundle = name
	if err := c.describes(t.files, t.predicateType); err != nil {
		t.ignored = append(t.ignored, Ignored{name, "it describes other contents: " + err.Error()})
		t.mismatch = fmt.Sprintf("%s: %v", name, err)
		return
	}
	t.signers = withSigner(t.signers, s)
}

// withSigner keeps, for each signer, the signature with the most evidence.
func withSigner(signers []Signature, s Signature) []Signature {
	i := slices.IndexFunc(signers, func(o Signature) bool {
		return o.Fingerprint == s.Fingerprint && o.Subject == s.Subject && o.Issuer == s.Issuer
	})
	if i < 0 {
		return append(signers, s)
	}
	if old := signers[i]; s.Logged && s.Timestamped || !old.Logged && !old.Timestamped && (s.Logged || s.Timestamped) {
		signers[i] = s
	}
	return signers
}

func (t *tally) result(dir string) (*Result, error) {
	named := len(t.keys) + len(t.identities)
	unsigned := t.unsigned(t.signers)
	have := named - len(unsigned)
	if have >= t.need {
		return &Result{Digest: t.files.digest(), Signatures: t.signers, Ignored: t.ignored}, nil
	}
	if len(t.signers) == 0 && t.mismatch != "" {
		return nil, notTrusted("%s differs from what was signed in %s", dir, t.mismatch)
	}
	message := "no valid signature by " + listed(unsigned)
	if t.need < named {
		message = fmt.Sprintf("%d of the %d signers needed have signed: %s", have, t.need, message)
	}
	if len(t.ignored) > 0 {
		message += "; not counted: " + listed(words.Each(t.ignored, func(b Ignored) string { return b.Bundle + ": " + b.Reason }))
	}
	return nil, notTrusted("%s: %s", dir, message)
}
