package collect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/endpoint"
)

func nodePage(n int) string {
	return fmt.Sprintf(`node_cpu_seconds_total{cpu="0",mode="idle"} %[1]d
node_cpu_seconds_total{cpu="1",mode="idle"} 7
node_cpu_seconds_total{cpu="1",mode="user"} %[2]g
node_cpu_seconds_total{cpu="1",mode="iowait"} %[2]g
node_disk_reads_completed_total{device="nvme0n1"} %[3]d
node_disk_reads_completed_total{device="loop0"} %[3]d
node_disk_read_time_seconds_total{device="nvme0n1"} %[2]g
node_md_state{device="md0",state="active"} 0
node_md_state{device="md0",state="recovering"} 1
node_md_state{device="md0",state="resync"} 0
node_md_state{device="md0",state="check"} 0
node_infiniband_packet_sequence_errors_total{device="mlx5_0",port="1"} %[1]d
node_infiniband_local_ack_timeout_errors_total{device="mlx5_0",port="1"} %[1]d
node_hwmon_temp_celsius{chip="nvme_nvme0",sensor="temp1"} 71
node_hwmon_temp_celsius{chip="platform_coretemp_0",sensor="temp1"} 90
smartctl_device_percentage_used{device="nvme0"} 12
smartctl_device_critical_warning{device="nvme0"} 2
probe_icmp_duration_seconds{phase="rtt"} 0
`, n, float64(n)/2, 100*n)
}

func TestNodeExporter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{})
		r.follow(func(_ context.Context, second int) (string, error) { return nodePage(second), nil })
		r.load(3500 * time.Millisecond)
		timeline := r.finish()
		expect(t, timeline, map[string]float64{
			"cpu_count": 2, "cpu_busy": 0.25, "cpu_iowait": 0.25, "disk_reads nvme0n1": 100, "disk_read_latency nvme0n1": 5, "disk_reads loop0": math.NaN(),
			"raid_rebuild md0": 1, "raid_scrub md0": 0, "rdma_retransmits mlx5_0": 2, "drive_wear nvme0": 0.12, "drive_warning nvme0": 1,
			"drive_temperature nvme_nvme0": 71, "drive_temperature platform_coretemp_0": math.NaN(), "fabric_rtt": math.NaN(),
		})
		if kind := timeline.Sources[0].Kind; kind != "node_exporter" || r.codes != "" {
			t.Errorf("the kind is %s, and the findings are %s", kind, r.codes)
		}
	})
}

func TestFlawsAreShownAndNeverCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{})
		r.follow(func(_ context.Context, second int) (string, error) {
			if second == 3 || second == 4 {
				return "", errors.New("refused")
			}
			return nodePage(second % 8), nil
		})
		r.load(10500 * time.Millisecond)
		timeline := r.finish()
		expect(t, timeline, map[string]float64{"disk_reads nvme0n1": 100})
		if got := fmt.Sprint(timeline.Flaws); got != "[{x gap 2000000 5000000 refused} {x reset 7000000 8000000 }]" || r.codes != "telemetry-gap telemetry-reset " {
			t.Errorf("flaws %s, findings %s", got, r.codes)
		}
		for _, at := range []int64{2.5e6, 4.5e6, 7.5e6} {
			if sum, ok := timeline.Find(telemetry.DiskReads)[0].Over(at, at); ok {
				t.Errorf("at %d there is %+v", at, sum)
			}
		}
	})
}

func TestRepeatsOfDCGMAreLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{})
		r.follow(func(_ context.Context, second int) (string, error) {
			return fmt.Sprintf("DCGM_FI_DEV_GPU_UTIL{gpu=\"0\"} %d\nDCGM_FI_DEV_CLOCKS_EVENT_REASONS{gpu=\"0\"} 33", 90*(second/30)), nil
		})
		r.load(40 * time.Second)
		timeline := r.finish()
		expect(t, timeline, map[string]float64{"gpu_use 0": 0.9, "gpu_throttle_thermal 0": 1, "gpu_throttle_power 0": 0})
		if points := timeline.Find(telemetry.GPUUse)[0].Points; len(points) != 1 || points[0].FromUS != 29e6 || r.codes != "telemetry-stale " {
			t.Errorf("points %v, findings %s", points, r.codes)
		}
	})
}

func TestAHungExporterDelaysNothing(t *testing.T) {
	for _, length := range []time.Duration{time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, Options{})
			r.follow(func(ctx context.Context, _ int) (string, error) {
				<-ctx.Done()
				return "", ctx.Err()
			})
			r.load(length)
			r.finish()
			if time.Since(r.origin) != length || r.codes != "telemetry-dead " {
				t.Errorf("took %v, with findings %s", time.Since(r.origin), r.codes)
			}
		})
	}
}

