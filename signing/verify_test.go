package signing

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sigstore/sigstore-go/pkg/bundle"
)

// The sample stands for folders and keys that users keep. Never regenerate it.
func TestStoredSampleStillOpens(t *testing.T) {
	const digest = "sha256:a3d352f1fc018fa88fdb12de4b7fb7a80f42a0be94f7208d641d46e37c1191a6"
	const fingerprint = "sha256:a4a69c9387aa9701555efd964c514bdde8a811446afdf161d1f9130d04599e66"
	policy := Policy{Keys: []*PublicKey{must(LoadPublicKey(t.Context(), "testdata/v1/sample.pub"))}}
	result := mustVerify(t, "testdata/v1/run", policy)
	if result.Digest != digest || result.Signatures[0].Fingerprint != fingerprint {
		t.Errorf("got %+v", result)
	}
	if got := must(Digest(t.Context(), "testdata/v1/run")); got != digest {
		t.Errorf("Digest = %s", got)
	}
	signer, err := LoadSigner(t.Context(), "testdata/v1/sample.key", []byte("sample"))
	check(t, err)
	dir := newFolder(t)
	mustSign(t, dir, signer, Options{})
	mustVerify(t, dir, policy)
}

func TestDamagedFolders(t *testing.T) {
	signer := newSigner("own.pub")
	bundleName := "signatures/" + signer.PublicKey().hexSum()[:16] + bundleSuffix
	put := func(name, text string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { write(t, dir, name, text) }
	}
	remove := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { check(t, os.RemoveAll(filepath.Join(dir, name))) }
	}
	for _, tc := range []struct {
		name    string
		damage  func(t *testing.T, dir string)
		refusal string // empty if the folder must verify
		ignored int
	}{
		{"changed", put("report.json", `{"p50":11}`), `"report.json" was changed`, 0},
		{"emptied", put("requests.jsonl", ""), `"requests.jsonl" was changed`, 0},
		{"nested changed", put("evidence/spans.jsonl", "x"), `"evidence/spans.jsonl" was changed`, 0},
		{"missing", remove("report.json"), `"report.json" is missing`, 0},
		{"added", put("notes.txt", ""), `"notes.txt" was added`, 0},
		{"added in nested signatures", put("evidence/signatures/a"+bundleSuffix, ""), "was added", 0},
		{"added among signatures", put("signatures/report.html", ""), `"signatures/report.html" is not a signature bundle`, 0},
		{"folder among signatures", put("signatures/a"+bundleSuffix+"/b", ""), "is not a signature bundle", 0},
		{"dotfile", put(".hidden", ""), `".hidden" is a dotfile`, 0},
		{"folder named as litter", put("._a/b", ""), `"._a" is a dotfile`, 0},
		{"empty folder", put("empty/.DS_Store", ""), `"empty" is an empty folder`, 0},
		{"link to the same contents", func(t *testing.T, dir string) {
			moved := filepath.Join(t.TempDir(), "moved")
			check(t, os.Rename(filepath.Join(dir, "report.json"), moved))
			symlink(t, moved, filepath.Join(dir, "report.json"))
		}, `"report.json" is a symbolic link`, 0},
		{"unsigned", remove("signatures"), "is not signed", 0},
		{"bundle cut short", func(t *testing.T, dir string) {
			write(t, dir, bundleName, read(dir, bundleName)[:200])
		}, bundleName + ": it is damaged", 0},
		{"statement edited to match", func(t *testing.T, dir string) {
			write(t, dir, "report.json", "faster")
			c := must(parseClaim([]byte(read(dir, bundleName))))
			f := must(openFolder(dir))
			defer f.root.Close()
			c.bundle.GetDsseEnvelope().Payload = must(encodeStatement(must(f.hash(t.Context())), runType))
			write(t, dir, bundleName, string(must(json.Marshal(c.bundle))))
		}, "the signature does not hold", 0},
		{"signed afresh by a stranger", func(t *testing.T, dir string) {
			remove("signatures")(t, dir)
			stranger := newSigner("stranger")
			write(t, dir, "key.pub", string(stranger.PublicKey().PEM()))
			mustSign(t, dir, stranger, Options{})
		}, "no valid signature by key own.pub", 0},

		{"desktop litter", func(t *testing.T, dir string) {
			for _, name := range []string{".DS_Store", "._report.json", "evidence/Thumbs.db", "signatures/._a" + bundleSuffix} {
				write(t, dir, name, "x")
			}
		}, "", 0},
		{"bundle renamed", func(t *testing.T, dir string) {
			check(t, os.Rename(filepath.Join(dir, bundleName), filepath.Join(dir, "signatures/vendor"+bundleSuffix)))
		}, "", 0},
		{"damaged bundle beside", put("signatures/0"+bundleSuffix, "\x1b[2J"), "", 1},
		{"oversized bundle beside", put("signatures/0"+bundleSuffix, strings.Repeat(" ", maxBundleBytes+1)), "", 1},
		{"stranger beside", func(t *testing.T, dir string) { mustSign(t, dir, newSigner("stranger"), Options{}) }, "", 1},
		{"own bundle of another folder beside", func(t *testing.T, dir string) {
			other := t.TempDir()
			write(t, other, "a", "b")
			write(t, dir, "signatures/0"+bundleSuffix, read(other, mustSign(t, other, signer, Options{})))
		}, "", 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			dir := newFolder(t)
			mustSign(t, dir, signer, Options{})
			digest := must(Digest(t.Context(), dir))
			tc.damage(t, dir)
			if tc.refusal != "" {
				wantUntrusted(t, dir, trusting(signer), tc.refusal)
				return
			}
			result := mustVerify(t, dir, trusting(signer))
			if result.Digest != digest || len(result.Signatures) != 1 || len(result.Ignored) != tc.ignored {
				t.Errorf("got %+v", result)
			}
			if strings.Contains(fmt.Sprint(result), "\x1b") {
				t.Errorf("a control character reached the result: %#v", result)
			}
		})
	}
}

