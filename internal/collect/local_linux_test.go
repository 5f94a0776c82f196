package collect

import (
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/evidence/telemetry"
)

func processFiles(pid, parent, ticks int, name string) map[string]string {
	dir := fmt.Sprint("proc/", pid)
	return map[string]string{
		dir + "/comm": name,
		dir + "/stat": fmt.Sprintf("%d (%s) S %d 0 0 0 0 0 0 0 0 0 %d%s", pid, name, parent, ticks, strings.Repeat(" 0", 38)),
		dir + "/io":   fmt.Sprintf("rchar: 0\nwchar: 0\nsyscr: 0\nsyscw: 0\nread_bytes: %d\nwrite_bytes: 0\ncancelled_write_bytes: 0\n", 1000*ticks),
		fmt.Sprint(dir, "/task/", pid, "/schedstat"): fmt.Sprintf("0 %d 0\n", ticks*1e6),
	}
}

// machineAt is a host of four busy processors after n seconds. Assay is process 10, the engine 20 with its worker 21.
func machineAt(n int, listener string) map[string]string {
	cpu := func(name string, ticks int) string { return fmt.Sprintf("%s %d 0 0 0 0 0 0 0 0 0\n", name, ticks) }
	files := map[string]string{
		"proc/stat":        cpu("cpu ", 400*n) + cpu("cpu0", 100*n) + cpu("cpu1", 100*n) + cpu("cpu2", 100*n) + cpu("cpu3", 100*n),
		"proc/pressure/io": fmt.Sprintf("some avg10=0.00 avg60=0.00 avg300=0.00 total=%d\n", 250000*n),
		"proc/diskstats": fmt.Sprintf("259 0 nvme0n1 %d 0 %d %d 0 0 0 0 0 %d %d\n259 1 nvme0n1p1 %[1]d 0 0 0 0 0 0 0 0 0 0\n9 0 md0 0 0 0 0 0 0 0 0 0 0 0\n",
			200*n, 200*128*n, 600*n, 500*n, 3000*n),
		"proc/10/net/snmp": fmt.Sprintf("Tcp: OutSegs RetransSegs\nTcp: %d %d\n", 1000*n, 20*n),
		"proc/net/tcp":     "sl local rem st\n0: 0100007F:1F40 00000000:0000 0A 0:0 0:0 0 0 0 777\n",
		"proc/20/fd/3":     "->socket:[777]",
		"proc/21/maps": "7f0000000000-7f0010000000 r--s 00000000 09:00 5   /models/m.gguf\n" +
			"7f1000000000-7f1010000000 r--p 00000000 08:00 6   /usr/lib/libtorch.so\n",
		"sys/dev/block/9:0": "->../../block/md0", "sys/dev/block/8:0": "->../../block/sda", "sys/block/sda/size": "1",
		"sys/block/md0/slaves/nvme0n1p1": "->../../nvme0n1/nvme0n1p1", "sys/block/nvme0n1/nvme0n1p1/partition": "1",
		"sys/block/md0/md/sync_action": "check\n", "sys/block/md0/md/degraded": "1\n",
		"sys/class/infiniband/mlx5_0/ports/1/hw_counters/packet_seq_err": fmt.Sprint(3 * n),
		"sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error":      fmt.Sprint(n),
		"sys/class/hwmon/hwmon1/name":                                    "nvme\n", "sys/class/hwmon/hwmon1/temp1_input": "70850\n", "sys/class/hwmon/hwmon1/device": "->../../nvme/nvme0",
	}
	for _, process := range []map[string]string{processFiles(10, 1, 25*n, "assay"), processFiles(20, 1, 50*n, listener), processFiles(21, 20, 100*n, "worker")} {
		maps.Copy(files, process)
	}
	return files
}

