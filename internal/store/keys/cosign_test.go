package keys

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/signing"
)

// realCosign returns a function that runs cosign, and the flags that keep its
// verification offline.
func realCosign(t *testing.T, password string) (run func(args ...string) (string, error), offline []string) {
	program, home := enginetest.Program(t, "cosign"), t.TempDir()
	freshHome(t)
	t.Setenv("ASSAY_KEY_PASSWORD", password)
	root := write(t, home, "empty.json", `{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`)
	return func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = append(os.Environ(), "HOME="+home, "COSIGN_PASSWORD="+password)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}, []string{"--trusted-root", root, "--insecure-ignore-tlog"}
}

func TestRealCosignVerifiesOurBundle(t *testing.T) {
	cosign, offline := realCosign(t, "")
	dir, public := newFolder(t), must(resolve(t)).PublicKeyPath
	bundle := sign(t, dir)
	attest := func(file string) (string, error) {
		return cosign(append([]string{"verify-blob-attestation", "--key", public, "--bundle", bundle, "--type", runType, filepath.Join(dir, file)}, offline...)...)
	}
	for _, file := range []string{"report.json", "requests.jsonl"} {
		if out, err := attest(file); err != nil {
			t.Fatalf("%s: %v\n%s", file, err, out)
		}
	}
	write(t, dir, "report.json", "faster")
	if out, err := attest("report.json"); err == nil {
		t.Errorf("cosign accepted a changed file:\n%s", out)
	}
}

func TestRealCosignKeySignsHere(t *testing.T) {
	for _, password := range []string{"", "pass word"} {
		cosign, _ := realCosign(t, password)
		dir, prefix := newFolder(t), filepath.Join(t.TempDir(), "cosign")
		if out, err := cosign("generate-key-pair", "--output-key-prefix", prefix); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		sign(t, dir, "--key", prefix+".key")
		check(t, verify(t, dir, "--key", prefix+".pub"))
	}
}

func TestRealCosignSignsWithOurKey(t *testing.T) {
	statement := fmt.Sprintf(`{"_type":"https://in-toto.io/Statement/v1","predicateType":%q,"predicate":{},
		"subject":[{"name":"report.json","digest":{"sha256":"%x"}}]}`, runType, sha256.Sum256([]byte("{}")))
	for _, password := range []string{"", "pass word"} {
		cosign, offline := realCosign(t, password)
		dir, scratch := t.TempDir(), t.TempDir()
		prefix := filepath.Join(scratch, "ours")
		check(t, signing.GenerateKeyPair(prefix, Password()))
		check(t, os.Mkdir(filepath.Join(dir, "signatures"), 0o777))
		noServices := write(t, scratch, "config.json", `{"mediaType":"application/vnd.dev.sigstore.signingconfig.v0.2+json"}`)
		if out, err := cosign("attest-blob", "--yes", "--key", prefix+".key", "--signing-config", noServices, offline[0], offline[1],
			"--type", runType, "--statement", write(t, scratch, "statement.json", statement),
			"--bundle", filepath.Join(dir, "signatures", "cosign.sigstore.json"), write(t, dir, "report.json", "{}")); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		check(t, verify(t, dir, "--key", prefix+".pub"))
	}
}
