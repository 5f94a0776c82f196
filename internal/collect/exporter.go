package collect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/internal/target/meter"
)

// unrecognised is the kind of an exporter that has not answered yet.
const unrecognised = "exporter"

type exporter struct {
	name string
	url  *url.URL
}

var (
	namePrefix = regexp.MustCompile(`^([A-Za-z][\w.-]{0,39})=`)
	ownName    = regexp.MustCompile(`^(engine|local|nvidia-smi|read-probe|rtt-\d+)$`)
)

// parseExporters never quotes a URL, which may hold a password.
func parseExporters(specs []string) ([]exporter, error) {
	var all []exporter
	for i, spec := range specs {
		name := fmt.Sprint("exporter-", i+1)
		if named := namePrefix.FindStringSubmatch(spec); named != nil {
			name, spec = named[1], spec[len(named[0]):]
		}
		if !strings.Contains(spec, "://") {
			spec = "http://" + spec
		}
		u, err := url.Parse(spec)
		switch {
		case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.Contains(u.Path+u.Fragment, "@"):
			return nil, fmt.Errorf("--scrape %d is not of the form [NAME=]URL, such as server=http://gpu7:9100/metrics\nhint: percent-encode any odd character in a password", i+1)
		case ownName.MatchString(name) || slices.ContainsFunc(all, func(e exporter) bool { return e.name == name }):
			return nil, fmt.Errorf("--scrape %d: the name %s is taken; try %[2]s-2", i+1, name)
		case u.Path == "" || u.Path == "/":
			u.Path = "/metrics"
		}
		all = append(all, exporter{name, u})
	}
	return all, nil
}

// host goes by the user's word, which is the start of the name, and otherwise by the address.
func (e exporter) host(server *endpoint.Endpoint, place Place) (telemetry.Host, string) {
	for _, host := range []telemetry.Host{telemetry.Server, telemetry.Client, telemetry.Storage} {
		if e.statedAs(host) {
			return host, "stated by the user"
		}
	}
	switch name := e.url.Hostname(); {
	case endpoint.IsLoopback(name):
		return place.Host, "it is on loopback, and " + place.Basis
	case strings.EqualFold(name, server.Host()):
		return telemetry.Server, "it has the server's host name"
	}
	return telemetry.Unknown, "name it server=URL or storage=URL if it is one"
}

func (r *Recorder) addExporter(e exporter, server *endpoint.Endpoint, place Place) {
	var secrets secret.Set
	secrets.AddUser(e.url.User)
	secrets.AddQuery(e.url.RawQuery)
	about := telemetry.Source{Name: e.name, Kind: unrecognised, Address: r.redact(e.url.Scheme + "://" + e.url.Host)}
	about.Host, about.Basis = e.host(server, place)
	// The client is its own, so that neither the API key nor a header can reach an exporter.
	client := &http.Client{
		Transport:     &http.Transport{DialContext: network.Dial, Proxy: http.ProxyFromEnvironment, DisableCompression: true, TLSClientConfig: server.Trust()},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	context.AfterFunc(r.ctx, client.CloseIdleConnections)
	r.scrape(about, &secrets, func(ctx context.Context) (io.ReadCloser, error) { return get(ctx, client, e.url) }).run()
}

func get(ctx context.Context, client *http.Client, u *url.URL) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4")
	reply, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // the wrapper quotes the URL
	} else if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		reply.Body.Close()
		return nil, fmt.Errorf("HTTP %d", reply.StatusCode)
	}
	return reply.Body, nil
}

// kinds tells an exporter by a metric that only it has.
var kinds = []struct {
	prefix, kind string
	alwaysMoves  bool
}{
	{"node_cpu_seconds_total", "node_exporter", true}, {"DCGM_FI_", "dcgm-exporter", true}, {"smartctl_", "smartctl_exporter", false},
	{"ebpf_exporter_", "ebpf_exporter", false}, {"probe_icmp_", "blackbox_exporter", false},
}

var ownMetric = regexp.MustCompile(`^(go|process|promhttp|python)_|_(bucket|created|info)$`)

// scrape follows a page of any kind. Of one that no rule fits, it keeps the first series as they are.
func (r *Recorder) scrape(about telemetry.Source, secrets *secret.Set, open func(context.Context) (io.ReadCloser, error)) *source {
	var s *source
	s = r.add(about, slices.Concat(hostRules, gpuRules, engine.AllRules()), func(ctx context.Context, m *meter.Meter) error {
		if err := scan(ctx, m, open); err != nil {
			return errors.New(secrets.Redact(err.Error()))
		}
		if about.Kind == unrecognised {
			about.Kind = s.recognise()
		}
		return nil
	})
	s.derive = func(values []meter.Value) []meter.Value {
		for i := range values {
			if values[i].Signal.Info().Group == "other" {
				values[i].Device = secrets.Redact(values[i].Device)
			}
		}
		return values
	}
	if names := r.options.Metrics; len(names) > 0 {
		s.meter.Other = func(name []byte) bool {
			return slices.ContainsFunc(names, func(wanted string) bool {
				prefix, wild := strings.CutSuffix(wanted, "*")
				return string(name) == wanted || wild && bytes.HasPrefix(name, []byte(prefix))
			})
		}
	}
	return s
}

func (s *source) recognise() string {
	kind := "prometheus"
	for _, k := range kinds {
		if s.meter.Has(k.prefix) {
			kind, s.alwaysMoves = k.kind, k.alwaysMoves
			break
		}
	}
	if !s.meter.Has("") && s.meter.Other == nil {
		s.meter.Other = func(name []byte) bool { return !ownMetric.Match(name) }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Kind = kind
	s.write(telemetry.Line{Source: &s.Source})
	return kind
}

// NamesServer reports whether the user says of some exporter that it is the server's.
func (o Options) NamesServer() bool {
	exporters, _ := parseExporters(o.Scrape) // Check reports the error
	return slices.ContainsFunc(exporters, func(e exporter) bool { return e.statedAs(telemetry.Server) })
}

func (e exporter) statedAs(host telemetry.Host) bool {
	return e.name == string(host) || strings.HasPrefix(e.name, string(host)+"-")
}
