package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/sim"
)

// startGateway serves a simulator from behind something that `assay sim` cannot play.
func startGateway(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("gateway", flag.ContinueOnError)
	host := flags.String("host", "127.0.0.1", "the host to listen on")
	port := flags.String("port", "", "the port to listen on")
	echo := flags.Bool("echo", false, "fail every other generation request, with a message that quotes all of it")
	proxy := flags.Bool("proxy", false, "answer, as if by forwarding, only requests that are meant for a proxy and have its password")
	mtls := flags.String("mtls", "", "want TLS and a client certificate; the cert.pem and key.pem in this folder do for both sides")
	spy := flags.String("spy", "", "keep each generation request in this folder, as a spiedRequest under its id")
	if err := flags.Parse(args); err != nil {
		return err
	}
	listener, err := network.Listen(ctx, net.JoinHostPort(*host, *port))
	if err != nil {
		return err
	}
	if *mtls != "" {
		pair, err := tls.LoadX509KeyPair(filepath.Join(*mtls, "cert.pem"), filepath.Join(*mtls, "key.pem"))
		if err != nil {
			return err
		}
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert})
	}
	engine := sim.New(sim.Config{FirstToken: 20 * time.Millisecond, DecodePerToken: 10 * time.Millisecond})
	var generations atomic.Int32
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		generation := strings.HasSuffix(r.URL.Path, "/completions")
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if id := r.Header.Get("X-Request-Id"); *spy != "" && id != "" {
			seen, _ := json.Marshal(spiedRequest{r.Header, body})
			_ = os.WriteFile(filepath.Join(*spy, id), seen, 0o600) // whoever reads it finds it missing
		}
		switch {
		case *echo && generation && generations.Add(1)%2 == 0:
			http.Error(w, fmt.Sprint(r.RequestURI, r.Header, string(body)), http.StatusBadGateway)
		case *proxy && (!r.URL.IsAbs() || r.Header.Get("Proxy-Authorization") == ""):
			http.Error(w, "who is this?", http.StatusProxyAuthRequired)
		default:
			engine.ServeHTTP(w, r)
		}
	})
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go server.Serve(listener) //nolint:errcheck // it ends with the process
	return nil
}

type spiedRequest struct {
	Header http.Header
	Body   []byte
}

// writeCertificate puts httptest's certificate for 127.0.0.1 in a folder, as cert.pem and key.pem.
func writeCertificate(dir string) error {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		os.WriteFile(filepath.Join(dir, "cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
}
