package collect

import (
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/target/meter"
)

const (
	// Looking through sockets and open files is slow, so it is done seldom.
	lookEvery   = 5 * time.Second
	mostThreads = 512
)

// processes follows Assay, and the process that listens on the engine's port with its descendants.
type processes struct {
	*local
	port, self int
	root       int         // the listener, or 0
	parents    map[int]int // of every process that has been seen
	disks      []string
	lookAt     time.Time
	misses     int
	found      bool // at some time
	beginning  *atomic.Bool
}

func (p *processes) inSelf() bool { return p.root == p.self }

func (p *processes) read(m *meter.Meter) {
	p.readEngine(m)
	if stat, err := p.stat(p.self); err == nil {
		m.Put("client_cpu_seconds", stat.CPUTime())
	}
}

func (p *processes) readEngine(m *meter.Meter) {
	if p.port == 0 {
		return
	}
	if _, err := p.stat(p.root); p.root != 0 && err != nil {
		p.root, p.disks, p.lookAt, p.misses = 0, nil, time.Time{}, 0 // it may come back under a new number
	}
	restarted := p.beginning.Swap(false) && p.found && p.root == 0
	look := restarted || !time.Now().Before(p.lookAt)
	if look && !p.locate() || p.root == 0 || p.inSelf() {
		return
	}
	family := p.family()
	if look {
		p.disks = p.DisksReadBy(family, p.giveWay)
	}
	for _, disk := range p.disks {
		m.Put("engine_disk", 1, "device", disk)
	}
	threads := 0
	for _, pid := range family {
		threads += p.readProcess(m, pid, mostThreads-threads)
	}
}

// locate reports whether the engine's process is known. It puts the next look off for longer after each
// miss, since a restarting engine is soon back and a hidden one never shows.
func (p *processes) locate() bool {
	if p.root == 0 {
		if listener, ok := p.FindListener(p.port, p.giveWay); ok && !listener.Forwards() {
			p.root, p.found = listener.PID, true
		}
	}
	p.lookAt = time.Now().Add(lookEvery)
	if p.root == 0 {
		p.misses++
		p.lookAt = time.Now().Add(time.Duration(min(p.misses, 60)) * time.Second)
	}
	return p.root != 0
}

func (p *processes) stat(pid int) (procfs.ProcStat, error) {
	process, err := p.proc.Proc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

// family reads only the processes that are new. Assay is no part of an engine that started it.
func (p *processes) family() []int {
	parents := make(map[int]int, len(p.parents))
	for _, name := range host.Names(p.Proc) {
		if name[0] > '9' {
			continue
		}
		pid, _ := strconv.Atoi(name)
		if parent, seen := p.parents[pid]; seen {
			parents[pid] = parent
		} else if stat, err := p.stat(pid); err == nil {
			parents[pid] = stat.PPID
			p.giveWay()
		}
	}
	p.parents = parents
	family := []int{p.root}
	for i := 0; i < len(family); i++ {
		for pid, parent := range parents {
			if parent == family[i] && pid != p.self && !slices.Contains(family, pid) {
				family = append(family, pid)
			}
		}
	}
	return family
}

// readProcess returns the number of threads that it read.
func (p *processes) readProcess(m *meter.Meter, pid, mostThreads int) int {
	process, err := p.proc.Proc(pid)
	if err != nil {
		return 0
	}
	id := strconv.Itoa(pid)
	if stat, err := process.Stat(); err == nil {
		m.Put("engine_cpu_seconds", stat.CPUTime(), "pid", id)
	}
	if io, err := process.IO(); err == nil {
		m.Put("engine_read_bytes", float64(io.ReadBytes), "pid", id)
	}
	threads, _ := p.proc.AllThreads(pid)
	threads = threads[:min(len(threads), mostThreads)]
	for _, thread := range threads {
		p.giveWay()
		if sched, err := thread.Schedstat(); err == nil {
			m.Put("engine_wait_seconds", float64(sched.WaitingNanoseconds)/1e9, "thread", strconv.Itoa(thread.PID))
		}
	}
	return len(threads)
}
