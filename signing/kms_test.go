package signing

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/handler"
)

const pluginName = "sigstore-kms-testkms"

// TestMain lets the test binary, under another name, be a KMS plugin.
func TestMain(m *testing.M) {
	if !strings.HasPrefix(filepath.Base(os.Args[0]), pluginName) {
		os.Exit(m.Run())
	}
	if err := servePlugin(); err != nil {
		_ = handler.WriteErrorResponse(os.Stdout, err)
		os.Exit(1)
	}
}

// servePlugin takes the key's id as the name of a variable that holds it.
func servePlugin() error {
	args := must(handler.GetPluginArgs(os.Args))
	key, err := cryptoutils.UnmarshalPEMToPrivateKey([]byte(os.Getenv(args.InitOptions.KeyResourceID)), nil)
	if err != nil {
		return errors.New("access denied")
	}
	_, err = handler.Dispatch(os.Stdout, os.Stdin, args, plugin{key: must(signature.LoadSigner(key, args.InitOptions.HashFunc))})
	return err
}

type plugin struct {
	kms.SignerVerifier // nil: signing needs only the methods below
	key                signature.Signer
}

func (p plugin) PublicKey(...signature.PublicKeyOption) (crypto.PublicKey, error) {
	return p.key.PublicKey()
}

func (p plugin) SignMessage(message io.Reader, _ ...signature.SignOption) ([]byte, error) {
	return p.key.SignMessage(message)
}

func installPlugin(t *testing.T) {
	dir, self := t.TempDir(), must(os.Executable())
	if runtime.GOOS == "windows" {
		check(t, os.WriteFile(filepath.Join(dir, pluginName+".exe"), must(os.ReadFile(self)), 0o777))
	} else {
		symlink(t, self, filepath.Join(dir, pluginName))
	}
	t.Setenv("PATH", dir)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
}

func TestKMSPlugin(t *testing.T) {
	installPlugin(t)
	ctx, dir := t.Context(), newFolder(t)
	t.Setenv("VAULT", privatePEM(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))))
	signer, err := LoadSigner(ctx, "testkms://VAULT", nil)
	check(t, err)
	mustSign(t, dir, signer, Options{})
	public, err := LoadPublicKey(ctx, "testkms://VAULT")
	check(t, err)
	mustVerify(t, dir, Policy{Keys: []*PublicKey{public}})

	t.Setenv("VAULT", privatePEM(newECDSA())) // rotated since it was loaded
	dir = newFolder(t)
	_, err = Sign(ctx, dir, runType, signer, Options{})
	wantError(t, err, "made a signature that does not verify")
	wantUnsigned(t, dir)

	_, err = LoadSigner(ctx, "testkms://NO_SUCH_KEY", nil)
	wantError(t, err, "access denied")
}
