package endpoint

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

var (
	versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/|$)`)
	lastVersion    = regexp.MustCompile(`/v\d+$`)
)

// An address is a URL as a user gave it, taken apart.
type address struct {
	url *url.URL
	// bases holds the paths under which the routes may lie, the likelier first.
	bases []string
	api   record.API // empty unless the URL names a route
	// route is the path of the API's route, or empty for its usual place under the base.
	route string
}

// parseAddress takes a host, a base with or without /v1, or a whole route. Its errors never quote the
// URL, which may hold a key.
func parseAddress(text string) (address, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return address{}, errors.New("no URL is given\nhint: give the server's address, such as --url http://localhost:8000")
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return address{}, errors.New("the URL is not an http or https address\nhint: write it as in http://localhost:8000")
	}
	if _, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && err != nil {
		return address{}, fmt.Errorf("the URL's port %s is not from 0 to 65535", u.Port())
	}
	path := strings.TrimRight(u.Path, "/")
	u.Path, u.RawPath, u.Fragment = "", "", ""
	if p := protocol.ForPath(path); p != nil {
		base := strings.TrimSuffix(path, p.Route)
		a := address{url: u, bases: []string{base}, api: p.API}
		if p.Roots != nil { // Such a route may lie apart from the server's others.
			a.bases, a.route = []string{lastVersion.ReplaceAllString(base, "") + "/v1", base}, path
		}
		return a, nil
	}
	if base, ok := strings.CutSuffix(path, "/models"); ok || versionSegment.MatchString(path) || provider.KeyHeaderAt(path) != "" {
		return address{url: u, bases: []string{base}}, nil
	}
	bases := []string{path + "/v1", path}
	for _, prefix := range provider.Prefixes() {
		bases = append(bases, path+prefix+"/v1")
	}
	return address{url: u, bases: bases}, nil
}

// IsLoopback reports whether a host name means this machine.
func IsLoopback(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || ip != nil && (ip.IsLoopback() || ip.IsUnspecified())
}
