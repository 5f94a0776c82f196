package endpoint

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

func open(t *testing.T, s Settings) *Endpoint {
	t.Helper()
	e, err := New(s)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("got %v, want %q and no secret", err, part)
	}
}

func TestFormsOfAURL(t *testing.T) {
	for given, want := range map[string]string{
		"h:8000":                        "http://h:8000/v1/chat/completions",
		" HTTP://h/ ":                   "http://h/v1/chat/completions",
		"https://h/v1/":                 "https://h/v1/chat/completions",
		"http://h/v1/models#top":        "http://h/v1/chat/completions",
		"http://[::1]:80/team":          "http://[::1]:80/team/v1/chat/completions",
		"http://h/v1beta/openai":        "http://h/v1beta/openai/chat/completions",
		"http://h/v1/chat/completions/": "http://h/v1/chat/completions",
		"http://h/v1/completions":       "http://h/v1/completions",
		"http://u:p@h/v1/responses":     "http://h/v1/responses",
		"http://h/d/chat/completions?api-version=2024-10-21": "http://h/d/chat/completions?api-version=2024-10-21",
	} {
		if got := open(t, Settings{URL: given}).Config().URL; got != want {
			t.Errorf("%q leads to %s, want %s", given, got, want)
		}
	}
}

func TestBadSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	t.Setenv("BROKEN", "SECRET\nx")
	const url = "http://h"
	for part, s := range map[string]Settings{
		"no URL":                  {},
		"not an http or https":    {URL: "ftp://u:SECRET@h"},
		"write it as in":          {URL: "http://u:SECRET/x@h"},
		"port 99999":              {URL: "h:99999"},
		"names the responses":     {URL: url + "/v1/responses", API: record.Chat},
		"none of chat":            {URL: url, API: "moderations"},
		"NO_SUCH_KEY, which":      {URL: url, KeyEnv: "NO_SUCH_KEY"},
		"looks like a key":        {URL: url, KeyEnv: "sk-SECRET"},
		"give that variable's":    {URL: url, KeyEnv: "AKIASECRET0123456789"},
		"in BROKEN has a line":    {URL: url, KeyEnv: "BROKEN"},
		"header 2 is not":         {URL: url, Headers: []string{"A: b", "Bearer SECRET"}},
		"header A has a line":     {URL: url, Headers: []string{"A: SECRET\r\nB: c"}},
		"the CA file":             {URL: url, CAFile: "absent.pem"},
		"no PEM certificate":      {URL: url, CAFile: "endpoint.go"},
		"without its certificate": {URL: url, ClientKey: "key.pem"},
		"paths of files":          {URL: url, ClientCert: "-----BEGIN SECRET"},
		"the proxy is not":        {URL: url, Proxy: "ftp://u:SECRET@p"},
	} {
		_, err := New(s)
		wantError(t, err, part)
	}
}

func TestWhichCredentialIsSent(t *testing.T) {
	t.Setenv("KEY", " from-env\n")
	for want, s := range map[string]Settings{
		"":                {URL: "h"},
		"Bearer from-env": {URL: "h", KeyEnv: "KEY"},
		"Basic dTpw":      {URL: "u:p@h", KeyEnv: "KEY"},
		"Token t":         {URL: "u:p@h", KeyEnv: "KEY", Headers: []string{"authorization: Token t"}},
	} {
		if got := open(t, s).Config().Header.Get("Authorization"); got != want {
			t.Errorf("sent %q, want %q", got, want)
		}
	}
}

func TestAnEchoAndADescriptionHoldNoSecret(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, r.RequestURI, r.Header)
	})
	t.Setenv("KEY", "sk-SECRET")
	e := open(t, Settings{
		URL: server.URL + "?key=SECRET%2f1&SECRET-bare", KeyEnv: "KEY", Headers: []string{"X-Api-Key: SECRET-2"},
		ExtraBody: []byte(`{"api_key":"SECRET-3"}`),
	})
	err := e.Get(t.Context(), "/v1/models", nil)
	wantError(t, err, "X-Api-Key:[[redacted]]")
	described, _ := json.Marshal(e.Describe())
	if Status(err) != http.StatusUnauthorized || strings.Contains(string(described), "SECRET") || !strings.Contains(string(described), "X-Api-Key") {
		t.Errorf("status %d, described as %s", Status(err), described)
	}
	server.Close()
	wantError(t, e.Get(t.Context(), "/v1/models", nil), server.URL+"/v1/models: ")
}

func TestRepliesThatAreRefused(t *testing.T) {
	e := open(t, Settings{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			w.Header().Set("Location", "/page?token=SECRET")
			w.WriteHeader(http.StatusFound)
		case "/worded":
			http.Error(w, `{"error":{"message":"No such key.","code":401}}`, http.StatusUnauthorized)
		default:
			fmt.Fprint(w, "<html>", strings.Repeat("é", 5000))
		}
	}).URL})
	wantError(t, e.Get(t.Context(), "/moved", nil), "HTTP 302 Found (redirected to /page)")
	wantError(t, e.Get(t.Context(), "/worded", nil), "HTTP 401 Unauthorized: No such key.")
	wantError(t, e.Get(t.Context(), "/page", new(struct{})), "<html>"+strings.Repeat("é", 247)+"…")
}

