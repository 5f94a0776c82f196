package collect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/directio"
	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/base/network"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

const (
	probePeriod  = 50 * time.Millisecond
	probeScratch = 64 << 20
	probeMetric  = "read_probe_seconds"
)

// probeBounds run from 10 µs to about 10 s, four to each doubling.
var probeBounds, probeLabels = func() (bounds []float64, labels []string) {
	for i := range 81 {
		bounds = append(bounds, rounded(1e-5*math.Exp2(float64(i)/4)))
		labels = append(labels, strconv.FormatFloat(bounds[i], 'g', -1, 64))
	}
	return bounds, append(labels, "+Inf")
}()

func checkReadProbe(path string) (err error) {
	if path == "" {
		return nil
	}
	if info, statErr := os.Stat(path); statErr != nil || !info.Mode().IsRegular() {
		err = directio.CheckFolder(path, probeScratch)
	} else if f, size, openErr := directio.Open(path); openErr != nil {
		err = openErr
	} else {
		err = f.Close()
		if size < directio.Align {
			err = fmt.Errorf("%s is smaller than one read of %d bytes", path, directio.Align)
		}
	}
	if err != nil {
		return fmt.Errorf("--read-probe: %w", err)
	}
	return nil
}

// A readProbe times one small read at a time, past the page cache.
type readProbe struct {
	mu      sync.Mutex
	counts  []float64
	seconds float64
	err     error
}

func (r *Recorder) addReadProbe(ctx context.Context, path string, place Place) {
	p := &readProbe{counts: make([]float64, len(probeLabels))}
	f, size, err := directio.Open(path)
	if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		size = probeScratch
		f, err = directio.Scratch(ctx, path, size)
	}
	p.err = err
	if err == nil {
		r.running.Go(func() { p.run(r.ctx, f, size) })
	}
	rule := meter.Rule{Signal: telemetry.ReadLatency, Of: probeMetric, Device: cmp.Or(append(host.This.DisksOf(path), "probed path")...), Scale: 1000}
	about := telemetry.Source{Name: "read-probe", Kind: "read-probe", Host: place.Host, Basis: place.Basis, Address: r.redact(path)}
	r.add(about, []meter.Rule{rule}, p.read).run()
}

func (p *readProbe) run(ctx context.Context, f *os.File, size int64) {
	defer f.Close()
	buf := directio.Buffer(directio.Align)
	for pause(ctx, probePeriod) {
		offset := rand.Int64N(max(1, size/directio.Align)) * directio.Align
		began := time.Now()
		_, err := f.ReadAt(buf, offset)
		took := time.Since(began).Seconds()
		p.mu.Lock()
		p.err = err
		if err == nil {
			p.counts[sort.SearchFloat64s(probeBounds, took)]++
			p.seconds += took
		}
		p.mu.Unlock()
	}
}

func (p *readProbe) read(_ context.Context, m *meter.Meter) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var total float64
	for i, n := range p.counts {
		total += n
		m.Put(probeMetric+"_bucket", total, "le", probeLabels[i])
	}
	m.Put(probeMetric+"_sum", p.seconds)
	return p.err
}

// addPeer times a TCP handshake, which needs no privilege and takes the path of NVMe/TCP, NFS or iSCSI.
func (r *Recorder) addPeer(n int, address string, place Place) {
	name := fmt.Sprint("rtt-", n)
	about := telemetry.Source{Name: name, Kind: "rtt", Host: place.Host, Basis: place.Basis, Address: address}
	rule := meter.Rule{Signal: telemetry.FabricRTT, Of: "rtt_seconds", Device: name, Scale: 1000}
	r.add(about, []meter.Rule{rule}, func(ctx context.Context, m *meter.Meter) error {
		began := time.Now()
		conn, err := network.Dial(ctx, "tcp", address)
		if err != nil {
			return err
		}
		m.Put("rtt_seconds", cmp.Or(kernelRTT(conn), time.Since(began)).Seconds())
		address = conn.RemoteAddr().String() // so that the name is looked up once
		return conn.Close()
	}).run()
}
