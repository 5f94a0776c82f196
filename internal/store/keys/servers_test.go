package keys

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/sigstore/rekor-tiles/v2/pkg/note"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assay/assay/internal/enginetest"
)

// TestSigstoreServers signs through Sigstore's own Fulcio, Rekor v2 and time stamp servers.
func TestSigstoreServers(t *testing.T) {
	if os.Getenv("ASSAY_SIGSTORE_BIN") == "" {
		t.Skip("needs Sigstore's servers in ASSAY_SIGSTORE_BIN: docs/testing.md says how to build them")
	}
	freshHome(t)
	issuer, token := startIssuer(t)
	fulcio, authority := startFulcio(t, issuer)
	stamps, stamper := startTimestampServer(t)
	rekor, log := startRekor(t)
	trusted := must(root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{authority}, nil,
		[]root.TimestampingAuthority{stamper}, map[string]*root.TransparencyLog{hex.EncodeToString(log.ID): log}))
	rootFile := write(t, t.TempDir(), "trusted_root.json", string(must(trusted.MarshalJSON())))
	witnesses := []string{"--timestamp-url", stamps, "--rekor-url", rekor, "--rekor-version", "2"}
	strict := []string{"--trusted-root", rootFile, "--require-log", "--require-timestamp"}

	dir := newFolder(t)
	sign(t, dir, append(witnesses, "--fulcio-url", fulcio, "--identity-token", token)...)
	check(t, verify(t, dir, append(strict, "--identity", "ci@example.com", "--issuer", issuer)...))
	wantError(t, verify(t, dir, append(strict, "--identity", "cd@example.com", "--issuer", issuer)...), "it is by ci@example.com")

	sign(t, dir)
	wantError(t, verify(t, dir, strict...), "no transparency log entry")
	sign(t, dir, witnesses...)
	check(t, verify(t, dir, strict...))

	_, foreignToken := startIssuer(t)
	signer := must(resolve(t, append(witnesses, "--fulcio-url", fulcio, "--identity-token", foreignToken)...))
	_, err := signer.Sign(t.Context(), dir, runType)
	wantError(t, err, "Fulcio returned 400")
}

// startIssuer serves an OIDC provider's keys, and returns a token from it.
func startIssuer(t *testing.T) (url, token string) {
	key, encode := must(rsa.GenerateKey(rand.Reader, 2048)), base64.RawURLEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/keys" {
			fmt.Fprintf(w, `{"keys":[{"kty":"RSA","alg":"RS256","e":"AQAB","n":%q}]}`, encode(key.N.Bytes()))
		} else {
			fmt.Fprintf(w, `{"issuer":"http://%[1]s","jwks_uri":"http://%[1]s/keys"}`, r.Host)
		}
	}))
	t.Cleanup(server.Close)
	claims := fmt.Appendf(nil, `{"iss":%q,"aud":"sigstore","sub":"ci","email":"ci@example.com","email_verified":true,"exp":%d}`,
		server.URL, time.Now().Add(time.Hour).Unix())
	token = encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(token))
	return server.URL, token + "." + encode(must(rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])))
}

func startFulcio(t *testing.T, issuer string) (string, root.CertificateAuthority) {
	dir, port := t.TempDir(), freePort(t)
	config := fmt.Sprintf(`{"OIDCIssuers":{%[1]q:{"IssuerURL":%[1]q,"ClientID":"sigstore","Type":"email"}}}`, issuer)
	url := "http://127.0.0.1:" + port
	reply := startServer(t, url+"/api/v2/trustBundle", "fulcio", "--ca=ephemeralca", "--ct-log-url=",
		"--config-path", write(t, dir, "config.json", config), "--legacy-unix-domain-socket", filepath.Join(dir, "s"),
		"--host=127.0.0.1", "--port", port, "--grpc-host=127.0.0.1", "--grpc-port", freePort(t), "--metrics-port", freePort(t))
	var bundle struct {
		Chains []struct{ Certificates []string }
	}
	check(t, json.Unmarshal(reply, &bundle))
	chain := must(cryptoutils.UnmarshalCertificatesFromPEM([]byte(bundle.Chains[0].Certificates[0])))
	return url, &root.FulcioCertificateAuthority{Root: chain[0], URI: url, ValidityPeriodStart: time.Now().Add(-time.Hour)}
}

// The time stamp server also takes port 2112, for its metrics.
func startTimestampServer(t *testing.T) (string, root.TimestampingAuthority) {
	port := freePort(t)
	url := "http://127.0.0.1:" + port + "/api/v1/timestamp"
	chain := must(cryptoutils.UnmarshalCertificatesFromPEM(startServer(t, url+"/certchain", "timestamp-server",
		"--timestamp-signer=memory", "--disable-ntp-monitoring", "--host=127.0.0.1", "--port", port)))
	return url, &root.SigstoreTimestampingAuthority{
		Leaf: chain[0], Intermediates: chain[1 : len(chain)-1], Root: chain[len(chain)-1],
		URI: url, ValidityPeriodStart: time.Now().Add(-time.Hour),
	}
}

func startRekor(t *testing.T) (string, *root.TransparencyLog) {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	port := freePort(t)
	url := "http://127.0.0.1:" + port
	startServer(t, url+"/healthz", "posix", "--storage-dir", t.TempDir(), "--hostname=127.0.0.1",
		"--signer-filepath", write(t, t.TempDir(), "key", string(must(cryptoutils.MarshalPrivateKeyToPEM(private)))),
		"--checkpoint-interval=1s", "--http-port", port, "--grpc-port", freePort(t), "--http-metrics-port", freePort(t))
	_, id, err := note.KeyHash("127.0.0.1", public)
	check(t, err)
	return url, &root.TransparencyLog{
		BaseURL: url, ID: id, PublicKey: public, HashFunc: crypto.SHA256, ValidityPeriodStart: time.Now().Add(-time.Hour),
	}
}

func freePort(t *testing.T) string { return strconv.Itoa(enginetest.FreePort(t)) }

// startServer returns the body of the first good answer from readyURL.
func startServer(t *testing.T, readyURL, program string, args ...string) []byte {
	var output bytes.Buffer
	cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("ASSAY_SIGSTORE_BIN"), program), append([]string{"serve"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, &output
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the end of the test's context has killed it
		if t.Failed() {
			t.Logf("%s:\n%s", program, &output)
		}
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if resp, err := http.Get(readyURL); err == nil {
			body, err := io.ReadAll(resp.Body)
			resp.Body.Close()
			if err == nil && resp.StatusCode == http.StatusOK {
				return body
			}
		}
	}
	t.Fatalf("%s did not start", program)
	return nil
}