func TestAnyOtherExporter(t *testing.T) {
	for picked, depth := range map[string]float64{"": 3, "store_compact*": math.NaN()} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, Options{Metrics: strings.Fields(picked)})
			r.follow(func(_ context.Context, second int) (string, error) {
				return fmt.Sprintf("go_threads 9\nstore_depth 3\nstore_compactions_total %d", 2*second), nil
			})
			r.load(3500 * time.Millisecond)
			expect(t, r.finish(), map[string]float64{"other_gauge store_depth": depth, "other_rate store_compactions_total": 2, "other_gauge go_threads": math.NaN()})
		})
	}
}

func TestWhoseHost(t *testing.T) {
	for _, c := range []struct{ server, local, scrape, want string }{
		{"http://gpu7:8000", "", "gpu7:9100", "client server"},
		{"http://gpu7:8000", "", "localhost:9100", "client client"},
		{"http://gpu7:8000", "", "nas:9100", "client unknown"},
		{"http://gpu7:8000", "", "storage-a=http://nas:9100/m?a=b", "client storage"},
		{"http://gpu7:8000", "server", "localhost:9100", "server server"},
		{"http://127.0.0.1:1", "", "[::1]:9100", "server server"},
		{"http://127.0.0.1:1", "client", "127.0.0.1:9100", "client client"},
	} {
		e, err := endpoint.New(endpoint.Settings{URL: c.server, Proxy: "none"})
		exporters, parseErr := parseExporters([]string{c.scrape})
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		place := Options{LocalHost: c.local}.Locate(t.Context(), e)
		if host, _ := exporters[0].host(e, place); fmt.Sprint(place.Host, " ", host) != c.want {
			t.Errorf("%+v: got %s %s", c, place.Host, host)
		}
	}
}

func TestCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	sent := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		sent <- user + password + r.Header.Get("X-Team")
		if strings.Contains(fmt.Sprint(r.Header), "engine-key") {
			t.Error("the API key reached an exporter")
		}
		fmt.Fprintf(w, "echo{query=%q} 1\n", r.URL.RawQuery)
	}))
	defer server.Close()
	t.Setenv("KEY", "engine-key")
	e, _ := endpoint.New(endpoint.Settings{URL: server.URL, KeyEnv: "KEY", Headers: []string{"X-Team: search"}})
	exporters, _ := parseExporters([]string{strings.Replace(server.URL, "//", "//me:pass-word@", 1) + "/?token=query-secret"})
	r := newRig(t, Options{Interval: time.Millisecond})
	r.addExporter(exporters[0], e, Place{})
	for range 4 {
		if got := <-sent; got != "mepass-word" {
			t.Errorf("the exporter got %q", got)
		}
	}
	timeline := r.finish()
	if text, _ := os.ReadFile(filepath.Join(r.dir, telemetry.File)); len(timeline.Series) != 1 || strings.Contains(string(text), "pass-word") || strings.Contains(string(text), "query-secret") {
		t.Errorf("the file holds:\n%s", text)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]Options{
		"not of the form [NAME=]URL": {Scrape: []string{"http://me:se/cret@host"}},
		"the name engine is taken":   {Scrape: []string{"engine=host"}},
		"one or the other":           {Off: true, Scrape: []string{"host"}},
		"at least 100ms":             {Interval: time.Millisecond},
		"server or client":           {LocalHost: "mine"},
		"HOST:PORT":                  {Peers: []string{"host"}},
		"--read-probe":               {ReadProbe: os.DevNull},
		"--events":                   {Events: filepath.Join(t.TempDir(), "no", "such")},
	} {
		if err := o.Check(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "cret") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestNvidiaSMI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Options{})
		r.add(telemetry.Source{Name: "nvidia-smi"}, gpuRules, readNvidia(func(_ context.Context, fields []string) ([][]string, error) {
			if fields[8] != "clocks_event_reasons.active" {
				return nil, errors.New("not a valid field to query")
			}
			return [][]string{
				{"0", "97", "61", "70000", "1410", "1593", "399.50", "84", "0x0000000000000004"},
				{"1", "0", "0", "1", "210", "405", "[N/A]", "30", "0x0000000000000001"},
			}, nil
		})).run()
		r.load(2500 * time.Millisecond)
		expect(t, r.finish(), map[string]float64{
			"gpu_use 0": 0.97, "gpu_memory_busy 0": 0.61, "gpu_memory_used 0": 70000 << 20, "gpu_clock 0": 1410, "gpu_memory_clock 0": 1593, "gpu_power 0": 399.5,
			"gpu_temperature 0": 84, "gpu_throttle_power 0": 1, "gpu_throttle_power 1": 0, "gpu_throttle_thermal 1": 0, "gpu_power 1": math.NaN(),
		})
	})
}
