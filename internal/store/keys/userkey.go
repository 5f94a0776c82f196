// Package keys turns the commands' flags into a signer or a trust policy, and
// keeps the per-user key that both fall back on.
package keys

import (
	"bytes"
	"context"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/signing"
)

// Password returns the password for making and opening keys. It may be empty.
func Password() []byte { return []byte(os.Getenv("ASSAY_KEY_PASSWORD")) }

func loadSigner(ctx context.Context, ref string) (*signing.Signer, error) {
	signer, err := signing.LoadSigner(ctx, ref, Password())
	if errors.Is(err, signing.ErrPassword) {
		return nil, fmt.Errorf("%w: set ASSAY_KEY_PASSWORD to the key's password", err)
	}
	return signer, err
}

// userKeyPaths says where the per-user key pair is, or would be.
func userKeyPaths() (private, public string, err error) {
	dir := os.Getenv("ASSAY_HOME")
	if dir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", "", fmt.Errorf("there is no folder for your own key (%w): give --key, or set ASSAY_HOME", err)
		}
		dir = filepath.Join(config, "assay")
	}
	return filepath.Join(dir, "assay.key"), filepath.Join(dir, "assay.pub"), nil
}

// userSigner loads the per-user key, making it on first use.
func userSigner(ctx context.Context) (*Signer, error) {
	private, public, err := userKeyPaths()
	if err != nil {
		return nil, err
	}
	s := &Signer{PublicKeyPath: public}
	if _, err := os.Stat(private); err != nil {
		if s.Created, err = createUserKey(private); err != nil {
			return nil, fmt.Errorf("making your own key: %w: give --key, or set ASSAY_HOME to a writable folder", err)
		}
	}
	if s.signer, err = loadSigner(ctx, private); err != nil {
		return nil, err
	}
	// The public key is derived each time, so a crash or a race cannot leave a mismatched pair.
	want := s.signer.PublicKey().PEM()
	if have, _ := textfile.ReadRegular(public, maxSmallFile); !bytes.Equal(have, want) {
		if err := publish(public, want, 0o644, os.Rename); err != nil {
			s.PublicKeyPath = "" // a read-only home can still sign
		}
	}
	if underCI() {
		s.Warning = "signing with this machine's own key, which will not outlast the CI job: " +
			"make one with `assay keygen`, keep it in a secret, and give --key env://VARIABLE"
	}
	return s, nil
}

// createUserKey reports false if another process got there first. The key is
// not encrypted: every run opens it unattended, and its mode protects it.
func createUserKey(path string) (bool, error) {
	key, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	if err != nil {
		return false, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return false, err
	}
	// A hard link appears whole, and never replaces a file.
	err = publish(path, key, 0o600, os.Link)
	if _, linkFailed := errors.AsType[*os.LinkError](err); linkFailed && !errors.Is(err, fs.ErrExist) {
		err = textfile.Create(path, key, 0o600) // some file systems have no hard links
	}
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// publish writes data beside path, and has place put it there.
func publish(path string, data []byte, perm fs.FileMode, place func(from, to string) error) error {
	temp := filepath.Join(filepath.Dir(path), ".new-"+rand.Text())
	if err := textfile.Create(temp, data, perm); err != nil {
		return err
	}
	defer os.Remove(temp)
	_ = os.Chmod(temp, perm) // whatever the umask, where modes are supported
	return place(temp, path)
}

// userPublicKey never makes a key: one that is new has signed nothing.
func userPublicKey(ctx context.Context) (*signing.PublicKey, error) {
	private, public, err := userKeyPaths()
	if err != nil {
		return nil, err
	}
	key, err := signing.LoadPublicKey(ctx, public)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	signer, err := loadSigner(ctx, private)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: no signer is named, and you have no key of your own at %s: give the signer's public key with --key",
			signing.ErrNotTrusted, public)
	} else if err != nil {
		return nil, err
	}
	return signer.PublicKey(), nil
}

// ciVariables has more than CI, which Jenkins, Azure Pipelines and TeamCity may not set.
var ciVariables = []string{"CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TF_BUILD", "TEAMCITY_VERSION"}

func underCI() bool {
	for _, name := range ciVariables {
		if value := strings.ToLower(os.Getenv(name)); value != "" && value != "false" && value != "0" {
			return true
		}
	}
	return false
}
