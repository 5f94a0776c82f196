package signing

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
)

const runType = "https://github.com/assay/assay/run/v1"

// must is for set-up that fails only if the machine does.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(file), 0o777))
	check(t, os.WriteFile(file, []byte(text), 0o666))
	return file
}

func read(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Skipf("cannot make symbolic links here: %v", err)
	}
}

func newFolder(t testing.TB) string {
	dir := t.TempDir()
	write(t, dir, "report.json", `{"p50":12}`)
	write(t, dir, "requests.jsonl", "{}\n{}\n")
	write(t, dir, "evidence/spans.jsonl", "")
	return dir
}

func newECDSA() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func privatePEM(key crypto.Signer) string {
	return string(must(cryptoutils.MarshalPrivateKeyToPEM(key)))
}

func newSigner(name string) *Signer { return &Signer{pair: must(newKeypair(newECDSA(), name))} }

func trusting(signers ...*Signer) Policy {
	var p Policy
	for _, s := range signers {
		p.Keys = append(p.Keys, s.PublicKey())
	}
	return p
}

func mustSign(t testing.TB, dir string, s *Signer, opts Options) string {
	t.Helper()
	name, err := Sign(t.Context(), dir, runType, s, opts)
	check(t, err)
	return name
}

func mustVerify(t testing.TB, dir string, p Policy) *Result {
	t.Helper()
	result, err := Verify(t.Context(), dir, runType, p)
	check(t, err)
	return result
}

func wantUntrusted(t *testing.T, dir string, p Policy, text string) {
	t.Helper()
	result, err := Verify(t.Context(), dir, runType, p)
	if result != nil || !errors.Is(err, ErrNotTrusted) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %+v, %v; want ErrNotTrusted saying %q", result, err, text)
	}
}

// wantError wants an error that is not a verdict on trust.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrNotTrusted) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v; want a plain error saying %q", err, text)
	}
}
