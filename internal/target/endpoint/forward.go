package endpoint

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/protocol"
)

// This file lets a proxy pass an application's own requests on to the endpoint.

// Transport returns a transport that adds nothing to a request, and unpacks no reply.
func (e *Endpoint) Transport() *http.Transport {
	return &http.Transport{
		DialContext: network.Dial, Proxy: http.ProxyURL(e.proxy), TLSClientConfig: e.tls.Clone(), DisableCompression: true,
		MaxIdleConnsPerHost: 1024,
		// Engines close a connection that was idle for 5 s, and a request that crossed that close would fail.
		IdleConnTimeout: 4 * time.Second,
	}
}

// Aim turns a request to the endpoint, with the query and the credentials that its URL has.
func (e *Endpoint) Aim(r *http.Request) {
	to := *e.url
	to.RawPath = e.forwardedPath(r.URL.EscapedPath())
	to.Path, _ = url.PathUnescape(to.RawPath) // Both of its parts were escaped by net/url.
	queries := slices.DeleteFunc([]string{e.url.RawQuery, r.URL.RawQuery}, func(q string) bool { return q == "" })
	to.RawQuery = strings.Join(queries, "&")
	r.URL, r.Host = &to, ""
	for name, values := range e.header {
		r.Header[name] = values
	}
}

// forwardedPath lets the URL and the application's base each have /v1, or not.
func (e *Endpoint) forwardedPath(path string) string {
	base := (&url.URL{Path: e.bases[0]}).EscapedPath()
	root := strings.TrimSuffix(base, "/v1")
	within := func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }
	route := protocol.ForPath(path)
	switch {
	case within(base), root != "" && within(root):
		return path
	case within("/v1"):
		return base + strings.TrimPrefix(path, "/v1")
	case len(e.bases) == 1 && (route != nil && route.Route == path || within("/models")):
		return base + path
	}
	return root + path
}

// Base returns the URL under which the routes lie, without secrets.
func (e *Endpoint) Base() string { return e.shown(e.bases[0]) }
