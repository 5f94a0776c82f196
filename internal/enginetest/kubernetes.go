package enginetest

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// Kubernetes starts a kube-apiserver and its etcd on loopback, and returns a function that makes kubectl
// commands for it, which read no user's configuration. There is no node or controller: nothing runs.
func Kubernetes(t testing.TB) (kubectl func(args ...string) *exec.Cmd) {
	t.Helper()
	apiserver, dir := Program(t, "kubernetes"), t.TempDir()
	file := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	certPEM, keyPEM := loopbackCertificate(t)
	cert, key, token, port := file("cert.pem", certPEM), file("key.pem", keyPEM), rand.Text(), FreePort(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	server := start(t, launch{
		name: "kube-apiserver", url: "https://" + loopback(port), readyPath: "/readyz", patience: 3 * time.Minute,
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		argv: []string{
			apiserver, "--etcd-servers=" + etcd(t, dir), "--bind-address=127.0.0.1", "--secure-port=" + strconv.Itoa(port),
			"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
			"--tls-cert-file=" + cert, "--tls-private-key-file=" + key, "--authorization-mode=RBAC",
			"--token-auth-file=" + file("tokens.csv", []byte(token+",test,test,system:masters\n")),
			"--service-account-issuer=assay-test", "--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		},
	})
	program := installed(t, "kubernetes", "bin", "kubectl")
	flags := []string{
		"--kubeconfig=" + file("kubeconfig", nil), "--cache-dir=" + filepath.Join(dir, "cache"),
		"--server=" + server.URL, "--certificate-authority=" + cert, "--token=" + token,
	}
	return func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, append(args, flags...)...)
		cmd.Env = []string{"HOME=" + dir}
		return cmd
	}
}

// RolloutCRDs returns the folders that hold the custom resource definitions of Argo Rollouts and Flagger.
func RolloutCRDs(t testing.TB) (argo, flagger string) {
	t.Helper()
	return installed(t, "kubernetes", "argo-rollouts-crds"), installed(t, "kubernetes", "flagger-crds")
}

func etcd(t testing.TB, dir string) (url string) {
	url = "http://" + loopback(FreePort(t))
	peers := url
	for peers == url {
		peers = "http://" + loopback(FreePort(t))
	}
	return start(t, launch{
		name: "etcd", url: url, readyPath: "/health", patience: time.Minute,
		argv: []string{
			installed(t, "kubernetes", "bin", "etcd"), "--data-dir=" + filepath.Join(dir, "etcd"),
			"--listen-client-urls=" + url, "--advertise-client-urls=" + url,
			"--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers,
		},
	}).URL
}

// loopbackCertificate borrows the certificate with which httptest serves 127.0.0.1.
func loopbackCertificate(t testing.TB) (cert, key []byte) {
	s := httptest.NewTLSServer(http.NotFoundHandler())
	defer s.Close()
	der, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
}