func TestLocalMachine(t *testing.T) {
	none := math.NaN()
	for _, c := range []struct {
		name, listener string
		place          Place
		want           map[string]float64
	}{
		{"the server", "vllm", Place{Host: telemetry.Server, Port: 8000}, map[string]float64{
			"cpu_count": 4, "cpu_busy": 1, "cpu_client": 0.25, "cpu_engine": 1.5, "cpu_other": 2.25, "cpu_engine_wait": 0.15, "pressure_io": 0.25, "pressure_cpu": none,
			"disk_reads nvme0n1": 200, "disk_read_size nvme0n1": 65536, "disk_read_latency nvme0n1": 3, "disk_busy nvme0n1": 0.5, "disk_queue nvme0n1": 3,
			"disk_reads nvme0n1p1": none, "disk_read_latency md0": none, "engine_read_bytes": 150000, "engine_disk md0": 1, "engine_disk nvme0n1": 1, "engine_disk sda": none,
			"raid_scrub md0": 1, "raid_rebuild md0": 0, "raid_degraded md0": 1, "rdma_retransmits mlx5_0": 3, "rdma_errors mlx5_0": 1,
			"tcp_retransmit_share": 0.02, "drive_temperature nvme0": 70.85,
		}},
		{"an engine in a container is no hog", "docker-proxy", Place{Host: telemetry.Server, Port: 8000}, map[string]float64{"cpu_busy": 1, "cpu_engine": none, "cpu_other": none}},
		{"the client", "ssh", Place{Host: telemetry.Client}, map[string]float64{"cpu_other": 3.75, "cpu_engine": none, "disk_reads nvme0n1": none}},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				root, r := t.TempDir(), newRig(t, Options{})
				plant(t, root, machineAt(1, c.listener))
				source, l := r.newLocal(host.Machine{Proc: root + "/proc", Sys: root + "/sys"}, 10, c.place)
				l.drives.heat.Store(new(driveHeat(l.Machine)))
				r.local = source
				w := r.Begin(t.Context(), "p", 0, false)
				time.Sleep(2 * time.Second)
				plant(t, root, machineAt(3, c.listener))
				w.End(t.Context())
				expect(t, r.finish(), c.want)
			})
		})
	}
}

func TestProcessorUseIsPossible(t *testing.T) {
	for name, c := range map[string]struct {
		pause   time.Duration
		machine int
		want    float64
	}{"after a slow first reading": {100 * time.Millisecond, 3, 3.75}, "a counter that leaps": {0, 30, math.NaN()}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				root, r := t.TempDir(), newRig(t, Options{})
				plant(t, root, machineAt(1, "ssh"))
				time.Sleep(time.Second)
				source, l := r.newLocal(host.Machine{Proc: root + "/proc", Sys: root + "/sys"}, 10, Place{Host: telemetry.Client})
				l.giveWay = func() { time.Sleep(c.pause) }
				began := time.Now()
				source.take(t.Context(), nil)
				l.giveWay = func() {}
				w := r.Begin(t.Context(), "p", 0, false)
				time.Sleep(2*time.Second - time.Since(began))
				plant(t, root, machineAt(c.machine, "ssh"))
				source.take(t.Context(), nil)
				w.End(t.Context())
				expect(t, r.finish(), map[string]float64{"cpu_other": c.want, "cpu_count": 4})
			})
		})
	}
}

func TestSmartLog(t *testing.T) {
	for _, log := range []string{
		`{"critical_warning":4,"temperature":310,"percent_used":50,"media_errors":7}`,
		`{"critical_warning":{"value":4,"ro":0},"percent_used":50,"media_errors":"7"}`,
	} {
		const want = "[{nvme_critical_warning d 4} {nvme_percentage_used_ratio d 0.5} {nvme_media_errors_total d 7}]"
		if got := fmt.Sprint(parseSmartLog("d", []byte(log))); got != want {
			t.Errorf("%s gives %s", log, got)
		}
	}
}

// BenchmarkLocal reads and records this machine, with the benchmark's own process for the engine.
func BenchmarkLocal(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	s, l := newRig(b, Options{}).newLocal(host.This, os.Getppid(), Place{Host: telemetry.Server, Port: listener.Addr().(*net.TCPAddr).Port})
	s.leastGap, l.giveWay = 0, func() {}
	b.ReportAllocs()
	for b.Loop() {
		s.take(b.Context(), nil)
	}
}
