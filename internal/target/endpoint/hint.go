package endpoint

import (
	"fmt"
	"net/http"
	"strings"
)

// wireHints go by the text of an error, since a record keeps nothing else of it.
var wireHints = []struct{ sign, hint string }{
	{"too many open files", "raise the client's hard limit on files (ulimit -Hn)"},
	{"no suitable address found", "the server's name has no address of the IP version of --source-address"},
	{"unknown authority", "give the server's CA certificate with --ca-file"},
	{"certificate has expired", "renew the server's certificate, or check this machine's clock"},
	{"x509:", "use a host name that the certificate covers, and give its CA with --ca-file"},
	{"certificate required", "the server wants a client certificate: give --client-cert and --client-key"},
	{"bad certificate", "the server did not accept the client certificate: check --client-cert and --client-key"},
	{"unknown certificate", "the server did not accept the client certificate: check --client-cert and --client-key"},
	{"HTTP response to HTTPS", "the server speaks plain HTTP: start the URL with http://"},
	{"does not look like a TLS handshake", "the server speaks plain HTTP: start the URL with http://"},
	{"HTTP request to an HTTPS", "the server speaks TLS: start the URL with https://"},
	{"HTTPS port", "the server speaks TLS: start the URL with https://"},
	{"looked like an HTTP/1.1 header", "the server does not speak HTTP/2: leave out --http2 and --multiplex"},
	{"answers in HTTP/1", "the server does not speak HTTP/2: leave out --http2 and --multiplex"},
	{"no application protocol", "the server does not speak this version of HTTP: add or leave out --http2"},
}

// Hint says what to try after a failure with the given HTTP status, or 0, and message.
func (e *Endpoint) Hint(status int, message string) string {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return e.keyHint()
	case http.StatusProxyAuthRequired:
		return "give the proxy's user and password in its URL"
	case http.StatusTooManyRequests:
		return "the key is over its rate limit or quota; --max-rpm and --max-tpm keep a run under one"
	case http.StatusServiceUnavailable, http.StatusBadGateway, http.StatusGatewayTimeout:
		return "the server may still be loading; --wait-ready 5m waits for it"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return fmt.Sprintf("check the URL's path, --model, and that the server has the %s route (--api chooses another)", e.API)
	}
	if status >= 300 && status < 400 {
		return "redirects are not followed: give the final URL"
	}
	for _, h := range wireHints {
		if strings.Contains(message, h.sign) && (status == 0 || strings.Contains(h.sign, "HTTPS")) {
			return h.hint
		}
	}
	if status == 0 {
		return e.reachHint(message)
	}
	if e.Protocol.Streams {
		return "check that the URL is an OpenAI-compatible endpoint that streams (else give --no-stream), and check --model, --api and --extra-body"
	}
	return "check --model, --api and --extra-body"
}

func (e *Endpoint) reachHint(message string) string {
	const wait = "; --wait-ready 5m waits for a server that is starting"
	switch {
	case strings.Contains(message, http.StatusText(http.StatusProxyAuthRequired)):
		return e.Hint(http.StatusProxyAuthRequired, "")
	case e.proxy != nil:
		return "check the proxy " + e.proxy.Host + ", or go without it by --proxy none" + wait
	case strings.Contains(message, "no such host"):
		return "check the host name in the URL" + wait
	case strings.Contains(message, "refused"):
		return "check that the server is running at that host and port" + wait
	}
	return "check the URL's scheme, host and port" + wait
}
