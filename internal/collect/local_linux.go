package collect

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"github.com/prometheus/procfs/blockdevice"
	"golang.org/x/sys/unix"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// A local reads this machine's /proc and /sys. What a kernel does not have is left out.
type local struct {
	host.Machine
	proc    procfs.FS
	block   blockdevice.FS
	serves  bool
	giveWay func()
	stamp   func()
	disks   map[string]bool // whether each block device is a whole one
	engine  processes
	drives  drives
}

var localRules = slices.Concat(hostRules, []meter.Rule{
	{Signal: telemetry.CPUOther, Of: "node_cpu_seconds_total{mode!=idle|iowait|steal}", Slack: 3},
	{Signal: telemetry.CPUClient, Of: "client_cpu_seconds"},
	{Signal: telemetry.CPUEngine, Of: "engine_cpu_seconds"},
	{Signal: telemetry.CPUEngineWait, Of: "engine_wait_seconds"},
	{Signal: telemetry.EngineReadBytes, Of: "engine_read_bytes"},
	{Signal: telemetry.EngineDisk, Of: "engine_disk", By: "device", Skip: host.VirtualDisk},
})

func (r *Recorder) addLocal(place Place) {
	if s, l := r.newLocal(host.This, os.Getpid(), place); s != nil {
		r.local = s
		if l.serves {
			r.running.Go(func() { l.drives.follow(r.ctx, l.Machine) })
		}
		s.run()
	}
}

func (r *Recorder) newLocal(machine host.Machine, self int, place Place) (*source, *local) {
	proc, err := procfs.NewFS(machine.Proc)
	if err != nil {
		return nil, nil
	}
	l := &local{Machine: machine, proc: proc, serves: place.Host == telemetry.Server, disks: map[string]bool{}}
	l.block, _ = blockdevice.NewFS(machine.Proc, machine.Proc) // its /sys is never read
	l.engine = processes{local: l, port: place.Port, self: self, beginning: &r.beginning}
	s := r.add(telemetry.Source{Name: "local", Kind: "local", Host: place.Host, Basis: place.Basis}, localRules, l.read)
	l.giveWay, l.stamp = s.giveWay, s.stamp
	s.derive = l.derive
	s.leastGap = leastInterval / 2 // processor time comes in ticks of 10 ms
	return s, l
}

func (l *local) read(_ context.Context, m *meter.Meter) error {
	// Looking for the engine can take long, so it comes before the reading's time is taken.
	l.engine.read(m)
	if err := l.processors(m); err != nil {
		return err
	}
	l.stamp()
	steps := []func(*meter.Meter){l.pressure, l.tcp, l.interfaces, l.diskStats, l.arrays, l.rdma, l.drives.read}
	if !l.serves {
		steps = steps[:3] // the client's disks are no evidence about another machine
	}
	for _, step := range steps {
		l.giveWay()
		step(m)
	}
	return nil
}

// derive turns all the processor time into that of others, by subtracting the engine's and Assay's.
// Where the engine runs here and its process is not known, that cannot be done, and it is left out.
func (l *local) derive(values []meter.Value) []meter.Value {
	client, ok := find(values, telemetry.CPUClient, "")
	engine, known := find(values, telemetry.CPUEngine, "")
	for i, v := range values {
		if v.Signal != telemetry.CPUOther {
			continue
		} else if !ok || l.serves && !known && !l.engine.inSelf() {
			return slices.Delete(values, i, i+1)
		}
		values[i].Amount = max(0, v.Amount-client.Amount-engine.Amount)
	}
	return values
}

func (l *local) processors(m *meter.Meter) error {
	stat, err := l.proc.Stat()
	if err != nil {
		return err
	}
	const name = "node_cpu_seconds_total"
	c := stat.CPUTotal
	m.Put(name, c.User+c.Nice+c.System+c.IRQ+c.SoftIRQ, "mode", "busy")
	m.Put(name, c.Iowait, "mode", "iowait")
	m.Put(name, c.Steal, "mode", "steal")
	for n, c := range stat.CPU {
		m.Put(name, c.Idle, "mode", "idle", "cpu", strconv.FormatInt(n, 10))
	}
	return nil
}

func (l *local) pressure(m *meter.Meter) {
	for _, resource := range []string{"cpu", "io", "memory"} {
		if psi, err := l.proc.PSIStatsForResource(resource); err == nil && psi.Some != nil {
			m.Put("node_pressure_"+resource+"_waiting_seconds_total", float64(psi.Some.Total)/1e6)
		}
	}
	if memory, err := l.proc.Meminfo(); err == nil && memory.MemAvailableBytes != nil {
		m.Put("node_memory_MemAvailable_bytes", float64(*memory.MemAvailableBytes))
	}
}

