package keys

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/pflag"

	"github.com/assay/assay/signing"
)

const runType = "https://github.com/assay/assay/run/v1"

// must is for set-up that fails only if the machine does.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want an error saying %q", err, text)
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	return filepath.Join(dir, name)
}

// freshHome returns a home that does not exist yet, outside any CI.
func freshHome(t *testing.T) string {
	for _, name := range append([]string{"ASSAY_KEY_PASSWORD", "SIGSTORE_ID_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_URL"}, ciVariables...) {
		t.Setenv(name, "")
	}
	home := filepath.Join(t.TempDir(), "home")
	t.Setenv("ASSAY_HOME", home)
	return home
}

func newFolder(t *testing.T) string {
	dir := t.TempDir()
	write(t, dir, "report.json", `{"p50":12}`)
	write(t, dir, "requests.jsonl", "{}\n")
	return dir
}

func resolve(t *testing.T, args ...string) (*Signer, error) {
	var flags SignFlags
	fs := pflag.NewFlagSet("sign", pflag.ContinueOnError)
	flags.Register(fs)
	check(t, fs.Parse(args))
	return flags.Resolve(t.Context())
}

func sign(t *testing.T, dir string, args ...string) (bundle string) {
	t.Helper()
	signer, err := resolve(t, args...)
	check(t, err)
	name, err := signer.Sign(t.Context(), dir, runType)
	check(t, err)
	return filepath.Join(dir, name)
}

func verify(t *testing.T, dir string, args ...string) error {
	var flags TrustFlags
	fs := pflag.NewFlagSet("verify", pflag.ContinueOnError)
	flags.Register(fs)
	check(t, fs.Parse(args))
	policy, err := flags.Resolve(t.Context())
	if err == nil {
		_, err = signing.Verify(t.Context(), dir, runType, policy)
	}
	return err
}

func TestOwnKey(t *testing.T) {
	home, dir := freshHome(t), newFolder(t)
	if err := verify(t, dir); !errors.Is(err, signing.ErrNotTrusted) {
		t.Errorf("with no key: %v", err)
	}
	if _, err := os.Stat(home); err == nil {
		t.Error("verifying made a home")
	}
	first, second := must(resolve(t)), must(resolve(t))
	if !first.Created || second.Created || first.Fingerprint() != second.Fingerprint() || first.Warning != "" {
		t.Errorf("first %+v, second %+v", first, second)
	}
	if mode := must(os.Stat(filepath.Join(home, "assay.key"))).Mode(); mode.Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode %v", mode)
	}
	sign(t, dir)
	check(t, verify(t, dir))
	check(t, verify(t, dir, "--key", first.PublicKeyPath))
	_, err := signing.Verify(t.Context(), dir, runType, first.Policy())
	check(t, err)

	check(t, os.Remove(first.PublicKeyPath))
	check(t, verify(t, dir))
	write(t, home, "assay.pub", "stale")
	t.Setenv("CI", "true")
	if again := must(resolve(t)); !strings.Contains(again.Warning, "will not outlast") {
		t.Errorf("under CI: %+v", again)
	}
	check(t, verify(t, dir))

	write(t, home, "assay.key", "damaged")
	_, err = resolve(t)
	wantError(t, err, "assay.key: it holds no PEM key")

	freshHome(t)
	must(resolve(t))
	if err := verify(t, dir); !errors.Is(err, signing.ErrNotTrusted) {
		t.Errorf("as another user: %v", err)
	}
}

func TestFirstUsesAtOnceShareOneKey(t *testing.T) {
	home := freshHome(t)
	signers := make([]*Signer, 8)
	var wg sync.WaitGroup
	for i := range signers {
		wg.Go(func() { signers[i] = must(new(SignFlags).Resolve(t.Context())) })
	}
	wg.Wait()
	created, want := 0, must(userPublicKey(t.Context())).Fingerprint()
	for _, s := range signers {
		if s.Created {
			created++
		}
		if s.Fingerprint() != want {
			t.Error("two keys were made")
		}
	}
	if left := must(os.ReadDir(home)); created != 1 || len(left) != 2 {
		t.Errorf("%d made the key, and the home holds %v", created, left)
	}
}

