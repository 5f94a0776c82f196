package stages_test

import (
	"context"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// prepare plans a scenario, given as "key=value ...", and makes a key.
func prepare(t *testing.T, settings string) (*scenarios.Plan, *keys.Signer) {
	t.Helper()
	t.Setenv("ASSAY_HOME", t.TempDir())
	var overrides []scenarios.Override
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		overrides = append(overrides, scenarios.Override{Key: key, Value: value, Source: key})
	}
	plan, err := scenarios.Load(t.Context(), "", overrides...)
	must(t, err)
	signer, err := new(keys.SignFlags).Resolve(t.Context())
	must(t, err)
	return plan, signer
}

// measure runs a scenario, and returns its folder and its checked report.
func measured(t *testing.T, url, settings string, timing measure.Timing) (string, *report.Report) {
	t.Helper()
	plan, signer := prepare(t, settings)
	o := measure.Options{
		Endpoint: endpoint.Settings{URL: url, Proxy: "none"}, Dir: filepath.Join(t.TempDir(), "run"), Progress: progress.New(io.Discard), Timing: timing,
	}
	_, err := app.Measure(t.Context(), plan, o, signer)
	must(t, err)
	rep, err := report.Check(o.Dir)
	must(t, err)
	return o.Dir, rep
}

// simulate serves until the test ends.
func simulate(t *testing.T, c sim.Command) (url string, log *sim.Log) {
	t.Helper()
	log = new(sim.Log)
	c.Host, c.Config.OnRequest = "127.0.0.1", log.Add
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan string), make(chan error)
	go func() { ended <- c.Run(ctx, func(url string) { ready <- url }) }()
	select {
	case url = <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(); must(t, <-ended) })
	return url, log
}

// collect opens a collector, with a receiver on a free port whose address it returns.
func collect(t *testing.T, o stages.Options) (*stages.Collector, string) {
	t.Helper()
	o.Listen = strconv.Itoa(enginetest.FreePort(t))
	c, err := stages.Open(t.Context(), o)
	must(t, err)
	t.Cleanup(c.Close)
	return c, "127.0.0.1:" + o.Listen
}

func hasFinding(rep *report.Report, code string) bool {
	for _, f := range rep.Findings {
		if f.Code == code {
			return true
		}
	}
	return false
}
