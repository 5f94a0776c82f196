package diagnose

import (
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// readingBytes is the least rate at which an engine counts as reading from a disk.
const readingBytes = 100e3

// storage is what a symptom's storage causes share: whether storage was slow, and on the engine's path.
type storage struct {
	finding
	// disk is the read latency of the device that slowed most, if one did.
	disk reading
	// tiered says that hits came from beyond the engine's own memory.
	tiered bool
}

func (s *symptom) storage() *storage {
	if s.stored == nil {
		s.stored = &storage{disk: s.slowDisk(), tiered: s.phase.tiered()}
		s.stored.finding = s.stored.judge(s)
	}
	return s.stored
}

func (p *phase) tiered() bool {
	return p.summary(telemetry.TierReadTime).Samples > 0 || p.lowerShare() >= 0.05
}

// slowDisk leaves out the server's other disks, where it is known which ones the engine has open.
func (s *symptom) slowDisk() reading {
	open := s.readings(telemetry.EngineDisk)
	disks := slices.DeleteFunc(s.readings(telemetry.DiskReadLatency), func(d reading) bool {
		return len(open) > 0 && d.host == telemetry.Server && !slices.ContainsFunc(open, func(o reading) bool { return o.device == d.device && o.slow > 0 })
	})
	return highest(append(disks, s.readings(telemetry.ReadLatency)...), func(r reading) float64 {
		if r.above(2, 0.1) {
			return 1e6 + r.rise()
		}
		return r.rise()
	})
}

func (st *storage) judge(s *symptom) finding {
	slower := st.disk.above(2, 0.1)
	latency := s.says("Mean read latency"+st.disk.on(), st.disk.contrast, asTime)
	if tier := s.read(telemetry.TierReadTime); tier.known() {
		reads := s.says("Mean time to read a request's KV blocks, sample by sample", tier.contrast, asTime)
		share := math.Max(tier.rise()/s.excess(), orZero(s.tierTail()))
		if !(share >= 0.4) {
			return ruledOut("%s", reads)
		}
		if work := s.contrast(func(r *request) float64 { return r.cached }); !slower && work.slow >= 1.5*work.calm {
			return ruledOut("The slow requests had more to read. %s", s.says("Cached tokens", work, tokens))
		}
		f := named(Measured, share, reads)
		if sum := s.phase.summary(telemetry.TierReadTime); sum.P50 != nil && sum.P99 != nil {
			f.add("Over the phase, those reads took about %s at p50 and %s at p99.", asTime(*sum.P50), asTime(*sum.P99))
		}
		if st.disk.known() {
			f.add("%s", latency)
		}
		return f
	}
	fetched := s.phase.summary(telemetry.EngineReadBytes).Mean
	// A store that is reached over the network is not read through the server's block devices.
	remote := st.tiered && (st.disk.host == telemetry.Storage || !st.disk.known())
	switch hits := s.slow.mean(func(r *request) float64 { return r.cached / r.input }); {
	case st.tiered && !remote && (fetched < readingBytes || !known(fetched) && !slower):
		return unmeasured("The cache has a lower tier in use, which was not seen to be on the server's disks. This needs the tier's read times, or the node_exporter of its host.")
	case fetched < readingBytes && !remote:
		return ruledOut("The engine read %s from the server's disks, so what they did does not touch it.", byteRate(fetched))
	case !st.disk.known():
		return unmeasured("%s", needsDisk)
	case !slower:
		return ruledOut("%s", latency)
	case fetched >= readingBytes:
		return named(Correlation, 0.9, latency, fmt.Sprintf("The engine read %s from block devices.", byteRate(fetched)))
	case hits < 0.1:
		return ruledOut("A disk was slower, but the slow requests had %s of their prompts cached, so they had no KV blocks to read.", asShare(hits))
	case st.tiered:
		return named(Correlation, 0.8, latency, "The engine's cache has a lower tier in use. Whether it is on that device is not known.")
	case !s.acrossRuns() && s.episodes() >= 3 && st.disk.order >= 0.85:
		return named(Correlation, 0.6, latency, fmt.Sprintf("The two went together in %d separate spells. Whether the engine reads that device is not known.", s.episodes()))
	}
	return unmeasured("%s But nothing shows that the engine reads from it.", latency)
}

// tierTail is the share of the lost time that lies in the tail of the tier's reads. It sees bursts
// that are shorter than a sample, in whose mean they are lost among the quick reads.
func (s *symptom) tierTail() float64 {
	sum := s.phase.summary(telemetry.TierReadTime)
	if s.Reach != Tail || s.acrossRuns() || !(orUnknown(sum.P99) >= s.excess()/2) {
		return unknown
	}
	return (sum.Mean - orUnknown(sum.P50)) * sum.Weight / (s.excess() * float64(s.Slow) / float64(s.Requests) * float64(s.phase.seen))
}

// episodes counts the spells of slow requests that lie at least two samples apart.
func (s *symptom) episodes() (n int) {
	var end int64
	for i, r := range s.slow {
		if i == 0 || r.sent-end >= 2*s.phase.run.Telemetry.IntervalUS {
			n++
		}
		end = max(end, r.first)
	}
	return n
}

func storageLatency(s *symptom) finding { return s.storage().finding }

// explainedBy names a cause of slow storage, which counts for as much as that slowness does.
func (st *storage) explainedBy(evidence ...string) finding {
	f := named(Correlation, st.share, append(evidence, st.evidence...)...)
	f.weight = st.weight
	if st.state != isNamed {
		f.share, f.weight = 0.5, weights[Correlation]
	}
	return f
}
