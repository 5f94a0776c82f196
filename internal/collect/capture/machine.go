package capture

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/host"
)

// files records small files under their own names. Of a choice such as "none [kyber]" it keeps the one made.
func (s settings) files(prefix, dir string, names ...string) {
	for _, name := range names {
		value := host.Text(dir, name)
		if chosen := choice.FindStringSubmatch(value); chosen != nil {
			value = chosen[1]
		}
		s.set(prefix+"."+filepath.Base(name), value)
	}
}

var (
	choice     = regexp.MustCompile(`\[([\w+-]+)\]`)
	prettyName = regexp.MustCompile(`(?m)^PRETTY_NAME="?([^"\n]*)`)
	modelName  = regexp.MustCompile(`(?m)^model name\s*: (.*)`)
	memTotal   = regexp.MustCompile(`(?m)^MemTotal:\s*(\d+) kB`)
)

func first(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func (s settings) system(m host.Machine) {
	s.set("os.name", first(prettyName, host.Text(filepath.Dir(m.Proc), "etc/os-release")))
	s.set("kernel.release", host.Text(m.Proc, "sys/kernel/osrelease"))
	s.set("cpu.model", first(modelName, host.Text(m.Proc, "cpuinfo")))
	s.set("cpu.online", host.Text(m.Sys, "devices/system/cpu/online"))
	// The exact total moves a little from boot to boot.
	if kB, err := strconv.ParseFloat(first(memTotal, host.Text(m.Proc, "meminfo")), 64); err == nil {
		s.set("memory.gib", strconv.Itoa(int(math.Round(kB/(1<<20)))))
	}
}

// bootOption matches the kernel's options that bear on speed. The others may name hosts or hold keys.
var bootOption = regexp.MustCompile(`^(\w*iommu|mitigations|isolcpus|nohz_full|\w*hugepage\w*|pcie_aspm|numa\w*|idle|intel_pstate|amd_pstate|nosmt|\w+\.max_cstate|nvme\w*\.\w+)(=|$)`)

func (s settings) tuning(m host.Machine) {
	options := slices.DeleteFunc(strings.Fields(host.Text(m.Proc, "cmdline")), func(o string) bool { return !bootOption.MatchString(o) })
	s.set("kernel.options", strings.Join(options, " "))
	s.files("cpu", filepath.Join(m.Sys, "devices/system/cpu"), "cpu0/cpufreq/scaling_governor")
	s.files("kernel.transparent_hugepage", filepath.Join(m.Sys, "kernel/mm/transparent_hugepage"), "enabled")
	s.files("kernel", filepath.Join(m.Proc, "sys"), "kernel/numa_balancing", "vm/swappiness", "vm/dirty_ratio", "net/ipv4/tcp_congestion_control")
	for _, module := range []string{"nvidia", "nvidia_fs", "amdgpu", "nvme", "nvme_core", "mlx5_core"} {
		s.set("driver."+module, host.Text(m.Sys, "module", module, "version"))
	}
}

func (s settings) network(m host.Machine) {
	for _, name := range host.Names(m.Sys, "class/net") {
		if dir := filepath.Join(m.Sys, "class/net", name); !host.VirtualInterface.MatchString(name) && host.Text(dir, "mtu") != "" {
			s.files("nic."+name, dir, "mtu")
			if speed, ok := host.Number(dir, "speed"); ok && speed > 0 {
				s.files("nic."+name, dir, "speed")
			}
			s.set("nic."+name+".driver", host.LinkName(dir, "device/driver"))
			if m == host.This {
				s.set("nic."+name+".firmware", host.InterfaceFirmware(name))
			}
		}
	}
	for _, name := range host.Names(m.Sys, "class/infiniband") {
		dir := filepath.Join(m.Sys, "class/infiniband", name)
		s.set("rdma."+name+".firmware", host.Text(dir, "fw_ver"))
		for _, port := range host.Names(dir, "ports") {
			s.files("rdma."+name+"."+port, filepath.Join(dir, "ports", port), "link_layer", "rate")
		}
	}
}

func (s settings) storage(m host.Machine) {
	for _, name := range host.Names(m.Sys, "block") {
		if host.VirtualDisk.MatchString(name) || !m.IsDisk(name) {
			continue
		}
		dir, prefix := filepath.Join(m.Sys, "block", name), "disk."+name
		s.files(prefix, dir, "device/model", "device/queue_depth", "md/level", "md/chunk_size", "md/raid_disks")
		s.files(prefix, filepath.Join(dir, "queue"), "scheduler", "nr_requests", "logical_block_size", "physical_block_size",
			"max_sectors_kb", "read_ahead_kb", "rotational", "write_cache")
		s.set(prefix+".firmware", cmp.Or(host.Text(dir, "device/firmware_rev"), host.Text(dir, "device/rev")))
		s.set(prefix+".transport", m.Transport(name))
		s.set(prefix+".members", strings.Join(host.Names(dir, "slaves"), " "))
	}
	for _, name := range host.Names(m.Sys, "class/nvme") {
		s.files("nvme."+name, filepath.Join(m.Sys, "class/nvme", name), "transport", "queue_count", "sqsize")
	}
}

var (
	// These come and go with containers, sessions and packages.
	transientMount = regexp.MustCompile(`^/(proc|sys|dev|run|snap|boot|etc|usr|var/lib/(docker|containerd|containers|kubelet|rancher|snapd))(/|$)`)
	sharedFS       = regexp.MustCompile(`^(nfs4?|cifs|smb3|ceph|lustre|gpfs|beegfs|wekafs|zfs|9p|virtiofs|fuse\..*fs|fuse\.(rclone|mountpoint-s3|daos))$`)
	// These options name addresses and ports, which are drawn anew or differ from one client to the next.
	transientOption = regexp.MustCompile(`^(\w*addr|\w*port|user(name)?|domain|unc|[rw]fd(no)?|fsid)=`)
)

func (s settings) mounts(m host.Machine) {
	for _, mount := range m.Mounts() {
		// In a container the root is an overlay, whose options name folders of that one container.
		prefix := "mount." + mount.Point
		switch {
		case transientMount.MatchString(mount.Point) || mount.Type == "squashfs":
		case strings.HasPrefix(mount.Source, "/dev/") || sharedFS.MatchString(mount.Type):
			s.set(prefix+".type", mount.Type)
			s.set(prefix+".options", strings.Join(slices.DeleteFunc(mount.Options, transientOption.MatchString), ","))
			s.set(prefix+".disks", strings.Join(m.Disks(mount.Device), " "))
		case mount.Point == "/":
			s.set(prefix+".type", mount.Type)
		}
	}
}
