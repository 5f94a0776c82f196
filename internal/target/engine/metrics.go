package engine

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/meter"
)

// meanTime is the rule for the mean of a histogram or a summary of seconds.
func meanTime(signal telemetry.Signal, name string) meter.Rule {
	return meter.Rule{Signal: signal, Of: name + "_sum", Over: name + "_count", Scale: 1000}
}

// Metrics says how to read an engine's own Prometheus page.
type Metrics struct {
	route string
	// Rules give the engine's names for the signals of the catalogue.
	Rules []meter.Rule
	// CacheProof marks an engine whose counters of first-tier hits are exact enough to judge a phase by.
	CacheProof bool
	// info maps the metrics whose labels are settings to the prefix under which those are recorded.
	info map[string]string

	// Open starts a scrape. It is nil for an engine that has no such page.
	Open func(context.Context) (io.ReadCloser, error)
	// Own is set if the page is known to be that of the engine that answers the requests.
	Own bool
}

// Metrics returns the server's page. One that was not recognised may pass on any engine's.
func (s *Server) Metrics() Metrics {
	m := s.dialect.metrics
	m.Own = s.dialect != unknown
	if !m.Own {
		m = Metrics{route: "/metrics", Rules: AllRules()}
	}
	if m.route != "" {
		m.Open = func(ctx context.Context) (io.ReadCloser, error) { return s.Stream(ctx, s.metricsRoot+m.route) }
	}
	return m
}

// findMetricsRoot leaves out a prefix that a server puts before its API alone.
func (s *Server) findMetricsRoot(ctx context.Context) string {
	root := s.AtRoot("")
	for _, prefix := range provider.Prefixes() {
		if above, ok := strings.CutSuffix(root, prefix); ok && endpoint.Status(s.Get(ctx, root+"/metrics", nil)) == http.StatusNotFound {
			return above
		}
	}
	return root
}

// AllRules returns the rules of every engine, for a page whose engine is not known.
func AllRules() []meter.Rule {
	var rules []meter.Rule
	for _, d := range dialects {
		rules = append(rules, d.metrics.Rules...) // where two dialects share a rule, the first wins
	}
	return append(rules, dynamoRules...)
}

// readInfo records the labels of the engine's info metrics as settings.
func (s *Server) readInfo(ctx context.Context) {
	names := s.dialect.metrics
	page, err := s.Call(ctx, http.MethodGet, s.metricsRoot+names.route, nil)
	if err != nil {
		return
	}
	for metric, prefix := range names.info {
		for label, value := range meter.Labels(page, metric) {
			if label != "engine" {
				s.Settings[prefix+"."+label] = value
			}
		}
	}
}