func (l *local) tcp(m *meter.Meter) {
	put := func(name string, value *float64) {
		if value != nil {
			m.Put(name, *value)
		}
	}
	self, err := l.proc.Proc(l.engine.self)
	if err != nil {
		return
	}
	if snmp, err := self.Snmp(); err == nil {
		put("node_netstat_Tcp_RetransSegs", snmp.RetransSegs)
		put("node_netstat_Tcp_OutSegs", snmp.OutSegs)
		put("node_netstat_Tcp_InErrs", snmp.InErrs)
	}
	l.giveWay()
	if netstat, err := self.Netstat(); err == nil {
		put("node_netstat_TcpExt_TCPTimeouts", netstat.TCPTimeouts)
		put("node_netstat_TcpExt_ListenOverflows", netstat.ListenOverflows)
	}
}

func (l *local) interfaces(m *meter.Meter) {
	all, _ := l.proc.NetDev()
	for name, n := range all {
		m.Put("node_network_receive_errs_total", float64(n.RxErrors+n.RxDropped+n.TxErrors+n.TxDropped), "device", name)
	}
}

func (l *local) diskStats(m *meter.Meter) {
	const sector = 512
	all, _ := l.block.ProcDiskstats()
	for _, d := range all {
		whole, seen := l.disks[d.DeviceName]
		if !seen {
			whole = l.IsDisk(d.DeviceName)
			l.disks[d.DeviceName] = whole
		}
		if !whole {
			continue
		}
		put := func(name string, value float64) { m.Put(name, value, "device", d.DeviceName) }
		put("node_disk_reads_completed_total", float64(d.ReadIOs))
		put("node_disk_writes_completed_total", float64(d.WriteIOs))
		put("node_disk_read_bytes_total", float64(d.ReadSectors)*sector)
		put("node_disk_written_bytes_total", float64(d.WriteSectors)*sector)
		put("node_disk_read_time_seconds_total", float64(d.ReadTicks)/1e3)
		put("node_disk_write_time_seconds_total", float64(d.WriteTicks)/1e3)
		put("node_disk_io_time_seconds_total", float64(d.IOsTotalTicks)/1e3)
		put("node_disk_io_time_weighted_seconds_total", float64(d.WeightedIOTicks)/1e3)
	}
}

func bit(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func (l *local) arrays(m *meter.Meter) {
	for name, whole := range l.disks {
		if !whole || !strings.HasPrefix(name, "md") {
			continue
		}
		dir := filepath.Join(l.Sys, "block", name, "md")
		if action := host.Text(dir, "sync_action"); action != "" {
			m.Put("node_md_state", bit(action == "recover" || action == "resync" || action == "reshape"), "device", name, "state", "recovering")
			m.Put("node_md_state", bit(action == "check" || action == "repair"), "device", name, "state", "check")
		}
		if missing, ok := host.Number(dir, "degraded"); ok {
			m.Put("node_md_degraded", missing, "device", name)
		}
	}
}

var rdmaCounters = map[string]string{
	"counters/symbol_error":             "node_infiniband_symbol_error_total",
	"counters/link_downed":              "node_infiniband_link_downed_total",
	"counters/link_error_recovery":      "node_infiniband_link_error_recovery_total",
	"counters/port_rcv_errors":          "node_infiniband_port_errors_received_total",
	"counters/port_xmit_discards":       "node_infiniband_port_discards_transmitted_total",
	"hw_counters/out_of_buffer":         "node_infiniband_out_of_buffer_drops_total",
	"hw_counters/packet_seq_err":        "node_infiniband_packet_sequence_errors_total",
	"hw_counters/local_ack_timeout_err": "node_infiniband_local_ack_timeout_errors_total",
	"hw_counters/roce_adp_retrans":      "node_infiniband_roce_adp_retransmits_total",
}

func (l *local) rdma(m *meter.Meter) {
	for _, device := range host.Names(l.Sys, "class/infiniband") {
		ports := filepath.Join(l.Sys, "class/infiniband", device, "ports")
		for _, port := range host.Names(ports) {
			for file, metric := range rdmaCounters {
				l.giveWay()
				if n, ok := host.Number(ports, port, file); ok {
					m.Put(metric, n, "device", device, "port", port)
				}
			}
		}
	}
}

// kernelRTT is the handshake's time by the kernel's clock, which a busy client cannot lengthen.
func kernelRTT(conn net.Conn) (rtt time.Duration) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return 0
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				rtt = time.Duration(info.Rtt) * time.Microsecond
			}
		})
	}
	return rtt
}
