// Package endpoint turns what a user says about a server (its URL, key, headers, certificates and
// proxy) into a way to reach it, and makes the calls that are not timed.
package endpoint

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/http/httpproxy"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Settings are a user's description of an endpoint.
type Settings struct {
	Name, URL, Model string
	API              record.API
	// Unstreamed asks for every reply in one piece.
	Unstreamed bool
	// MoreURLs are further servers of the same target, and SessionHeader a header that is to name each session.
	MoreURLs      []string
	SessionHeader string
	// FileModels are those that the workload's rows name, the commonest first. One may stand in for Model.
	FileModels []string
	// KeyEnv names the variable that holds the API key. If it is empty no key is sent.
	KeyEnv string
	// KeyOptional lets that variable be unset.
	KeyOptional bool
	// Headers are lines such as "X-Team: search".
	Headers                       []string
	ExtraBody                     json.RawMessage
	CAFile, ClientCert, ClientKey string
	// Proxy replaces the environment's proxy; "none" turns that off.
	Proxy                 string
	HTTP2, UserClock      bool
	Timeout, StallTimeout time.Duration
	// KeyFile or the shell command KeyCommand gives a key that expires, and is read again every KeyRefresh.
	KeyFile, KeyCommand string
	KeyRefresh          time.Duration
	// KeyHeader, if set, names the header that carries the key.
	KeyHeader string
	// Multiplex is HTTP2 with connections that streams share.
	Multiplex bool
	// Sources are addresses of this machine, which the load's connections take in turn.
	Sources []string
}

// AddURL gives the target its first URL, or a further one. One that it has already is taken once.
func (s *Settings) AddURL(url string) error {
	switch {
	case s.URL == "":
		s.URL = url
	case url == "":
		return errors.New("it is empty")
	case url != s.URL && !slices.Contains(s.MoreURLs, url):
		s.MoreURLs = append(s.MoreURLs, url)
	}
	return nil
}

// An Endpoint is a server, ready to be called. Its Settings have their defaults filled in.
type Endpoint struct {
	Settings
	address
	Secrets  secret.Set
	Protocol *protocol.Protocol

	header     http.Header
	renewed    *renewedKey // nil unless the key comes from a file or a command
	tls        *tls.Config
	proxy      *url.URL
	sources    []netip.Addr
	shownExtra json.RawMessage
	client     *http.Client
	streams    *http.Client
}

// New checks the settings. It does not connect.
func New(s Settings) (*Endpoint, error) {
	a, err := parseAddress(s.URL)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{Settings: s, address: a, header: http.Header{}}
	e.API, e.HTTP2 = cmp.Or(s.API, a.api, record.Chat), s.HTTP2 || s.Multiplex
	if e.Protocol, err = protocol.ForAPI(e.API); err != nil {
		return nil, err
	}
	if a.api != "" && a.api != e.API {
		return nil, fmt.Errorf("the URL names the %s route, but the API is %s\nhint: end the URL at /v1", a.api, e.API)
	}
	if s.Unstreamed {
		e.Protocol = e.Protocol.Unstreamed()
	}
	e.Timeout, e.StallTimeout = cmp.Or(s.Timeout, loadgen.DefaultTimeout), cmp.Or(s.StallTimeout, loadgen.DefaultStallTimeout)
	if !e.Protocol.Streams { // The server is silent for as long as the answer takes.
		e.StallTimeout = cmp.Or(s.StallTimeout, e.Timeout)
	}
	for _, step := range []func() error{e.readHeaders, e.readKey, e.readCertificates, e.findProxy, e.readSources} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	e.Secrets.AddQuery(e.url.RawQuery)
	if len(s.ExtraBody) > 0 {
		e.shownExtra = e.Secrets.MaskJSON(s.ExtraBody)
	}
	e.client, e.streams = e.newClients()
	return e, nil
}

var ownHeaders = []string{"Host", "Authorization", "Accept", "Content-Type", "Content-Length", "Transfer-Encoding", "X-Request-Id", "Traceparent"}

func (e *Endpoint) readHeaders() error {
	given := http.Header{}
	for i, line := range e.Headers {
		name, value, ok := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !ok || !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("header %d is not of the form 'Name: value'", i+1)
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the value of the header %s has a line break or a control character", name)
		}
		given.Add(name, value)
		if !slices.Contains([]string{"host", "accept", "content-type", "user-agent"}, strings.ToLower(name)) {
			e.Secrets.AddHeader(name, value)
		}
	}
	name := e.SessionHeader
	taken := slices.ContainsFunc(slices.Concat(ownHeaders, []string{e.KeyHeader, e.Protocol.KeyHeader}), func(own string) bool { return strings.EqualFold(own, name) })
	if name != "" && (!httpguts.ValidHeaderFieldName(name) || taken || given.Values(name) != nil || e.Protocol.Header.Values(name) != nil) {
		return errors.New("the session header has no valid name, or that of another header\nhint: give the name alone, such as X-Session-ID")
	}
	maps.Copy(e.header, given)
	return nil
}

