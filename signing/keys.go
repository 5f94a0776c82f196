package signing

import (
	"context"
	"crypto"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/assay/assay/internal/base/textfile"
)

// GenerateKeyPair writes a new ECDSA P-256 key to prefix.key, in cosign's
// encrypted form and for its owner only, and the public key to prefix.pub. The
// password may be empty. It overwrites nothing, and on failure leaves neither file.
func GenerateKeyPair(prefix string, password []byte) error {
	if prefix == "" || os.IsPathSeparator(prefix[len(prefix)-1]) {
		return fmt.Errorf("%q does not end in a name for the key files, such as keys/ci", prefix)
	}
	private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), passFunc(password))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(prefix), 0o777); err != nil {
		return err
	}
	if err := createFile(prefix+".key", private, 0o600); err != nil {
		return err
	}
	if err := createFile(prefix+".pub", public, 0o644); err != nil {
		return errors.Join(err, os.Remove(prefix+".key"))
	}
	return nil
}

func createFile(name string, data []byte, perm fs.FileMode) error {
	err := textfile.Create(name, data, perm)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w, and keys are never overwritten: choose another name", name, fs.ErrExist)
	}
	return err
}

// passFunc never yields nil, which Sigstore takes to mean "not encrypted".
func passFunc(password []byte) cryptoutils.PassFunc {
	return cryptoutils.StaticPasswordFunc(append([]byte{}, password...))
}

// A PublicKey is a key that a [Policy] can trust.
type PublicKey struct {
	key       crypto.PublicKey
	der       []byte
	sum       [sha256.Size]byte // of der
	algorithm signature.AlgorithmDetails
	verifier  signature.Verifier
	ref       string // where it came from, for messages
}

// LoadPublicKey loads a key from a PEM file, from env://VARIABLE, or from the
// URI of a Sigstore KMS plugin.
func LoadPublicKey(ctx context.Context, ref string) (*PublicKey, error) {
	return load(ref, func() (*PublicKey, error) { return loadPublicKey(ctx, ref) })
}

func loadPublicKey(ctx context.Context, ref string) (*PublicKey, error) {
	if isKMS(ref) {
		pair, err := openKMS(ctx, ref)
		if err != nil {
			return nil, err
		}
		return pair.public, nil
	}
	block, err := readKeyBlock(ref)
	if err != nil {
		return nil, err
	}
	if strings.Contains(block.Type, "PRIVATE") {
		return nil, errors.New("it is a private key, and verifying takes the public key (the .pub file)")
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey(pem.EncodeToMemory(block))
	if err != nil {
		return nil, fmt.Errorf("it is not a usable public key: %w", err)
	}
	return newPublicKey(key, ref)
}

func newPublicKey(key crypto.PublicKey, ref string) (*PublicKey, error) {
	algorithm, err := signature.GetDefaultAlgorithmDetails(key)
	if err != nil {
		return nil, fmt.Errorf("use ECDSA (P-256, P-384, P-521), Ed25519 or RSA (2048, 3072, 4096): %w", err)
	}
	verifier, err := signature.LoadVerifierFromAlgorithmDetails(key, algorithm)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	return &PublicKey{key: key, der: der, sum: sha256.Sum256(der), algorithm: algorithm, verifier: verifier, ref: ref}, nil
}

// Fingerprint is "sha256:" and the hex SHA-256 of the key's PKIX DER encoding.
func (k *PublicKey) Fingerprint() string { return "sha256:" + k.hexSum() }

// PEM returns the key as a .pub file holds it.
func (k *PublicKey) PEM() []byte {
	return cryptoutils.PEMEncode(cryptoutils.PublicKeyPEMType, k.der)
}

func (k *PublicKey) hexSum() string { return hex.EncodeToString(k.sum[:]) }

// hint is how a bundle names the key, by Sigstore's convention.
func (k *PublicKey) hint() string { return base64.StdEncoding.EncodeToString(k.sum[:]) }

func (k *PublicKey) label() string {
	return fmt.Sprintf("key %s (sha256:%s)", k.ref, k.hexSum()[:16])
}

func loadKeypair(ctx context.Context, ref string, password []byte) (*keypair, error) {
	if isKMS(ref) {
		return openKMS(ctx, ref)
	}
	block, err := readKeyBlock(ref)
	if err != nil {
		return nil, err
	}
	if strings.Contains(block.Type, "PUBLIC") {
		return nil, errors.New("it is a public key, and signing takes the private key (the .key file)")
	}
	private, err := cryptoutils.UnmarshalPEMToPrivateKey(pem.EncodeToMemory(block), passFunc(password))
	encrypted := strings.HasPrefix(block.Type, "ENCRYPTED") || block.Headers["DEK-Info"] != ""
	switch {
	case err == nil:
		return newKeypair(private, ref)
	case encrypted && len(password) == 0:
		return nil, fmt.Errorf("%w (none was given)", ErrPassword)
	case encrypted:
		return nil, fmt.Errorf("%w (or the key is damaged)", ErrPassword)
	}
	return nil, fmt.Errorf("its %s block is not a usable private key", block.Type)
}

func openKMS(ctx context.Context, ref string) (*keypair, error) {
	plugin, err := kms.Get(ctx, ref, crypto.SHA256)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("it needs the KMS plugin sigstore-kms-%s, which is not on the PATH", uriScheme.FindStringSubmatch(ref)[1])
	} else if err != nil {
		return nil, err
	}
	key, err := plugin.PublicKey(options.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	public, err := newPublicKey(key, ref)
	if err != nil {
		return nil, err
	}
	// The hash is fixed when a plugin is opened, but depends on the key that it holds.
	if hash := public.algorithm.GetHashType(); hash != crypto.SHA256 {
		if plugin, err = kms.Get(ctx, ref, hash); err != nil {
			return nil, err
		}
	}
	return &keypair{signer: plugin, public: public}, nil
}
