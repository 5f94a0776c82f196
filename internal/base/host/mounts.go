package host

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Devices that are neither storage nor a wire, many of which come and go with containers.
var (
	VirtualDisk      = regexp.MustCompile(`^(z?ram|loop|fd|sr)\d+$`)
	VirtualInterface = regexp.MustCompile(`^(lo$|veth|cali|docker|br-|ifb|cni|flannel|lxc|tun|tap|virbr|vnet|dummy|kube-|cilium|podman)`)
)

// A Mount is a mounted filesystem.
type Mount struct {
	Point, Type, Source string
	// Device is MAJOR:MINOR.
	Device  string
	Options []string
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// Mounts lists the filesystems in the order of their mounting.
func (m Machine) Mounts() (mounts []Mount) {
	for line := range strings.Lines(Text(m.Proc, "self/mountinfo")) {
		before, after, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
		if mount, fs := strings.Fields(before), strings.SplitN(after, " ", 3); len(mount) >= 6 && len(fs) == 3 {
			options := append(strings.Split(mount[5], ","), strings.Split(fs[2], ",")[1:]...) // the first repeats rw or ro
			mounts = append(mounts, Mount{unescape.Replace(mount[4]), fs[0], fs[1], mount[2], options})
		}
	}
	return mounts
}

// MountOf returns the filesystem that holds a path.
func (m Machine) MountOf(path string) (found Mount) {
	path, _ = filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for _, mount := range m.Mounts() {
		if strings.HasPrefix(path+"/", strings.TrimSuffix(mount.Point, "/")+"/") && len(mount.Point) >= len(found.Point) {
			found = mount
		}
	}
	return found
}

// Transport says how an NVMe disk is reached: pcie, or over a fabric by tcp, rdma or fc. It is empty for other disks.
func (m Machine) Transport(disk string) string {
	device := filepath.Join(m.Sys, "block", disk, "device")
	all := []string{Text(device, "transport")}
	for _, name := range Names(device) { // under multipath the device is a subsystem, which lists its controllers
		if strings.HasPrefix(name, "nvme") {
			all = append(all, Text(device, name, "transport"))
		}
	}
	slices.Sort(all)
	return strings.TrimSpace(strings.Join(slices.Compact(all), " "))
}
