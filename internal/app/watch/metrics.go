package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/report"
)

const labelRunes = 200

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("assay_watch_"+name, help, labels, nil)
}

// The metrics of the watch itself.
var (
	infoDesc     = describe("info", "What is watched. Always 1.", "url", "scenario", "plan_digest")
	intervalDesc = describe("interval_seconds", "Time between the starts of checks.")
	startDesc    = describe("start_timestamp_seconds", "When this watch started.")
	checksDesc   = describe("checks_total", "Checks since the watch started, by outcome.", "outcome")
	skippedDesc  = describe("skipped_checks_total", "Starts that were skipped because a check was still going on.")
	staleDesc    = describe("stale", "1 if the next check is overdue, and the last one's figures are withdrawn.")
	successDesc  = describe("last_success_timestamp_seconds", "When a check last ended ok, even before a restart.")
	endedDesc    = describe("last_check_timestamp_seconds", "When the last check ended.")
)

// The metrics of the last check, which are served only while it is current.
var (
	okDesc       = describe("check_success", "1 if the last check ended ok, else 0.")
	durationDesc = describe("check_duration_seconds", "How long the last check took.")
	serverDesc   = describe("server_info", "What answered the last check. Always 1.", "model", "engine", "simulated")
	requestsDesc = describe("requests", "Measured requests of the last check, by status: ok, unsent or a cause.", "phase", "status")
	errorsDesc   = describe("error_ratio", "Failed requests over those sent.", "phase")
	ttftDesc     = describe("ttft_seconds", "Time to first token.", "phase", "percentile", "too_few", "estimated")
	itlDesc      = describe("itl_seconds", "Time between tokens.", "phase", "percentile", "too_few", "estimated")
	e2eDesc      = describe("e2e_seconds", "Time to the whole of a reply that is not streamed.", "phase", "percentile", "too_few", "estimated")
	hitsDesc     = describe("cache_hit_ratio", "Input tokens that came from the cache.", "phase")
	verdictDesc  = describe("cache_verdict", "1 for the verdict on the phase's intended cache state, 0 for the others.", "phase", "verdict")
	readDesc     = describe("storage_read_mean_seconds", "Mean read latency of the server's storage.", "phase", "signal", "source", "host", "device")
	readP99Desc  = describe("storage_read_p99_seconds", "The p99 of that latency.", "phase", "signal", "source", "host", "device", "too_few")
	causeDesc    = describe("leading_cause", "The first cause that the diagnosis named. Always 1.", "code", "phase", "basis")
)

// metrics computes every value at the scrape, so that none outlives the check that it is from.
type metrics struct {
	every   time.Duration
	subject history.Subject
	started time.Time

	mu          sync.Mutex
	last        *history.Check
	lastSuccess time.Time
	checks      map[history.Outcome]int64
	skipped     int64
}

func newMetrics(every time.Duration, subject history.Subject, lastSuccess time.Time) *metrics {
	return &metrics{
		every: every, subject: subject, started: time.Now().UTC(), lastSuccess: lastSuccess,
		checks: map[history.Outcome]int64{history.OK: 0, history.Failed: 0, history.Partial: 0, history.Invalid: 0},
	}
}

func (m *metrics) observe(c history.Check) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.Outcome != history.Interrupted {
		m.last, m.lastSuccess = &c, c.LastSuccess
		m.checks[c.Outcome]++
	}
}

func (m *metrics) skip(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.skipped += n
}

// stale allows twice what the next check should need: the wait for its start, and as long as the last took.
// It goes by the wall clock, which runs on while a machine is suspended.
func (m *metrics) stale() bool {
	since, took := m.started, time.Duration(0)
	if m.last != nil {
		since, took = m.last.Ended, m.last.Ended.Sub(m.last.Started)
	}
	return time.Since(since)/2 > m.every+max(0, took)
}

// Describe declares nothing, since metrics come and go.
func (m *metrics) Describe(chan<- *prometheus.Desc) {}

func (m *metrics) Collect(to chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := exposition{to, map[seriesKey]bool{}}
	stale := m.stale()
	p.gauge(infoDesc, 1, m.subject.URL, m.subject.Scenario, m.subject.Digest)
	p.gauge(intervalDesc, m.every.Seconds())
	p.time(startDesc, m.started)
	p.time(successDesc, m.lastSuccess)
	p.gauge(staleDesc, bit(stale))
	p.add(skippedDesc, prometheus.CounterValue, float64(m.skipped))
	for outcome, n := range m.checks {
		p.add(checksDesc, prometheus.CounterValue, float64(n), string(outcome))
	}
	if m.last != nil {
		p.time(endedDesc, m.last.Ended)
		if !stale {
			p.check(m.last)
		}
	}
}

