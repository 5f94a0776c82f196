package measure

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// observed runs a scenario of one phase, and returns its evidence.
func observed(t *testing.T, url, phase string, o Options) (evidence.Evidence, *report.Phase) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "observed.yaml")
	if err := os.WriteFile(path, []byte("phases:\n  - {name: p, warmup: 0, "+phase+"}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	plan, err := scenarios.Load(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	o.Endpoint.URL, o.Dir, o.Progress = url, filepath.Join(t.TempDir(), "run"), progress.New(io.Discard)
	o.Telemetry.Interval = 100 * time.Millisecond
	r, err := New(plan, o)
	if err == nil {
		defer r.Close()
		err = r.Open(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	rep, err := r.Finish(t.Context(), r.Run(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	e, err := evidence.Read(o.Dir, 1000)
	if err != nil {
		t.Fatal(err)
	}
	return e, &rep.Phases[0]
}

func summaryOf(t *testing.T, e evidence.Evidence, p *report.Phase, source string, signal telemetry.Signal, device string) telemetry.Summary {
	t.Helper()
	for _, s := range e.Telemetry.OfServer(signal) {
		if sum, ok := s.Phases[p.Name]; ok && s.Source == source && s.Device == device {
			return sum
		}
	}
	t.Fatalf("%s gave no %s %s; the flaws are %v", source, signal, device, e.Telemetry.Flaws)
	return telemetry.Summary{}
}

func TestRealLlamaTelemetryAndConfiguration(t *testing.T) {
	const scenario = "requests: 6, arrival: {concurrency: 3}, workload: {input_tokens: 48, output_tokens: 12}"
	t.Setenv("LLAMA_KEY", "llama-secret")
	var o Options
	o.Endpoint.KeyEnv = "LLAMA_KEY"
	options := enginetest.LlamaOptions{Slots: 1, Args: []string{"--api-key", "llama-secret"}}
	server := enginetest.Llama(t, options)
	e, p := observed(t, server.URL, scenario, o)
	server.Kill()
	if waiting := summaryOf(t, e, p, "engine", telemetry.EngineWaiting, ""); waiting.Max < 1 {
		t.Errorf("three streams on one slot queue: %+v", waiting)
	}
	if engine, client := summaryOf(t, e, p, "local", telemetry.CPUEngine, ""), summaryOf(t, e, p, "local", telemetry.CPUClient, ""); engine.Mean <= client.Mean {
		t.Errorf("the engine used %v cores and the client %v", engine.Mean, client.Mean)
	}
	if s := e.Config.Of(telemetry.Server); s["process.--parallel"] != "1" || s["process.--api-key"] != "[redacted]" || s["engine.quantization_by_name"] != "Q8_0" {
		t.Errorf("the configuration is %v", s)
	}

	options.Args = append(options.Args, "--no-cache-prompt")
	again, _ := observed(t, enginetest.Llama(t, options).URL, "requests: 1, workload: {input_tokens: 48, output_tokens: 2}", o)
	if changes := setup.Changes(e.Config, again.Config); len(changes) != 1 || changes[0].Name != "server.process.--no-cache-prompt" {
		t.Errorf("a restart with one more flag changed %v", changes)
	}
}

func TestRealNodeExporterSeesTheTierBeingRead(t *testing.T) {
	exporter, dir := enginetest.NodeExporter(t, "--collector.disable-defaults", "--collector.cpu", "--collector.diskstats", "--collector.netstat"), t.TempDir()
	disk, err := sim.NewDisk(t.Context(), dir, 256, 65536)
	if err != nil {
		t.Fatal(err)
	}
	server, err := sim.Start(t.Context(), sim.Config{CacheTokens: 16, Tiers: []sim.Tier{{Tokens: 1 << 20}}, Disk: disk, DecodePerToken: 10 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = server.Close(), disk.Close() })
	var o Options
	o.Telemetry.Scrape, o.Telemetry.ReadProbe, o.Telemetry.Peers = []string{"node=" + exporter.URL}, dir, []string{exporter.URL[len("http://"):]}
	e, p := observed(t, server.URL, "cache: warm, duration: 2s, arrival: {concurrency: 2}, workload: {input_tokens: 512, output_tokens: 4}", o)

	if hits := summaryOf(t, e, p, "engine", telemetry.CacheHits, telemetry.TierExternal); hits.Mean < 0.8 {
		t.Errorf("the disk served %+v", hits)
	}
	if reads := summaryOf(t, e, p, "engine", telemetry.TierReadTime, ""); reads.P99 == nil || summaryOf(t, e, p, "rtt-1", telemetry.FabricRTT, "rtt-1").Mean <= 0 {
		t.Errorf("the tier's reads are %+v, or the round trip took no time", reads)
	}
	if got, want := summaryOf(t, e, p, "node", telemetry.CPUCount, ""), summaryOf(t, e, p, "local", telemetry.CPUCount, ""); got.Mean != want.Mean {
		t.Errorf("node_exporter counts %v processors, and /proc %v", got.Mean, want.Mean)
	}
	probed := e.Telemetry.Find(telemetry.ReadLatency)[0]
	if probed.Device == "probed path" {
		return // the temporary folder is on no one disk, as in a container
	}
	// Each block of 16 tokens is one read of 64 KiB. The sources' intervals differ, so half must do.
	hits := summaryOf(t, e, p, "engine", telemetry.CacheHits, telemetry.TierExternal)
	for _, source := range []string{"node", "local"} {
		if read := summaryOf(t, e, p, source, telemetry.DiskReadBytes, probed.Device); read.Mean*read.Weight < hits.Mean*hits.Weight/16*65536/2 {
			t.Errorf("%s saw %+v of the reads behind %+v", source, read, hits)
		}
	}
}
