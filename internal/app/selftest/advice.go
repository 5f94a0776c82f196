package selftest

import (
	"fmt"
	"os"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

const (
	// spareFiles are those that a run holds beside its connections.
	spareFiles = 64
	// Linux keeps a closed connection's port for this many seconds.
	timeWaitSeconds = 60
	manyStreams     = 10_000
)

func (r *Result) advise() {
	add := func(format string, args ...any) { r.Advice = append(r.Advice, fmt.Sprintf(format, args...)) }
	met := func(l Limit) bool { return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Limit == l }) }
	// Go raises the soft limit to the hard one, so a plain ulimit -n has nothing to add.
	if streams, rate := r.Machine.fileBounds(); streams < manyStreams || streams == r.Streams || rate == r.Rate {
		add("Each stream takes a file, so the limit of %d allows about %d. Assay already takes all that the hard limit (ulimit -Hn) allows: "+
			"raise that, in /etc/security/limits.conf, with systemd's LimitNOFILE, or with docker run --ulimit nofile=65536.", *r.Machine.OpenFiles, streams)
	} else if met(Resources) {
		add("The client ran out of files, ports or memory. See ulimit -Hn, and the range of ports.")
	}
	if ports := r.Machine.Ports; ports != nil && r.Rate > *ports/timeWaitSeconds {
		add("There are %d ports for connections to one server. Where each request needs a new connection to another host, they last for "+
			"about %d requests a second. Give more addresses with --source-address, widen net.ipv4.ip_local_port_range, or set net.ipv4.tcp_tw_reuse=1.", *ports, *ports/timeWaitSeconds)
	}
	if r.Machine.Cores == 1 && (met(ClientCPU) || met(OwnServer)) {
		add("The client and the test's server shared one core, which set a limit. Stop other work on this machine, or give Assay a second core; against a server elsewhere, it may time more.")
	} else {
		if met(ClientCPU) {
			add("The client's CPU set a limit. Stop other work on this machine, give Assay more than its %d cores, or split the load with --shard.", r.Machine.Cores)
		}
		if met(OwnServer) {
			add("The test's own server fell behind, since it shares this machine. Stop other work here and try again; against a server elsewhere, Assay may time more.")
		}
	}
	if r.Clock != record.KernelClock {
		add("Times are taken in user space here. On Linux the kernel takes them, which is far more exact under load.")
	}
}

func ephemeralPorts() *int {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range") // where there is none, the range is unknown
	var low, high int
	if _, err := fmt.Sscan(string(text), &low, &high); err != nil {
		return nil
	}
	return new(high - low + 1)
}
