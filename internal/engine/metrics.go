package engine

import (
	"bytes"
	"context"
	"math"
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	prom "github.com/prometheus/common/model"

	"github.com/assay/assay/report"
)

// metricNames gives an engine's names for the Prometheus series that a run reads.
type metricNames struct {
	route            string
	running, waiting string
	// hits and queries count tokens in the prefix cache.
	hits, queries string
	latencies     latencyNames
}

// A Reading is what the server's own metrics say at one moment. What they do not say is nil.
type Reading struct {
	Running, Waiting, Hits, Queries *float64
	Sums                            report.ServerSums
}

// Read scrapes the engine's metrics. It reports false if there are none.
func (s *Server) Read(ctx context.Context) (Reading, bool) {
	names := s.dialect.metrics
	if names == nil {
		return Reading{}, false
	}
	families := s.scrape(ctx, names.route, append(names.latencies.series(), names.running, names.waiting, names.hits, names.queries)...)
	return Reading{
		Running: sum(families[names.running]), Waiting: sum(families[names.waiting]),
		Hits: sum(families[names.hits]), Queries: sum(families[names.queries]), Sums: names.latencies.read(families),
	}, len(families) > 0
}

// scrape parses only the series that are asked for, since this happens while requests are being timed.
func (s *Server) scrape(ctx context.Context, route string, names ...string) map[string]*dto.MetricFamily {
	page, err := s.Call(ctx, http.MethodGet, s.AtRoot(route), nil)
	if err != nil {
		return nil
	}
	var wanted bytes.Buffer
	for line := range bytes.Lines(page) {
		end := max(0, bytes.IndexAny(line, "{ "))
		for _, name := range names {
			if name != "" && string(line[:end]) == name {
				wanted.Write(bytes.TrimSpace(line))
				wanted.WriteByte('\n')
			}
		}
	}
	parser := expfmt.NewTextParser(prom.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil
	}
	return families
}

// sum adds up the series of a server's several engines.
func sum(family *dto.MetricFamily) *float64 {
	var total float64
	for _, m := range family.GetMetric() {
		total += m.GetUntyped().GetValue()
	}
	if family == nil || math.IsNaN(total) || total < 0 || total > 1<<53 {
		return nil
	}
	return &total
}