func (e *Endpoint) readCertificates() error {
	e.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	if e.CAFile != "" {
		pem, err := textfile.Read(e.CAFile, textfile.MaxKeyBytes)
		if err != nil {
			return fmt.Errorf("the CA file: %w", err)
		}
		if e.tls.RootCAs, err = x509.SystemCertPool(); err != nil {
			e.tls.RootCAs = x509.NewCertPool()
		}
		text, _ := textfile.Decode(pem) // The comments between certificates may be in any encoding.
		if !e.tls.RootCAs.AppendCertsFromPEM([]byte(text)) {
			return fmt.Errorf("the CA file %s holds no PEM certificate\nhint: convert DER with: openssl x509 -inform der -in FILE -out ca.pem", e.CAFile)
		}
	}
	if e.ClientCert == "" {
		if e.ClientKey != "" {
			return errors.New("a client key is given without its certificate")
		}
		return nil
	}
	if strings.Contains(e.ClientCert+e.ClientKey, "-----") {
		return errors.New("the client certificate and its key must be paths of files, not their contents")
	}
	pair, err := readKeyPair(e.ClientCert, e.ClientKey)
	if err != nil {
		return fmt.Errorf("the client certificate %s: %w", e.ClientCert, err)
	}
	e.tls.Certificates = []tls.Certificate{pair}
	return nil
}

// readKeyPair takes the key from the certificate's file where it has none of its own.
func readKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, err := textfile.Read(certFile, textfile.MaxKeyBytes)
	key := cert
	if err == nil && keyFile != "" && keyFile != certFile {
		key, err = textfile.Read(keyFile, textfile.MaxKeyBytes)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	certText, _ := textfile.Decode(cert)
	keyText, _ := textfile.Decode(key)
	return tls.X509KeyPair([]byte(certText), []byte(keyText))
}

func (e *Endpoint) findProxy() (err error) {
	switch {
	case e.Proxy == "none":
	case e.Proxy == "":
		e.proxy, err = httpproxy.FromEnvironment().ProxyFunc()(e.url)
	case strings.Contains(e.Proxy, "://"):
		e.proxy, err = url.Parse(e.Proxy)
	default:
		e.proxy, err = url.Parse("http://" + e.Proxy)
	}
	if err != nil || e.proxy != nil && (e.proxy.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, e.proxy.Scheme)) {
		return errors.New("the proxy is not an http, https or socks5 address")
	}
	if e.proxy != nil {
		e.Secrets.AddUser(e.proxy.User)
	}
	return nil
}

// Local reports whether the server is on this machine.
func (e *Endpoint) Local() bool { return e.proxy == nil && IsLoopback(e.url.Hostname()) }

// Host returns the server's host name.
func (e *Endpoint) Host() string { return e.url.Hostname() }

// Port returns the server's port.
func (e *Endpoint) Port() int {
	port, _ := strconv.Atoi(cmp.Or(e.url.Port(), map[string]string{"http": "80", "https": "443"}[e.url.Scheme]))
	return port
}

// Trust returns TLS settings with the user's authorities, and without the client's certificate.
func (e *Endpoint) Trust() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: e.tls.RootCAs}
}

// FindBase offers try each further path under which the routes may lie, and keeps the first that it accepts.
func (e *Endpoint) FindBase(try func(base string) bool) bool {
	i := slices.IndexFunc(e.bases[1:], try)
	e.bases = e.bases[i+1:]
	return i >= 0
}

// InAPI returns the path of one of the API's routes, such as /models.
func (e *Endpoint) InAPI(route string) string { return e.bases[0] + route }

// AtRoot returns the path of one of an engine's own routes, such as /health.
func (e *Endpoint) AtRoot(route string) string { return strings.TrimSuffix(e.bases[0], "/v1") + route }

// locate returns the URL of a path, which may have a query of its own.
func (e *Endpoint) locate(path string) string {
	u := *e.url
	path, query, _ := strings.Cut(path, "?")
	u.Path, u.RawQuery = path, strings.Trim(u.RawQuery+"&"+query, "&")
	return u.String()
}

// Shown returns the URL of the route, without secrets.
func (e *Endpoint) Shown() string { return e.shown(e.routePath()) }

func (e *Endpoint) shown(path string) string {
	return e.Secrets.Redact(e.url.Scheme + "://" + e.url.Host + path)
}

// Config returns the part of a load generator's configuration that reaches the endpoint.
func (e *Endpoint) Config() loadgen.Config {
	config := loadgen.Config{
		URL: e.locate(e.routePath()), Model: e.Model, API: e.API, Shape: e.Protocol.Shape, Unstreamed: e.Unstreamed, Header: e.header, TLS: e.tls, Proxy: e.proxy,
		HTTP2: e.HTTP2, UserClock: e.UserClock, Timeout: e.Timeout, StallTimeout: e.StallTimeout, Redact: e.Secrets.Redact,
		SessionHeader: e.SessionHeader, Multiplex: e.Multiplex, Sources: e.sources,
	}
	if e.renewed != nil {
		config.Key = e.renewed
	}
	return config
}

// Describe returns what a report may say of the endpoint.
func (e *Endpoint) Describe() report.Target {
	t := report.Target{
		Name: e.Name, URL: e.Shown(), Model: e.Secrets.Redact(e.Model), API: e.API, Protocol: "HTTP/1.1",
		Headers: slices.Sorted(maps.Keys(e.headers())), ExtraBody: e.shownExtra,
		Unstreamed: !e.Protocol.Streams, SessionHeader: e.SessionHeader, TimeoutUS: e.Timeout.Microseconds(), StallUS: e.StallTimeout.Microseconds(),
	}
	if e.HTTP2 {
		t.Protocol, t.OwnConnections = "HTTP/2", !e.Multiplex
	}
	if e.proxy != nil {
		t.Proxy = e.proxy.Scheme + "://" + e.proxy.Host
	}
	return t
}
