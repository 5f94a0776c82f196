package signing

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestGenerateKeyPair(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "keys", "ci")
	check(t, GenerateKeyPair(prefix, nil))
	if !strings.HasPrefix(read("", prefix+".key"), "-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----") {
		t.Error("with no password, the key is not in cosign's form")
	}
	if mode := must(os.Stat(prefix + ".key")).Mode(); mode.Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode %v", mode)
	}
	signer, err := LoadSigner(t.Context(), prefix+".key", nil)
	check(t, err)
	if string(signer.PublicKey().PEM()) != read("", prefix+".pub") {
		t.Error("the two files are not a pair")
	}
	wantError(t, GenerateKeyPair(t.TempDir()+"/", nil), "does not end in a name")
}

func TestGenerateKeyPairOverwritesNothing(t *testing.T) {
	for _, name := range []string{"ci.key", "ci.pub"} {
		dir := t.TempDir()
		write(t, dir, name, "precious")
		if err := GenerateKeyPair(filepath.Join(dir, "ci"), nil); !errors.Is(err, fs.ErrExist) {
			t.Errorf("beside %s: %v", name, err)
		}
		if left := must(os.ReadDir(dir)); len(left) != 1 || read(dir, name) != "precious" {
			t.Errorf("beside %s, the folder now holds %v", name, left)
		}
	}
}

func TestKindsOfKey(t *testing.T) {
	_, edKey, _ := ed25519.GenerateKey(rand.Reader)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	for name, text := range map[string]string{
		"P-384":   privatePEM(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))),
		"Ed25519": privatePEM(edKey),
		"RSA":     encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))),
		"OpenSSL": encode("EC PARAMETERS", []byte{6, 0}) + encode("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(newECDSA()))),
	} {
		t.Run(name, func(t *testing.T) {
			signer, err := LoadSigner(t.Context(), write(t, t.TempDir(), "key", text), []byte("unused"))
			check(t, err)
			public, err := LoadPublicKey(t.Context(), write(t, t.TempDir(), "pub", string(signer.PublicKey().PEM())))
			check(t, err)
			dir := newFolder(t)
			mustSign(t, dir, signer, Options{})
			mustVerify(t, dir, Policy{Keys: []*PublicKey{public}})
		})
	}
}

var secretStores = map[string]func(string) string{
	"as it is":      func(s string) string { return s },
	"CRLF and BOM":  func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"escaped":       func(s string) string { return `"` + strings.ReplaceAll(s, "\n", `\r\n`) + `"` },
	"on one line":   func(s string) string { return strings.ReplaceAll(s, "\n", " ") },
	"indented":      func(s string) string { return "  " + strings.ReplaceAll(s, "\n", "\n  ") },
	"base64":        func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"base64 of BOM": func(s string) string { return base64.StdEncoding.EncodeToString([]byte("\ufeff"+s)) + "\n" },
}

func TestKeysAsSecretStoresLeaveThem(t *testing.T) {
	key := newECDSA()
	want := must(newPublicKey(key.Public(), ""))
	for name, store := range secretStores {
		t.Setenv("PRIVATE", store(privatePEM(key)))
		t.Setenv("PUBLIC", store(string(want.PEM())))
		if signer, err := LoadSigner(t.Context(), "env://PRIVATE", nil); err != nil || signer.PublicKey().Fingerprint() != want.Fingerprint() {
			t.Errorf("private key %s: %v", name, err)
		}
		if public, err := LoadPublicKey(t.Context(), "env://PUBLIC"); err != nil || public.Fingerprint() != want.Fingerprint() {
			t.Errorf("public key %s: %v", name, err)
		}
	}
	utf16 := strings.Join(strings.Split(privatePEM(key), ""), "\x00") + "\x00"
	for _, text := range []string{"\xff\xfe" + utf16, utf16, base64.StdEncoding.EncodeToString([]byte(utf16)), "f\xfcr CI\n" + privatePEM(key)} {
		_, err := LoadSigner(t.Context(), write(t, t.TempDir(), "key", text), nil)
		check(t, err)
	}
}

func TestPastedKeysAreNeverEchoed(t *testing.T) {
	for _, text := range []string{privatePEM(newECDSA()), read("testdata/v1", "sample.key")} {
		lines := strings.Split(strings.TrimSpace(text), "\n")
		refs := []string{strings.Join(lines[1:len(lines)-1], "")}
		for _, store := range secretStores {
			refs = append(refs, store(text))
		}
		for _, ref := range refs {
			for _, prefix := range []string{"", "env://"} {
				_, signErr := LoadSigner(t.Context(), prefix+ref, nil)
				_, verifyErr := LoadPublicKey(t.Context(), prefix+ref)
				for _, err := range []error{signErr, verifyErr} {
					wantError(t, err, "the key's own text was given")
					if strings.Contains(err.Error(), ref[40:60]) {
						t.Fatalf("echoed: %v", err)
					}
				}
			}
		}
	}
}

func TestKeyErrors(t *testing.T) {
	dir := t.TempDir()
	var weak crypto.Signer = must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader))
	t.Setenv("UNSET", "")
	for ref, text := range map[string]string{
		"":                       "reference is empty",
		"env://UNSET":            "env://UNSET: the environment variable is empty or not set",
		"testdata/v1/sample.pub": "it is a public key",
		"testdata/v1/none.key":   "none.key",
		"nosuchkms://key":        "sigstore-kms-nosuchkms, which is not on the PATH",

		write(t, dir, "cut", privatePEM(newECDSA())[:100]):              "holds no PEM key",
		write(t, dir, "two", strings.Repeat(privatePEM(newECDSA()), 2)): "more than one",
		write(t, dir, "big", strings.Repeat("a", maxKeyBytes+1)):        "larger than 64 KiB",
		write(t, dir, "weak", privatePEM(weak)):                         "use ECDSA",
	} {
		_, err := LoadSigner(t.Context(), ref, nil)
		wantError(t, err, text)
	}
	_, err := LoadPublicKey(t.Context(), "testdata/v1/sample.key")
	wantError(t, err, "it is a private key")
	if _, err := LoadSigner(t.Context(), "testdata/v1/sample.key", []byte("wrong")); !errors.Is(err, ErrPassword) {
		t.Errorf("wrong password: %v", err)
	}
}

func FuzzKeyText(f *testing.F) {
	for _, store := range secretStores {
		f.Add(store(read("testdata/v1", "sample.pub")))
	}
	f.Fuzz(func(t *testing.T, text string) {
		block, err := decodeKeyText(text)
		if (block == nil) == (err == nil) {
			t.Fatalf("got %v, %v", block, err)
		}
		if err != nil {
			return
		}
		again, err := decodeKeyText(string(pem.EncodeToMemory(&pem.Block{Type: "KEY", Bytes: block.Bytes})))
		if err != nil || string(again.Bytes) != string(block.Bytes) {
			t.Fatalf("the key did not recoverAsError a round trip: %v", err)
		}
	})
}
