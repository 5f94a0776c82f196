package report

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report/internal/exact"
)

const (
	// A mean power needs this share of its window sampled on every GPU, in at least so many readings.
	leastCoverage = 0.9
	leastReadings = 5
	// A GPU whose use never passes this during the load is not the server's.
	idleUse   = 0.05
	mostWatts = 1e6
)

// A gpu holds one device's samples.
type gpu struct {
	useKnown, used bool
	// latest is the last reading of power. A window's energy is by the trapezoid rule over the readings.
	latest telemetry.Point
	energy map[int64]*energy // by the start of a round's window
}

type energy struct {
	nanojoules          exact.Sum
	coveredUS, readings int64
}

func (g *gpu) atWork() bool { return g.used || !g.useKnown }

type gpuSet []*gpu

// readGPUs returns the GPUs of the server's hosts. nvidia-smi counts only without an exporter, which would
// list the same devices again. Telemetry that cannot be read shows none.
func readGPUs(dir string, phases []Phase) gpuSet {
	var windows []window
	for i := range phases {
		for _, r := range phases[i].Rounds {
			if r.Throughput.WindowUS > 0 {
				windows = append(windows, window{from: r.FromUS, to: r.FromUS + r.Throughput.WindowUS})
			}
		}
	}
	sort.Slice(windows, func(a, b int) bool { return windows[a].from < windows[b].from })
	var local, exported gpuSet
	devices := map[[2]string]*gpu{}
	err := telemetry.Scan(dir, []telemetry.Signal{telemetry.GPUPower, telemetry.GPUUse}, func(source telemetry.Source, series telemetry.Declaration, p telemetry.Point) {
		if source.Host != telemetry.Server {
			return
		}
		key := [2]string{source.Name, series.Device}
		if devices[key] == nil {
			devices[key] = &gpu{energy: map[int64]*energy{}}
			if source.Kind == "nvidia-smi" {
				local = append(local, devices[key])
			} else {
				exported = append(exported, devices[key])
			}
		}
		first := sort.Search(len(windows), func(i int) bool { return windows[i].to > p.FromUS })
		last := first + sort.Search(len(windows)-first, func(i int) bool { return windows[first+i].from >= p.ToUS })
		devices[key].add(series.Signal, p, windows[first:last])
	})
	switch {
	case err != nil:
		return nil
	case len(exported) > 0:
		return exported
	}
	return local
}

// add takes a sample, with the windows that it overlaps.
func (g *gpu) add(signal telemetry.Signal, p telemetry.Point, windows []window) {
	if signal == telemetry.GPUUse {
		g.useKnown = g.useKnown || len(windows) > 0
		g.used = g.used || len(windows) > 0 && p.Value > idleUse
		return
	}
	if p.Value <= 0 || p.Value > mostWatts { // Drivers and exporters write such values for a reading that they lack.
		return
	}
	milliwatts := int64(math.Round(p.Value * 1000))
	if g.latest.ToUS == p.FromUS && g.latest.Value > 0 {
		milliwatts = (milliwatts + int64(math.Round(g.latest.Value*1000))) / 2
	}
	g.latest = p
	for _, w := range windows {
		if g.energy[w.from] == nil {
			g.energy[w.from] = new(energy)
		}
		e, us := g.energy[w.from], max(0, min(w.to, p.ToUS)-max(w.from, p.FromUS))
		e.nanojoules.Add(milliwatts, us)
		e.coveredUS += us
		e.readings += one(p.ToUS <= w.to)
	}
}

func (g *gpu) over(rounds []Round) (sum energy) {
	for _, r := range rounds {
		if e := g.energy[r.FromUS]; e != nil && r.Throughput.WindowUS > 0 {
			sum.nanojoules.Merge(e.nanojoules)
			sum.coveredUS += e.coveredUS
			sum.readings += e.readings
		}
	}
	return sum
}

// meanWatts returns nil unless each GPU has a sample in the rounds.
func (f fleet) meanWatts(rounds []Round) *big.Rat {
	sum := new(big.Rat)
	for _, g := range f.sampled {
		e := g.over(rounds)
		if e.coveredUS == 0 {
			return nil
		}
		sum.Add(sum, new(big.Rat).SetFrac(e.nanojoules.Int(), exact.Product(e.coveredUS, 1000)))
	}
	return sum
}

// power is meanWatts for a whole phase, or else says why the samples cannot carry it. Where power was never sampled it says nothing.
func (f fleet) power(rounds []Round) (watts *big.Rat, doubt string) {
	if !slices.ContainsFunc(f.sampled, func(g *gpu) bool { return g.latest.Value > 0 }) {
		return nil, ""
	}
	var windowUS int64
	for _, r := range rounds {
		windowUS += r.Throughput.WindowUS
	}
	for _, g := range f.sampled {
		e := g.over(rounds)
		if covered := shareOf(e.coveredUS, windowUS); covered < leastCoverage {
			return nil, fmt.Sprintf("a GPU's power is known for only %s of the steady window, and %s is needed", words.Percent(covered), words.Percent(leastCoverage))
		} else if e.readings < leastReadings {
			return nil, fmt.Sprintf("the steady window holds %s of power, and %d are needed: measure for longer, or shorten --telemetry-interval",
				words.Plural(e.readings, "reading"), leastReadings)
		}
	}
	return f.meanWatts(rounds), ""
}
