package signing

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/sigstore/sigstore-go/pkg/bundle"
)

// Sign adds a bundle to dir's signatures/ that vouches for all other files, and
// returns the bundle's slash-separated path within dir. The predicate type is a
// URI that says what kind of folder this is; [Verify] must be given the same.
//
// Symbolic links, dotfiles, empty folders and special files are refused, since
// they do not survive a CI artifact upload; .DS_Store, ._* and Thumbs.db are
// ignored. If a bundle already there describes other contents, the error
// matches [ErrNotTrusted]. No valid bundle is ever replaced: signing again with
// the same key changes nothing, unless opts asks for a time stamp or log entry.
func Sign(ctx context.Context, dir, predicateType string, signer *Signer, opts Options) (string, error) {
	if predicateType == "" {
		return "", errors.New("the predicate type is empty")
	}
	if err := opts.Check(signer); err != nil {
		return "", err
	}
	f, err := openFolder(dir)
	if err != nil {
		return "", err
	}
	defer f.root.Close()
	files, err := f.hash(ctx)
	if err != nil {
		return "", err
	}
	own, err := f.checkEarlierBundles(files, predicateType, signer.PublicKey())
	switch {
	case err != nil:
		return "", err
	case len(f.unsignable) > 0:
		return "", fmt.Errorf("cannot sign %s: %s", dir, listed(f.unsignable))
	case len(files) == 0:
		return "", fmt.Errorf("cannot sign %s: it holds no files", dir)
	case own != "" && !opts.witnessed():
		return own, nil
	}
	name, err := f.addBundle(ctx, files, predicateType, signer, opts)
	if err != nil {
		return "", fmt.Errorf("signing %s: %w", dir, err)
	}
	return name, nil
}

// checkEarlierBundles keeps a signer from signing a folder that changed after
// someone else signed it. It returns the name of key's own bundle, if any.
func (f *folder) checkEarlierBundles(files fileSet, predicateType string, key *PublicKey) (own string, err error) {
	for _, name := range f.bundles {
		data, err := f.readBundle(name)
		if err != nil {
			return "", err
		}
		c, err := parseClaim(data)
		if err != nil {
			continue // it describes nothing, and Verify reports it
		}
		if err := c.describes(files, predicateType); err != nil {
			return "", notTrusted("%s: %s describes other contents: %v; to sign the folder as it is now, delete its %s/ first",
				f.root.Name(), name, err, signaturesDir)
		}
		if key != nil && own == "" && c.signedBy(key) {
			own = name
		}
	}
	return own, nil
}

func (f *folder) addBundle(ctx context.Context, files fileSet, predicateType string, signer *Signer, opts Options) (string, error) {
	payload, err := encodeStatement(files, predicateType)
	if err != nil {
		return "", err
	}
	// Base64 adds a third, and certificates and proofs need room too.
	if len(payload) > maxBundleBytes/2 {
		return "", fmt.Errorf("the list of its %d files is over the limit of %d MiB", len(files), maxBundleBytes/2>>20)
	}
	signed, err := signer.makeBundle(ctx, payload, opts)
	if err != nil {
		return "", err
	}
	data, err := json.MarshalIndent(&bundle.Bundle{Bundle: signed}, "", "  ")
	if err != nil {
		return "", err
	}
	stem := "keyless"
	if key := signer.PublicKey(); key != nil {
		stem = key.hexSum()[:16]
	}
	if opts.witnessed() { // never displace earlier evidence
		sum := sha256.Sum256(data)
		stem += fmt.Sprintf("-%x", sum[:6])
	}
	name := path.Join(signaturesDir, stem+bundleSuffix)
	return name, f.writeBundle(name, append(data, '\n'))
}