// An exposition sends the metrics of one scrape.
type exposition struct {
	to   chan<- prometheus.Metric
	seen map[seriesKey]bool
}

type seriesKey struct {
	desc   *prometheus.Desc
	labels string
}

// add cleans the labels, some of which a server wrote. Where that makes two series one, the first
// stands, since a repeat would fail the whole scrape.
func (p exposition) add(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	clean := words.Each(labels, func(label string) string { return words.Clip(sanitize.Line(label), labelRunes) })
	if key := (seriesKey{desc, strings.Join(clean, "\n")}); !p.seen[key] {
		p.seen[key] = true
		p.to <- prometheus.MustNewConstMetric(desc, kind, value, clean...)
	}
}

func (p exposition) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	p.add(desc, prometheus.GaugeValue, value, labels...)
}

func (p exposition) time(desc *prometheus.Desc, t time.Time) {
	if !t.IsZero() {
		p.gauge(desc, float64(t.UnixMilli())/1000)
	}
}

func (p exposition) check(c *history.Check) {
	p.gauge(okDesc, bit(c.Outcome == history.OK))
	p.gauge(durationDesc, c.Ended.Sub(c.Started).Seconds())
	if c.Run != "" {
		p.gauge(serverDesc, 1, c.Model, c.Engine, strconv.FormatBool(c.Simulated))
	}
	if c.Cause != nil {
		p.gauge(causeDesc, 1, c.Cause.Code, c.Cause.Phase, c.Cause.Basis)
	}
	for _, phase := range c.Phases {
		p.requests(phase)
		p.storage(phase)
		if c.Outcome == history.OK { // the latencies of any other do not stand for the plan
			p.latency(ttftDesc, phase.Name, phase.TTFT)
			p.latency(itlDesc, phase.Name, phase.ITL)
			if phase.E2E != nil {
				p.latency(e2eDesc, phase.Name, *phase.E2E)
			}
			p.cache(phase)
		}
	}
}

func (p exposition) requests(phase history.Phase) {
	n := phase.Requests
	p.gauge(requestsDesc, float64(n.OK), phase.Name, "ok")
	p.gauge(requestsDesc, float64(n.Unsent), phase.Name, "unsent")
	for cause, count := range phase.Failures {
		p.gauge(requestsDesc, float64(count), phase.Name, cause)
	}
	if n.Sent > 0 {
		p.gauge(errorsDesc, float64(n.Failed)/float64(n.Sent), phase.Name)
	}
}

func (p exposition) latency(desc *prometheus.Desc, phase string, s report.Summary) {
	for name, ms := range map[string]*float64{"p50": s.P50, "p90": s.P90, "p95": s.P95, "p99": s.P99} {
		if ms != nil {
			p.gauge(desc, *ms/1000, phase, name, strconv.FormatBool(slices.Contains(s.TooFew, name)), strconv.FormatBool(s.Estimated))
		}
	}
}

func (p exposition) cache(phase history.Phase) {
	if phase.HitRate != nil {
		p.gauge(hitsDesc, *phase.HitRate, phase.Name)
	}
	for _, verdict := range []report.Verdict{report.Confirmed, report.Refuted, report.Unverified} {
		p.gauge(verdictDesc, bit(verdict == phase.Verdict), phase.Name, string(verdict))
	}
}

func (p exposition) storage(phase history.Phase) {
	for _, s := range phase.Storage {
		labels := []string{phase.Name, string(s.Signal), s.Source, string(s.Host), s.Device}
		p.gauge(readDesc, s.MeanMS/1000, labels...)
		if s.P99MS != nil {
			p.gauge(readP99Desc, *s.P99MS/1000, append(labels, strconv.FormatBool(s.TooFew))...)
		}
	}
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// DefaultListen is where the metrics are served unless the user says otherwise.
const DefaultListen = "127.0.0.1:9877"

const scrapeTimeout = 30 * time.Second

// listenAddress is empty for off.
func listenAddress(given string) (string, error) {
	if given == "off" {
		return "", nil
	}
	address, ok := network.ListenAddress(given)
	if !ok {
		return "", errors.New("--listen: write PORT, HOST:PORT or off, as in 9877 or 0.0.0.0:9877")
	}
	return address, nil
}

func (m *metrics) handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}

func serve(ctx context.Context, address string, m *metrics, notes *progress.Printer) (stop func(), err error) {
	listener, err := network.Listen(ctx, address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w\nhint: choose another port, or --listen off", err)
	}
	notes.Note("serving metrics at http://%s/metrics", listener.Addr())
	server := &http.Server{Handler: m.handler(), ReadTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			notes.Note("warning: the metrics are no longer served: %v", err)
		}
	})
	return func() { _ = server.Close(); serving.Wait() }, nil
}
