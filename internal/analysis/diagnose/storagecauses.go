package diagnose

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/assay/assay/internal/evidence/telemetry"
)

func storageQueue(s *symptom) finding {
	st := s.storage()
	if st.state != isNamed {
		return st.finding
	}
	queue := s.readOn(telemetry.DiskQueue, st.disk)
	if !queue.known() {
		return unmeasured("The length of the disk's queue needs the server's node_exporter, or a run on the server itself.")
	}
	depth := s.says("Requests outstanding"+queue.on(), queue.contrast, figure)
	// A slower device lengthens its queue too, but does no more work.
	offered := ""
	for _, work := range []struct {
		signal telemetry.Signal
		words  string
		least  float64
		format func(float64) string
	}{
		{telemetry.DiskReadBytes, "Read from it", 5e6, byteRate}, {telemetry.DiskWriteBytes, "Written to it", 5e6, byteRate},
		{telemetry.DiskReads, "Its reads", 500, perSecond}, {telemetry.DiskWrites, "Its writes", 500, perSecond},
	} {
		if r := s.readOn(work.signal, st.disk); offered == "" && r.slow >= 1.25*r.calm && r.rise() >= work.least {
			offered = s.says(work.words, r.contrast, work.format)
		}
	}
	switch {
	case !queue.above(2, 2):
		return ruledOut("%s", depth)
	case offered != "":
		return st.explainedBy(depth, offered)
	// The engine's own reads cannot be more than its requests, unless each issues many at once.
	case queue.slow >= 8*s.slow.mean(inFlightOf) && queue.slow >= 2*queue.calm*st.disk.slow/st.disk.calm:
		return st.explainedBy(depth)
	}
	return ruledOut("%s The device did no more work, so the queue follows from its latency.", depth)
}

var housekeeping = regexp.MustCompile(`(?i)snapshot|compact|backup|scrub|rebuild|resilver|rebalanc|trim`)

func storageBackground(s *symptom) finding {
	st := s.storage()
	if st.state == isRuledOut {
		return st.finding
	}
	watched := false
	for _, job := range []struct {
		signal telemetry.Signal
		words  string
	}{{telemetry.RAIDRebuild, "rebuilding"}, {telemetry.RAIDScrub, "being scrubbed"}} {
		r := s.read(job.signal)
		watched = watched || r.known()
		if r.above(1, 0.4) && (st.state == isNamed || st.tiered) {
			return st.explainedBy(s.says("Time that the array"+r.on()+" was "+job.words, r.contrast, asShare))
		}
	}
	var names []string
	if t := s.phase.run.Telemetry; t != nil {
		for _, e := range t.Events {
			if len(names) < 32 && !slices.Contains(names, e.Name) && (st.state == isNamed || housekeeping.MatchString(e.Name)) {
				names = append(names, e.Name)
			}
		}
	}
	for _, name := range names {
		if during := s.contrast(s.during(name)); during.slow >= 0.6 && during.above(2, 0.4) {
			if st.state != isNamed && !st.tiered {
				return unmeasured("The event %.64q met the slow requests, but nothing shows slow storage, or a cache tier that it could slow.", name)
			}
			return st.explainedBy(s.says(fmt.Sprintf("Share of the requests that met the event %.64q", name), during, asShare))
		}
	}
	if watched || len(names) > 0 {
		return ruledOut("No rebuild, scrub or event of yours lined up with the slow requests.")
	}
	return unmeasured("No array was seen, and no snapshots or compactions were given as events.")
}

// during is 1 for a request that met an event. An instant stands for the sample that follows it.
func (s *symptom) during(name string) measure {
	return func(r *request) float64 {
		from, to := s.window(r)
		if t := r.phase.run.Telemetry; t != nil {
			for _, e := range t.Events {
				if e.FromUS < to && max(e.ToUS, e.FromUS+t.IntervalUS) > from && e.Name == name {
					return 1
				}
			}
		}
		return 0
	}
}

// hotDrive is the temperature from which drives commonly throttle.
const hotDrive = 70

func storageDevice(s *symptom) finding {
	st := s.storage()
	if st.state != isNamed {
		return st.finding
	}
	// A sensor is named for its controller, such as nvme0, and a disk for its namespace, such as nvme0n1.
	of := func(signal telemetry.Signal) reading {
		return highest(s.readings(signal), func(r reading) float64 {
			if st.disk.known() && (r.host != st.disk.host || otherDrive(r.device, st.disk.device)) {
				return unknown
			}
			return r.slow
		})
	}
	heat, warning, faults := of(telemetry.DriveTemperature), of(telemetry.DriveWarning), of(telemetry.DriveMediaErrors)
	temperature := s.says("Drive temperature"+heat.on(), heat.contrast, celsius)
	writes := s.readOn(telemetry.DiskWriteLatency, st.disk)
	switch wear := of(telemetry.DriveWear); {
	case heat.slow >= hotDrive && heat.above(1, 2):
		return st.explainedBy(temperature)
	case warning.slow > 0.5:
		return st.explainedBy("The drive" + warning.on() + " reports a critical SMART warning.")
	case faults.above(1, 1):
		return st.explainedBy(s.says("Media errors"+faults.on(), faults.contrast, figure))
	case wear.slow >= 0.9 && writes.above(3, 1) && storageQueue(s).state != isNamed:
		return st.explainedBy(fmt.Sprintf("The drive has used %s of its endurance, and its writes slowed too under no more load, as in garbage collection.", asShare(wear.slow)),
			s.says("Mean write latency", writes.contrast, asTime))
	case known(heat.slow):
		return ruledOut("%s Garbage collection has no counter of its own.", temperature)
	}
	return unmeasured("The drive's temperature and SMART state were not sampled.")
}

var controller = regexp.MustCompile(`^nvme\d+|^sd[a-z]+`)

func otherDrive(a, b string) bool {
	x, y := controller.FindString(a), controller.FindString(b)
	return x != "" && y != "" && x != y
}

func fabric(s *symptom) finding {
	st := s.storage()
	if st.state == isRuledOut || st.state != isNamed && !st.tiered {
		return st.finding
	}
	var evidence []string
	watched := false
	look := func(signal telemetry.Signal, words string, factor, amount float64, format func(float64) string) {
		r := s.read(signal)
		watched = watched || r.known()
		if r.above(factor, amount) {
			evidence = append(evidence, s.says(words+r.on(), r.contrast, format))
		}
	}
	look(telemetry.RDMARetransmits, "RDMA retransmits", 3, 1, perSecond)
	look(telemetry.RDMAErrors, "RDMA errors", 3, 0.5, perSecond)
	look(telemetry.FabricRTT, "The round trip", 2, max(0.05, orZero(st.disk.rise())/4), asTime)
	transport := s.phase.run.Config.Of(telemetry.Server)["disk."+st.disk.device+".transport"]
	if transport == "tcp" || st.disk.host == telemetry.Storage {
		look(telemetry.TCPRetransmitShare, "TCP segments sent again", 3, 0.005, asShare)
		look(telemetry.NetErrors, "Packets dropped or faulty", 3, 1, perSecond)
	}
	switch {
	case transport == "pcie" && st.state == isNamed:
		return ruledOut("The slow drive is local, on PCIe.")
	case len(evidence) > 0:
		return st.explainedBy(evidence...)
	case watched:
		return ruledOut("The fabric's retransmits, errors and round trip did not rise with the slow requests.")
	}
	return unmeasured("%s", needsFabric)
}
