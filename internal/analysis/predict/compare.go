package predict

import (
	"fmt"
	"slices"
)

// A pair is a request of the trace with its prediction.
type pair struct {
	*row
	place int
	want  *forecast
}

func (p pair) ttft() float64 { return millis(*p.firstUS) }

// Compare matches a prediction to the trace that it was made from.
func Compare(t *Trace, p *Prediction) (*Result, error) {
	r := &Result{Schema: "assay.predicted/v1", Run: t.run.ID, Phase: t.phase.Name, Simulator: p.Simulator,
		RunStatus: string(t.status), Simulated: t.run.Engine.Simulated, Stages: []Stage{}}
	all, compared := r.Coverage.match(t, p)
	c := r.Coverage
	if len(compared) == 0 {
		return nil, fmt.Errorf("nothing can be compared: of %d measured requests, %d failed, %d are not in the prediction and %d did not finish in it\n"+
			"hint: simulate the trace that assay show --format aisim or vidur gives for this run and phase", c.Measured, c.Failed, c.Missing, c.Unfinished)
	}
	r.Checks = checks(all, compared)
	r.TTFT = latency(compared, func(p pair) (float64, float64) { return p.ttft(), *p.want.ttft })
	r.Decode = latency(compared, func(p pair) (float64, float64) { return millis(p.endUS) - p.ttft(), *p.want.e2e - *p.want.ttft })
	r.E2E = latency(compared, func(p pair) (float64, float64) { return millis(p.endUS), *p.want.e2e })
	if compared[0].stages != nil {
		r.Stages = splitGap(compared, r.TTFT)
	}
	r.Constant = r.judge()
	for _, p := range compared {
		r.Requests = append(r.Requests, Request{p.id, p.place, p.ttft(), *p.want.ttft, millis(p.endUS), *p.want.e2e})
	}
	return r, nil
}

// match returns every request of the trace, and those that are compared. Either all of these have stages, or none has.
func (c *Coverage) match(t *Trace, p *Prediction) (all, compared []pair) {
	*c = Coverage{Measured: t.leftOut, Failed: t.leftOut, Traced: len(t.rows), Unmatched: p.strays + len(p.byPlace)}
	for i := range t.rows {
		all = append(all, pair{&t.rows[i], i, p.byPlace[i]})
	}
	staged := slices.ContainsFunc(all, func(p pair) bool { return p.measured && p.ok && p.want.finished() && p.stages != nil })
	var leftOut []pair
	for _, p := range all {
		if p.want != nil {
			c.Unmatched--
		}
		if !p.counted {
			c.Estimated++
		}
		if !p.measured {
			continue
		}
		c.Measured++
		switch {
		case !p.ok:
			c.Failed++
			continue
		case p.want == nil:
			c.Missing++
		case !p.want.finished():
			c.Unfinished++
		case staged && p.stages == nil:
			c.Unjoined++
		default:
			compared = append(compared, p)
			continue
		}
		leftOut = append(leftOut, p)
	}
	c.Compared = len(compared)
	c.LeftOutTTFT = meanOf(leftOut, func(p pair) *float64 { return new(p.ttft()) })
	return all, compared
}

// meanOf is nil unless every request has the value, so that all means are of the same requests.
func meanOf(pairs []pair, of func(pair) *float64) *float64 {
	if len(pairs) == 0 {
		return nil
	}
	var sum float64
	for _, p := range pairs {
		v := of(p)
		if v == nil {
			return nil
		}
		sum += *v
	}
	return new(sum / float64(len(pairs)))
}

func latency(pairs []pair, of func(pair) (measured, predicted float64)) Latency {
	var measured, predicted, gaps []float64
	for _, p := range pairs {
		m, w := of(p)
		measured, predicted, gaps = append(measured, m), append(predicted, w), append(gaps, m-w)
	}
	return Latency{summarise(measured), summarise(predicted), summarise(gaps)}
}

// beyond is how many samples must lie past a percentile to carry it, as in a report.
const beyond = 5

func summarise(values []float64) Summary {
	slices.Sort(values)
	n, s := len(values), Summary{TooFew: []string{}}
	for _, v := range values {
		s.Mean += v
	}
	s.Mean /= float64(n)
	at := func(pct int) float64 {
		if n*min(pct, 100-pct) < 100*beyond {
			s.TooFew = append(s.TooFew, fmt.Sprint("p", pct))
		}
		return values[(pct*n+99)/100-1]
	}
	s.P5, s.P50, s.P95, s.P99 = at(5), at(50), at(95), at(99)
	return s
}
