package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay/assay/internal/sim"
)

func init() { scriptCommands["gateway"] = scriptGateway }

// scriptGateway serves a simulator from behind something awkward, and puts its URL in VARIABLE
// and its host and port in VARIABLE_HOST:
//
//	echo   fails every other generation request, with a message that quotes all of it
//	mtls   wants TLS and a client certificate; cert.pem and key.pem do for both sides
//	proxy  answers, as if by forwarding, only requests that are meant for a proxy and have its password
func scriptGateway(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 2, "gateway VARIABLE echo|mtls|proxy")
	engine, kind := sim.New(sim.Config{}), args[1]
	var generations atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case kind == "echo" && strings.HasSuffix(r.URL.Path, "/completions") && generations.Add(1)%2 == 0:
			body, _ := io.ReadAll(r.Body)
			http.Error(w, fmt.Sprint(r.RequestURI, r.Header, string(body)), http.StatusBadGateway)
		case kind == "proxy" && (!r.URL.IsAbs() || r.Header.Get("Proxy-Authorization") == ""):
			http.Error(w, "who is this?", http.StatusProxyAuthRequired)
		default:
			engine.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	if kind == "mtls" {
		server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		server.StartTLS()
		key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
		ts.Check(os.WriteFile(ts.MkAbs("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	} else {
		server.Start()
	}
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.URL)
	ts.Setenv(args[0]+"_HOST", server.Listener.Addr().String())
}
