package report

import (
	"fmt"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
)

// A margin is passed by a difference that exceeds both its percentage and its microseconds.
type margin struct{ percent, us int64 }

var (
	notable       = margin{1, 1000}
	invalidMedian = margin{10, 5000}
	// A short median, such as a fast engine's ITL, can be wholly wrong within those 5 ms.
	invalidShortMedian = margin{50, 2000}
	invalidTail        = margin{25, 50_000}
)

// latestDepartureUS is how late the client's own delay may make any scheduled request.
const latestDepartureUS = 1_000_000

func (m margin) passed(from, to int64) bool {
	move := max(from-to, to-from)
	return move > m.us && move*100 > from*m.percent
}

// A selfCheck keeps the latencies as they could have been with a punctual client.
type selfCheck struct {
	Timing
	punctual    latencyTally
	clientLimit int64
	usersUS     exact.Sum
	// Scratch space for one record.
	times, doubts []int64
}

func (c *selfCheck) add(r *record.Record, s *sample) {
	c.clientLimit += one(r.Status == record.ClientLimit)
	c.Resent += one(r.Resent)
	if r.Unwritten {
		return
	}
	c.usersUS.Add(s.lag+r.EndUS, 1)
	c.UserClock += one(r.Clock == record.UserClock)
	c.NewConnections += one(r.NewConnection)
	c.Chunks += int64(len(r.ChunksUS))
	c.MergedChunks += int64(r.MergedChunks)
	c.BatchedChunks += int64(r.BatchedChunks)
	if r.Status != record.OK {
		return
	}
	shadow, p := *r, *s
	p.hasTPOT = false
	p.lag = max(s.lag-max(r.Lag.ClientUS, 0), 0)
	if len(r.Doubts) > 0 {
		var finishDoubt int64
		shadow.ChunksUS, finishDoubt = c.earlier(r)
		p.e2e = max(p.e2e-finishDoubt, 0)
		if p.hasTTFT {
			p.ttft = shadow.ChunksUS[0]
		}
	}
	c.punctual.add(&shadow, &p)
}

// earlier moves the first and the last chunk earlier by their whole doubt. A doubted chunk between
// them moves, as far as its doubt allows, to an even pace between its nearest sure neighbours.
// Moving those by the whole doubt too would only put the same bunch of chunks in another place, and
// leave the gaps as false as they were.
func (c *selfCheck) earlier(r *record.Record) (times []int64, finishDoubt int64) {
	c.times = append(c.times[:0], r.ChunksUS...)
	c.doubts = append(c.doubts[:0], make([]int64, len(c.times))...)
	times, doubts := c.times, c.doubts
	for _, d := range r.Doubts {
		if d.Chunk < 0 {
			finishDoubt = max(finishDoubt, d.US)
		} else {
			doubts[d.Chunk] = max(doubts[d.Chunk], d.US)
		}
	}
	sure := 0
	for i := range times {
		if i > 0 && i < len(times)-1 && doubts[i] > 0 {
			continue
		}
		times[i] = max(times[i]-doubts[i], 0)
		if i > 0 {
			times[i] = max(times[i], times[sure])
		}
		for j := sure + 1; j < i; j++ {
			even := times[sure] + exact.Share(times[i]-times[sure], int64(j-sure), int64(i-sure))
			times[j] = min(max(even, times[j]-doubts[j], times[j-1]), times[j], times[i])
		}
		sure = i
	}
	return times, finishDoubt
}

// timing compares the figures with those of a punctual client, and says which limits were passed.
func (t *phaseTally) timing() (timing Timing, passed []string) {
	type pair struct {
		name               string
		reported, punctual *hist.H
	}
	got, punctual := &t.latencies, &t.self.punctual
	pairs := []pair{{"ttft_ms", &got.ttft, &punctual.ttft}, {"itl_ms", &got.itl, &punctual.itl}, {"e2e_ms", &got.e2e, &punctual.e2e}}
	if t.plan.Load.Scheduled() {
		pairs = append(pairs, pair{"ttft_from_plan_ms", &got.ttftFromPlan, &punctual.ttftFromPlan},
			pair{"e2e_from_plan_ms", &got.e2eFromPlan, &punctual.e2eFromPlan})
	}
	timing = t.self.Timing
	for _, m := range pairs {
		for i, p := range percentiles {
			isMedian := i == 0
			enough := m.reported.Count >= p.least
			if !isMedian && !enough {
				break
			}
			a, b := m.reported.At(p.ppm), m.punctual.At(p.ppm)
			if notable.passed(a, b) {
				timing.Shifts = append(timing.Shifts, Shift{m.name, p.name, ms(a), ms(b)})
			}
			limit := invalidTail
			if isMedian && invalidMedian.passed(a, b) {
				limit = invalidMedian
			} else if isMedian {
				limit = invalidShortMedian
			}
			if enough && limit.passed(a, b) {
				passed = append(passed, fmt.Sprintf("%s %s could be off by more than %d%% and %s", m.name, p.name, limit.percent, words.Span(limit.us)))
			}
		}
	}
	passed = append(passed, t.sendingLimits()...)
	timing.Invalid = len(passed) > 0
	return timing, passed
}

func (t *phaseTally) sendingLimits() (passed []string) {
	if t.self.clientLimit*100 > t.counts.Sent {
		passed = append(passed, "over 1% of the requests failed for want of the client's own resources")
	}
	lag := &t.clientLag
	if t.plan.Load.Scheduled() {
		if lag.Max > latestDepartureUS {
			passed = append(passed, fmt.Sprintf("its own delay made a request leave %s late", words.Span(lag.Max)))
		}
	} else if lag.Sum.Times(10).Cmp(t.self.usersUS.Int()) > 0 && lag.Sum.Int().Cmp(exact.Product(lag.Count, 5000)) > 0 {
		passed = append(passed, "its own delay took over 10% of the users' time, so the server had less load than was asked for")
	}
	return passed
}
