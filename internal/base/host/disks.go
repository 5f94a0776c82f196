package host

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// leastData is the size from which a file is taken for weights or a cache.
const leastData = 8 << 20

// IsDisk reports whether a block device is a whole one, and not a partition or a path to another.
func (m Machine) IsDisk(name string) bool {
	_, err := os.Stat(filepath.Join(m.Sys, "block", name))
	return err == nil && Text(m.Sys, "block", name, "hidden") != "1"
}

// DisksOf returns the disk that holds a path, and then those beneath it, such as an array's members.
// It returns none for a filesystem that names no one device, such as NFS, btrfs or an overlay.
func (m Machine) DisksOf(path string) []string {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return m.Disks(deviceOf(info))
}

// Disks is DisksOf for a device's number, written MAJOR:MINOR.
func (m Machine) Disks(device string) []string {
	if device == "" {
		return nil
	}
	return m.beneath(filepath.Join(m.Sys, "dev/block", device), nil)
}

func (m Machine) beneath(link string, disks []string) []string {
	dir, err := filepath.EvalSymlinks(link)
	if err != nil {
		return disks
	}
	if Text(dir, "partition") != "" {
		dir = filepath.Dir(dir)
	}
	if slices.Contains(disks, filepath.Base(dir)) {
		return disks
	}
	disks = append(disks, filepath.Base(dir))
	for _, member := range Names(dir, "slaves") {
		disks = m.beneath(filepath.Join(dir, "slaves", member), disks)
	}
	return disks
}

// The groups of mapping are the two numbers of the device, and the path.
var (
	mapping = regexp.MustCompile(`^\S+ r.-. \w+ (\w+):(\w+) \d+ +(/.*)`)
	library = regexp.MustCompile(`\.so(\.|$| )|/locale/`)
)

// DisksReadBy returns the disks on which some processes have a large file open for reading, or mapped.
func (m Machine) DisksReadBy(pids []int, breathe func()) (disks []string) {
	devices := map[string]bool{}
	for _, pid := range pids {
		dir := filepath.Join(m.Proc, strconv.Itoa(pid))
		for _, fd := range Names(dir, "fd") {
			breathe()
			path := filepath.Join(dir, "fd", fd)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() >= leastData {
				if link, err := os.Lstat(path); err == nil && link.Mode()&0o400 != 0 { // a link's mode is how the file was opened
					devices[deviceOf(info)] = true
				}
			}
		}
		program, _ := os.Readlink(filepath.Join(dir, "exe"))
		for line := range strings.Lines(Text(dir, "maps")) {
			breathe()
			if device, path := mappedData(line); path != program {
				devices[device] = true
			}
		}
	}
	for device := range devices {
		disks = append(disks, m.Disks(device)...)
	}
	slices.Sort(disks)
	return slices.Compact(disks)
}

func mappedData(line string) (device, path string) {
	hex := func(text string) uint64 {
		n, _ := strconv.ParseUint(text, 16, 64)
		return n
	}
	from, rest, _ := strings.Cut(line, "-")
	if to, _, _ := strings.Cut(rest, " "); hex(to)-hex(from) < leastData {
		return "", ""
	}
	fields := mapping.FindStringSubmatch(line)
	if fields == nil || library.MatchString(fields[3]) {
		return "", ""
	}
	return strconv.FormatUint(hex(fields[1]), 10) + ":" + strconv.FormatUint(hex(fields[2]), 10), fields[3]
}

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