func TestNoUsableHome(t *testing.T) {
	t.Setenv("ASSAY_HOME", write(t, t.TempDir(), "file", ""))
	_, err := resolve(t)
	wantError(t, err, "set ASSAY_HOME to a writable folder")
	for _, name := range []string{"ASSAY_HOME", "HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, "")
	}
	_, err = resolve(t)
	wantError(t, err, "give --key, or set ASSAY_HOME")
}

func TestNamedKeys(t *testing.T) {
	const sample = "../../../signing/testdata/v1/sample"
	freshHome(t)
	dir, own := newFolder(t), must(resolve(t))
	_, err := resolve(t, "--key", sample+".key")
	wantError(t, err, "set ASSAY_KEY_PASSWORD")
	t.Setenv("ASSAY_KEY_PASSWORD", "sample")
	sign(t, dir, "--key", sample+".key")

	both := []string{"--key", sample + ".pub", "--key", own.PublicKeyPath}
	wantError(t, verify(t, dir, both...), "no valid signature by key "+own.PublicKeyPath)
	check(t, verify(t, dir, append(both, "--threshold", "1")...))
	sign(t, dir)
	check(t, verify(t, dir, both...))
}

func TestBadFlags(t *testing.T) {
	freshHome(t)
	const local = "http://127.0.0.1:1"
	for args, text := range map[string]string{
		"--key=":                        "--key is empty",
		"--timestamp-url=":              "--timestamp-url is empty",
		"--key=k --fulcio-url=" + local: "not both",
		"--identity-token=t":            "also needs --fulcio-url",
		"--fulcio-url=" + local:         "needs an identity token",
		"--rekor-url=rekor":             "not of the form",

		"--identity-token=eyJ9.e30.c2ln --fulcio-url=" + local: "proof of its time",
	} {
		_, err := resolve(t, strings.Fields(args)...)
		wantError(t, err, text)
	}
	for args, text := range map[string]string{
		"--key=":                  "--key is empty",
		"--threshold=0":           "give 1 or more",
		"--identity=a":            "either --issuer or",
		"--issuer=a":              "needs --identity",
		"--identity=a --issuer=b": "give --trusted-root",
		"--require-log":           "give --trusted-root",
		"--trusted-root=none":     "--trusted-root none",
	} {
		err := verify(t, t.TempDir(), strings.Fields(args)...)
		wantError(t, err, text)
		if errors.Is(err, signing.ErrNotTrusted) {
			t.Errorf("%s: bad usage is reported as a verdict", args)
		}
	}
}

func TestTokenSources(t *testing.T) {
	freshHome(t)
	const token = "eyJ9.c2VjcmV0.c2ln"
	wantToken := func(ref, want string) {
		t.Helper()
		source, err := tokenSource(ref)
		check(t, err)
		if got, err := source(t.Context()); got != want {
			t.Errorf("from %q: got %q, %v", ref, got, err)
		}
	}
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer job" || r.URL.RawQuery != "api-version=2.0&audience=sigstore" {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprintf(w, `{"value":%q}`, token+"GitHub")
	}))
	defer github.Close()
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_URL", github.URL+"?api-version=2.0")
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "other")
	_, err := must(tokenSource(""))(t.Context())
	wantError(t, err, "id-token: write")
	t.Setenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")
	wantToken("", token+"GitHub")

	t.Setenv("SIGSTORE_ID_TOKEN", token+"Env")
	wantToken("", token+"Env")
	wantToken("env://SIGSTORE_ID_TOKEN", token+"Env")
	wantToken(token, token)
	file := write(t, t.TempDir(), "token", token+"\n")
	wantToken(file, token)

	if runtime.GOOS == "linux" {
		r, w, err := os.Pipe()
		check(t, err)
		defer r.Close()
		must(w.WriteString(token))
		check(t, w.Close())
		wantToken(fmt.Sprintf("/dev/fd/%d", r.Fd()), token)
	}

	source := must(tokenSource(file))
	write(t, filepath.Dir(file), "token", token+"Renewed")
	if got := must(source(t.Context())); got != token+"Renewed" {
		t.Errorf("the renewed token was not read: %q", got)
	}
	for _, ref := range []string{"Bearer " + token, "env://" + token, write(t, t.TempDir(), "token", "Bearer "+token)} {
		if _, err := tokenSource(ref); err == nil || strings.Contains(err.Error(), "c2VjcmV0") {
			t.Errorf("a mangled token gave %v", err)
		}
	}
}
