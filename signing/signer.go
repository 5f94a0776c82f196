package signing

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"fmt"

	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"
)

// A Signer signs with a key, or keyless, with a certificate for its identity.
type Signer struct {
	pair *keypair // nil when keyless

	fulcioURL string
	token     func(context.Context) (string, error)
}

// LoadSigner loads a private key from a PEM file, from env://VARIABLE, or from
// the URI of a Sigstore KMS plugin. The PEM may be plain, or encrypted as cosign
// or OpenSSL do it; only then is the password used.
func LoadSigner(ctx context.Context, ref string, password []byte) (*Signer, error) {
	pair, err := load(ref, func() (*keypair, error) { return loadKeypair(ctx, ref, password) })
	if err != nil {
		return nil, err
	}
	return &Signer{pair: pair}, nil
}

// KeylessSigner signs with a throwaway key, which the Fulcio at fulcioURL
// certifies for the holder of an OIDC token. Tokens expire within minutes, so
// token is called for each signature.
func KeylessSigner(fulcioURL string, token func(context.Context) (string, error)) *Signer {
	return &Signer{fulcioURL: fulcioURL, token: token}
}

// PublicKey returns the key that verifies s, or nil if s is keyless.
func (s *Signer) PublicKey() *PublicKey {
	if s.pair == nil {
		return nil
	}
	return s.pair.public
}

// keypair adapts a local or KMS key to sigstore-go's sign.Keypair.
type keypair struct {
	signer signature.Signer
	public *PublicKey
}

func newKeypair(private crypto.PrivateKey, ref string) (*keypair, error) {
	key, ok := private.(crypto.Signer)
	if !ok {
		return nil, errors.New("this kind of key cannot sign")
	}
	public, err := newPublicKey(key.Public(), ref)
	if err != nil {
		return nil, err
	}
	signer, err := signature.LoadSignerFromAlgorithmDetails(private, public.algorithm)
	if err != nil {
		return nil, err
	}
	return &keypair{signer: signer, public: public}, nil
}

func (k *keypair) GetHint() []byte                  { return []byte(k.public.hint()) }
func (k *keypair) GetPublicKey() crypto.PublicKey   { return k.public.key }
func (k *keypair) GetPublicKeyPem() (string, error) { return string(k.public.PEM()), nil }

func (k *keypair) GetHashAlgorithm() protocommon.HashAlgorithm {
	return k.public.algorithm.GetProtoHashType()
}

func (k *keypair) GetSigningAlgorithm() protocommon.PublicKeyDetails {
	return k.public.algorithm.GetSignatureAlgorithm()
}

func (k *keypair) GetKeyAlgorithm() string {
	switch k.public.algorithm.GetKeyType() {
	case signature.RSA:
		return "RSA"
	case signature.ED25519:
		return "ED25519"
	}
	return "ECDSA"
}

// SignData returns no digest, since a DSSE envelope has no use for one.
func (k *keypair) SignData(ctx context.Context, data []byte) (sig, digest []byte, err error) {
	sig, err = k.signer.SignMessage(bytes.NewReader(data), options.WithContext(ctx))
	if err != nil {
		return nil, nil, err
	}
	// A KMS may use another padding or hash, or have rotated the key.
	if err := k.public.verifier.VerifySignature(bytes.NewReader(sig), bytes.NewReader(data)); err != nil {
		return nil, nil, fmt.Errorf("%s made a signature that does not verify as %s: %w", k.public.label(), k.GetSigningAlgorithm(), err)
	}
	return sig, nil, nil
}
