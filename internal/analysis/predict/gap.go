package predict

import (
	"cmp"
	"fmt"
	"math"

	"github.com/assay/assay/report"
)

// A difference in TTFT counts once it is beyond both of these.
const (
	toleranceMS    = 0.5
	toleranceShare = 0.05 // of the measured mean
)

// splitGap lists the stages in their order. Both simulators model the scheduler's queue and prefill,
// and nothing before or after them.
func splitGap(pairs []pair, ttft Latency) (stages []Stage) {
	var measured, predicted [report.StageCount]*float64
	rest := ttft.Measured.Mean
	for s := range report.Unattributed {
		measured[s] = meanOf(pairs, func(p pair) *float64 {
			if us := p.stages.Of(s); us != nil {
				return new(millis(*us))
			}
			return nil
		})
		rest -= orZero(measured[s])
	}
	measured[report.Unattributed] = &rest
	if queue := meanOf(pairs, func(p pair) *float64 { return p.want.queue }); queue != nil && measured[report.Undivided] == nil {
		predicted[report.Queue], predicted[report.Prefill] = queue, new(ttft.Predicted.Mean-*queue)
	} else {
		// One side cannot tell the two apart, so both sides' are taken together.
		predicted[report.Undivided] = &ttft.Predicted.Mean
		if q, p := measured[report.Queue], measured[report.Prefill]; q != nil && p != nil {
			measured[report.Undivided] = new(*q + *p + orZero(measured[report.Undivided]))
			measured[report.Queue], measured[report.Prefill] = nil, nil
		}
	}
	for s := range report.StageCount {
		stage := Stage{Name: s.String(), Modelled: s == report.Queue || s == report.Prefill || s == report.Undivided, Measured: measured[s], Predicted: predicted[s]}
		if stage.Measured != nil && (stage.Predicted != nil || !stage.Modelled) {
			stage.Gap = new(*stage.Measured - orZero(stage.Predicted))
		}
		if stage.Measured != nil || stage.Predicted != nil {
			stages = append(stages, stage)
		}
	}
	return stages
}

func orZero(v *float64) float64 { return *cmp.Or(v, new(float64)) }

// modelled bounds the mean time that requests spent in what the simulator models, and says whether
// all of it was measured. Admission may hold the wait for the step in progress, which a simulator
// counts as queueing.
func (r *Result) modelled() (least, most float64, whole bool) {
	whole = len(r.Stages) > 0
	for _, s := range r.Stages {
		if s.Modelled {
			least += orZero(s.Measured)
			whole = whole && s.Measured != nil
		} else if s.Name == report.Admission.String() {
			most = *s.Measured
		}
	}
	if !whole {
		return least, r.TTFT.Measured.Mean, false
	}
	return least, least + most, true
}

// judge says whether a constant time in the front end could explain the gap. Any gap between two means
// can be closed by some constant, so it goes by where the time was measured to be.
func (r *Result) judge() Constant {
	measured, predicted, gap := r.TTFT.Measured.Mean, r.TTFT.Predicted.Mean, r.TTFT.Gap
	least, most, whole := r.modelled()
	c := Constant{Tolerance: max(toleranceMS, toleranceShare*measured)}
	if len(r.Stages) > 0 {
		c.Outside, c.Inside = new(measured-least), new(least-predicted)
	}
	say := func(answer Answer, format string, values ...any) Constant {
		c.Answer, c.Reason = answer, fmt.Sprintf(format, values...)
		return c
	}
	switch {
	case r.OtherWorkload():
		return say(Unknown, "The simulator was not given this trace as it is, so the gap is not the simulator's error.")
	case r.Coverage.Low():
		return say(Unknown, "Only %d of the %d measured requests could be compared, and the others may have gone otherwise.", r.Coverage.Compared, r.Coverage.Measured)
	case least-predicted > c.Tolerance:
		return say(Cannot, "Of the gap of %.2f ms, at most %.2f ms was spent outside what %s models. The other %.2f ms is in queueing and prefill, which it does model.",
			gap.Mean, measured-least, r.Simulator, least-predicted)
	case predicted-most > c.Tolerance:
		return say(Cannot, "%s predicts %.2f ms for queueing and prefill, which took at most %.2f ms. A front end only adds time.", r.Simulator, predicted, most)
	case gap.P95-gap.P5 > 2*c.Tolerance:
		return say(Cannot, "The gap is not constant: it goes from %.2f ms (p5) to %.2f ms (p95) between requests, so no one value is within %.2f ms of both.",
			gap.P5, gap.P95, c.Tolerance)
	case math.Abs(gap.Mean) <= c.Tolerance:
		return say(NoGap, "The means are %.2f ms apart, which is within the tolerance of %.2f ms.", math.Abs(gap.Mean), c.Tolerance)
	case whole && math.Abs(least-predicted) <= c.Tolerance:
		return say(Could, "Queueing and prefill are predicted to within %.2f ms, and the rest of the gap lies outside them and is steady. That holds at this load only.", c.Tolerance)
	case whole:
		return say(Unknown, "It depends on how much of admission was a wait for the step in progress, which the simulator counts as queueing.")
	}
	return say(Unknown, "The gap of %.2f ms is steady, but the run did not measure both queueing and prefill, so a slow front end and a slow engine look alike.", gap.Mean)
}
