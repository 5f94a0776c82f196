package diagnose

import (
	"fmt"
	"net/netip"
	"net/url"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// lateClient finds a phase whose figures the report has declared invalid.
func (p *phase) lateClient() *symptom {
	if !p.Timing.Invalid {
		return nil
	}
	s := p.symptom(mismeasured, FirstToken, waitOf, p.measured, nil, "")
	return s.withMessage("The client was too late for the phase's figures to stand, such as its median first token of %[1]s.")
}

func client(s *symptom) finding {
	if s.shape == mismeasured {
		f := named(Measured, 1, fmt.Sprintf("The client sent requests up to %s late, and read %d of %d chunks too late to time them apart.",
			asTime(orUnknown(s.phase.ClientLag.Max)), s.phase.Timing.MergedChunks, s.phase.Timing.Chunks))
		for _, shift := range s.phase.Timing.Shifts[:min(len(s.phase.Timing.Shifts), 3)] {
			f.add("%s %s is %s, and with a punctual client could have been %s.", shift.Metric, shift.Percentile, asTime(shift.Reported), asTime(shift.Punctual))
		}
		return f
	}
	late := s.contrast(func(r *request) float64 {
		switch {
		case s.Part == FirstToken:
			return r.clientLag + r.firstDoubt
		case s.shape == stalled:
			return r.gapDoubt
		}
		return 0 // a late read moves time from one gap to the next, and leaves their mean
	})
	lateness := s.says("The client's own lateness", late, asTime)
	if share := (late.slow - orZero(late.calm)) / s.excess(); share >= 0.5 {
		return named(Measured, share, lateness)
	}
	held := s.contrast(heldOf)
	if share := (held.slow - orZero(held.calm)) / s.excess(); s.Part == FirstToken && s.shape != crowded && share >= 0.5 {
		f := named(Measured, share, s.says("The wait in the client, under a concurrency cap or a rate limit", held, asTime))
		f.remedies = []remedy{clientCap.raise("Raise the scenario's cap or limit, if the server is meant to take the whole schedule.")}
		// A cap is also reached because the server has a queue, or has become slower.
		f.follows = s.phase.queue.basis != "" || s.phase.sameLoad()
		return f
	}
	if s.phase.Timing.UserClock > 0 {
		return unmeasured("Replies were timed in user space, where a late read cannot be seen. %s", lateness)
	}
	return ruledOut("%s", lateness)
}

func (r *run) roundTrip() float64 {
	if us := r.Report.Run.Target.RoundTripUS; us != nil {
		return millis(*us)
	}
	return unknown
}

func (r *run) overLoopback() bool {
	u, err := url.Parse(r.Report.Run.Target.URL)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(u.Hostname()) // A name gives the zero address, which is not loopback.
	return u.Hostname() == "localhost" || address.IsLoopback()
}

const (
	// retransmitMS is the least time that TCP waits before it sends a lost segment again unprompted.
	retransmitMS = 200
	// tripNoiseMS is how much a busy host alone can add to a connection, or to the round trip at the start.
	tripNoiseMS = 5
)

func network(s *symptom) finding {
	trip := s.phase.run.roundTrip()
	if s.phase.run.overLoopback() {
		return ruledOut("The server was reached over loopback. What lies behind a tunnel or a proxy there is not seen.")
	}
	if s.Part == FirstToken {
		connect := s.contrast(func(r *request) float64 { return r.connect })
		if share := connect.rise() / s.excess(); s.shape != crowded && share >= 0.5 && connect.rise() >= tripNoiseMS {
			return named(Measured, share, s.says("Time to connect", connect, asTime))
		}
		if s.acrossRuns() {
			was := s.phase.baseline.run.roundTrip()
			if share := (trip - was) / s.excess(); share >= 0.5 && trip-was >= tripNoiseMS {
				return named(Measured, share, fmt.Sprintf("The round trip to the server was %s, against %s in the baseline.", asTime(trip), asTime(was)))
			}
		}
	}
	lost := s.read(telemetry.TCPRetransmitShare)
	if !known(lost.slow) {
		return unmeasured("The round trip was %s at the start. Retransmits need the server's node_exporter.", asTime(trip))
	}
	evidence := s.says("TCP segments that the server sent again", lost.contrast, asShare)
	if lost.above(3, 0.01) && (s.slow.max((*request).gap) >= retransmitMS || s.Part == FirstToken && s.slow.max(ttftOf) >= retransmitMS) {
		return named(Correlation, 0.7, evidence)
	}
	return ruledOut("%s", evidence)
}