func TestASourceOfAnotherIPVersionThanTheServerIsBlamed(t *testing.T) {
	from := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv6loopback}}
	_, err := from.DialContext(t.Context(), "tcp", "127.0.0.1:1")
	if hint := open(t, Settings{URL: "localhost:1"}).Hint(0, fmt.Sprint(err)); !strings.Contains(hint, "--source-address") {
		t.Errorf("%v: the hint is %q", err, hint)
	}
}

func TestTLSFailuresComeWithTheirCure(t *testing.T) {
	secure, plain := httptest.NewUnstartedServer(http.NotFoundHandler()), serve(t, http.NotFound)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for cure, s := range map[string]Settings{
		"with --ca-file":    {URL: secure.URL},
		"with https://":     {URL: strings.Replace(secure.URL, "https", "http", 1)},
		"with http://":      {URL: strings.Replace(plain.URL, "http", "https", 1)},
		"leave out --http2": {URL: secure.URL, CAFile: ca, HTTP2: true},
		"the URL's path":    {URL: secure.URL, CAFile: ca},
	} {
		e := open(t, s)
		err := e.Get(t.Context(), "/", nil)
		if hint := e.Hint(Status(err), fmt.Sprint(err)); !strings.Contains(hint, cure) {
			t.Errorf("%v: the hint is %q, want %q", err, hint, cure)
		}
	}
}

func TestHTTP2DoesNotFallBack(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.StartTLS()
	defer server.Close()
	e := open(t, Settings{URL: server.URL, HTTP2: true})
	e.client = server.Client() // one that settles on HTTP/1.1, as ours does where the server names no protocol
	wantError(t, e.Get(t.Context(), "/", nil), "answers in HTTP/1.1")
}

func TestTheProxyInUseIsDescribed(t *testing.T) {
	for _, name := range []string{"http_proxy", "no_proxy", "NO_PROXY", "REQUEST_METHOD"} {
		t.Setenv(name, "")
	}
	t.Setenv("HTTP_PROXY", "http://u:SECRET@env.invalid:3128")
	for _, c := range []struct{ url, proxy, want string }{
		{"h.invalid", "", "http://env.invalid:3128"},
		{"localhost", "", ""},
		{"h.invalid", "none", ""},
		{"localhost", "socks5://u:SECRET@flag.invalid:1", "socks5://flag.invalid:1"},
	} {
		e := open(t, Settings{URL: c.url, Proxy: c.proxy})
		if got := e.Describe().Proxy; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
		if hint := e.Hint(0, "lookup llm-proxy: no such host"); strings.Contains(hint, "--proxy") != (c.want != "") {
			t.Errorf("%+v: the hint is %q", c, hint)
		}
	}
}

func TestEveryKindOfCallSendsTheSameHeaders(t *testing.T) {
	seen := make(chan string, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		seen <- fmt.Sprintln(r.Proto, r.Host, r.UserAgent(), r.Header.Get("Authorization"))
	}))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	defer server.Close()
	t.Setenv("KEY", "k")
	e := open(t, Settings{URL: server.URL, KeyEnv: "KEY", Headers: []string{"Host: other"}, HTTP2: true})
	for name, call := range map[string]func() bool{
		"Get":  func() bool { return e.Get(t.Context(), "/", nil) == nil },
		"Date": func() bool { _, dated := e.Date(t.Context()); return dated },
		"Stream": func() bool {
			page, err := e.Stream(t.Context(), "/")
			return err == nil && page.Close() == nil
		},
	} {
		if !call() {
			t.Errorf("%s failed", name)
		} else if got := <-seen; got != "HTTP/2.0 other assay Bearer k\n" {
			t.Errorf("%s sent %s", name, got)
		}
	}
}

func TestSourceAddresses(t *testing.T) {
	e := open(t, Settings{URL: "localhost:1", Sources: []string{" 127.0.0.1", "::ffff:127.0.0.1"}})
	if got := e.Config().Sources; len(got) != 1 || got[0].String() != "127.0.0.1" {
		t.Errorf("got %v", got)
	}
	for want, s := range map[string]Settings{
		"source address 2 is not":         {URL: "localhost:1", Sources: []string{"127.0.0.1", "SECRET"}},
		"source address 3 is not":         {URL: "localhost:1", Sources: []string{"127.0.0.1", "127.0.0.1", "255.255.255.255"}},
		"not of one IP version":           {URL: "[::1]:1", Sources: []string{"127.0.0.1"}},
		"source address 1 is not":         {URL: "localhost:1", Sources: []string{"0.0.0.0"}},
		"192.0.2.1 cannot be used on":     {URL: "localhost:1", Sources: []string{"192.0.2.1"}},
		"is on loopback, and h.test is n": {URL: "h.test", Proxy: "none", Sources: []string{"127.0.0.1"}},
	} {
		_, err := New(s)
		wantError(t, err, want)
	}
}

func TestAReportSaysWhetherStreamsSharedConnections(t *testing.T) {
	for want, s := range map[string]Settings{"HTTP/1.1": {}, "HTTP/2": {HTTP2: true}, "HTTP/2, multiplexed": {Multiplex: true}} {
		s.URL = "localhost:1"
		if target := open(t, s).Describe(); target.ProtocolSummary() != want {
			t.Errorf("got %q, want %q", target.ProtocolSummary(), want)
		}
	}
}