func TestBadStatementsByATrustedKey(t *testing.T) {
	signer := newSigner("own")
	add := func(name string) func(*statement) {
		return func(s *statement) { s.Subject = append(s.Subject, subject{name, s.Subject[0].Digest}) }
	}
	for _, tc := range []struct {
		edit    func(*statement)
		refusal string
	}{
		{add("../a"), `"../a", which is not a path inside`},
		{add("/a"), "not a path inside"},
		{add(`..\a`), "not a path inside"},
		{add("b/../a"), "not a path inside"},
		{add(""), "not a path inside"},
		{add("a"), `"a" twice`},
		{func(s *statement) { s.Subject = nil }, "names no files"},
		{func(s *statement) { s.Subject[0].Digest = map[string]string{"md5": "00"} }, "no SHA-256"},
		{func(s *statement) { s.Type = "other" }, `of type "other"`},
		{func(s *statement) { s.PredicateType = "verdict" }, `the predicate type is "verdict"`},
	} {
		dir := t.TempDir()
		write(t, dir, "a", "text")
		name := mustSign(t, dir, signer, Options{})
		var s statement
		check(t, json.Unmarshal(must(parseClaim([]byte(read(dir, name)))).bundle.GetDsseEnvelope().GetPayload(), &s))
		tc.edit(&s)
		signed := must(signer.makeBundle(t.Context(), must(json.Marshal(s)), Options{}))
		write(t, dir, name, string(must(json.Marshal(&bundle.Bundle{Bundle: signed}))))
		wantUntrusted(t, dir, trusting(signer), tc.refusal)
	}
}

func TestJointSigning(t *testing.T) {
	vendor, customer, absent := newSigner("vendor"), newSigner("customer"), newSigner("absent")
	dir := newFolder(t)
	name := mustSign(t, dir, vendor, Options{})
	write(t, dir, "signatures/copy"+bundleSuffix, read(dir, name))
	mustSign(t, dir, customer, Options{})
	atLeast := func(k int, signers ...*Signer) Policy {
		p := trusting(signers...)
		p.Threshold = k
		return p
	}
	for _, p := range []Policy{trusting(vendor, customer), trusting(vendor, vendor, customer), atLeast(2, absent, vendor, customer)} {
		if result := mustVerify(t, dir, p); len(result.Signatures) != 2 || len(result.Ignored) != 0 {
			t.Errorf("got %+v", result)
		}
	}
	wantUntrusted(t, dir, Policy{}, "no key or identity")
	wantUntrusted(t, dir, trusting(vendor, customer, absent), "no valid signature by key absent")
	wantUntrusted(t, dir, atLeast(2, vendor, vendor, absent, newSigner("other")), "1 of the 2 signers needed")
	for _, p := range []Policy{atLeast(2, vendor, vendor), atLeast(-1, vendor)} {
		_, err := Verify(t.Context(), dir, runType, p)
		wantError(t, err, "must be from 1 to 1")
	}
}

func TestFailureToCheckIsNotAVerdict(t *testing.T) {
	signer := newSigner("own")
	dir := newFolder(t)
	mustSign(t, dir, signer, Options{})
	keys := trusting(signer).Keys
	for text, p := range map[string]Policy{
		"never loaded":     {Keys: []*PublicKey{{}}},
		"none was given":   {Keys: keys, RequireLog: true},
		"not a valid":      {Keys: keys, TrustedRoot: []byte("{")},
		"needs its issuer": {Identities: []Identity{{Subject: "a"}}},
		"parsing regexp":   {Identities: []Identity{{SubjectRegexp: "a)|(b", Issuer: "c"}}},
	} {
		_, err := Verify(t.Context(), dir, runType, p)
		wantError(t, err, text)
	}
	_, err := Verify(t.Context(), filepath.Join(dir, "report.json"), runType, trusting(signer))
	wantError(t, err, "is not a folder")
	if _, err = Verify(t.Context(), filepath.Join(dir, "none"), runType, trusting(signer)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing folder: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Verify(ctx, dir, runType, trusting(signer))
	wantError(t, err, "canceled")
}

// Whatever a bundle holds, only the signed statement is ever accepted.
func FuzzBundle(f *testing.F) {
	good := must(os.ReadFile(must(filepath.Glob("testdata/v1/run/signatures/*"))[0]))
	f.Add(good)
	witnessed := must(os.ReadFile(must(filepath.Glob("testdata/v1/keyless/signatures/*"))[0]))
	f.Add(witnessed)
	signed := map[string]bool{}
	for _, data := range [][]byte{good, witnessed} {
		signed[string(must(parseClaim(data)).bundle.GetDsseEnvelope().GetPayload())] = true
	}
	policy := storedKeylessPolicy()
	policy.Keys = []*PublicKey{must(LoadPublicKey(f.Context(), "testdata/v1/sample.pub"))}
	r := must(policy.compile())
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := parseClaim(data)
		if err != nil {
			return
		}
		payload := c.bundle.GetDsseEnvelope().GetPayload()
		if _, err := r.authenticate(c); err == nil && !signed[string(payload)] {
			t.Fatalf("accepted %s", base64.StdEncoding.EncodeToString(payload))
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	const size = 256 << 20
	dir := b.TempDir()
	check(b, os.Truncate(write(b, dir, "requests.jsonl", ""), size))
	signers := []*Signer{newSigner("a"), newSigner("b"), newSigner("c")}
	for _, s := range signers {
		mustSign(b, dir, s, Options{})
	}
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		mustVerify(b, dir, trusting(signers...))
	}
}
