package diagnose

import (
	"math"
	"slices"
)

// The least differences that count as a symptom. docs/diagnosis.md lists them.
const (
	regressionFactor = 1.10
	outlierFactor    = 2
	stallFactor      = 5
	stallMS          = 100
	// noticeMS is the least delay of a first token that is noticed without a baseline.
	noticeMS = 20
)

var partNames = map[Part]string{FirstToken: "first token", Stream: "time per token"}

// floors holds the least lost time of each part, in milliseconds.
var floors = map[Part]struct{ againstBaseline, withinRun float64 }{FirstToken: {2, noticeMS}, Stream: {0.25, 5}}

// enough reports whether so many slow requests are more than an accident.
func (p *phase) enough(slow group) bool { return len(slow) >= 3 && len(slow)*50 >= len(p.measured) }

// regression finds the median, or failing that the tail, slower than the baseline's.
func (p *phase) regression(part Part, value measure) *symptom {
	old, floor := p.baseline.measured, floors[part].againstBaseline
	now, was := p.measured.median(value), old.median(value)
	var s *symptom
	if now >= regressionFactor*was && now-was >= floor && compare(p.measured, old, value).z >= 2.5 {
		s = p.symptom(regressed, part, value, p.measured, old, "in the baseline").
			withMessage("The median " + partNames[part] + " was %s, against %s in the baseline.")
	} else {
		edge := old.quantile(value, 0.9)
		edge = math.Max(1.25*edge, edge+2*floor)
		beyond := func(r *request) bool { return value(r) > edge }
		slow := p.measured.where(beyond)
		if !p.enough(slow) || !moreOften(len(slow), len(p.measured), len(old.where(beyond)), len(old)) {
			return nil
		}
		s = p.symptom(regressed, part, value, slow, old, "in the baseline")
		s.withMessage("In " + s.slowCount() + " the " + partNames[part] + " was about %s, beyond nearly all of the baseline's, whose median is %s.")
	}
	s.Against = "baseline"
	return s
}

// moreOften reports whether a of n is a greater share than b of m, by two and a half standard errors.
func moreOften(a, n, b, m int) bool {
	pooled := float64(a+b) / float64(n+m)
	return float64(a)/float64(n)-float64(b)/float64(m) >= 2.5*math.Sqrt(pooled*(1-pooled)*(1/float64(n)+1/float64(m)))
}

// outliers measures from the lower quartile, since a fault in bursts can slow half of the requests.
func (p *phase) outliers(part Part, value measure) *symptom {
	usual := p.measured.quantile(value, 0.25)
	edge := math.Max(outlierFactor*usual, usual+floors[part].withinRun)
	slow, calm := p.measured.split(func(r *request) bool { return value(r) > edge })
	if !p.enough(slow) {
		return nil
	}
	s := p.symptom(outlying, part, value, slow, calm, "for the others")
	return s.withMessage("In " + s.slowCount() + " the " + partNames[part] + " was about %s, against %s in the others.")
}

func (p *phase) stalls() *symptom {
	usual := p.measured.median(paceOf)
	// Where tokens come several to a chunk, a usual gap is longer than a token's time.
	gap := math.Max(usual, orZero(orUnknown(p.ChunkGap.P50)))
	edge := math.Max(stallFactor*gap, gap+stallMS)
	slow, calm := p.measured.split(func(r *request) bool { return r.gap() > edge })
	if len(slow) == 0 || len(slow)*50 < len(p.measured) || len(slow) < 3 && slow.max((*request).gap) < 1000 {
		return nil
	}
	s := p.symptom(stalled, Stream, (*request).gap, slow, calm, "for the others")
	s.expected = gap
	return s.withMessage("In " + s.slowCount() + " the stream paused for about %s, where the usual gap is %s.")
}

func (p *phase) objective(part Part) *symptom {
	o := p.Plan.Objectives
	if o == nil || p.Goodput == nil || p.Goodput.Met {
		return nil
	}
	limit, value := millis(o.TTFTUS), measure(waitOf)
	if part == Stream {
		limit, value = millis(o.ITLUS), tpotOf
	}
	beyond := func(r *request) bool { return value(r) > limit }
	slow, calm := p.measured.split(beyond)
	if limit <= 0 || len(slow) == 0 || float64(len(slow)) < (1-o.Share)*float64(len(p.measured))/2 {
		return nil
	}
	if len(calm) < 3 {
		for _, other := range p.run.phases {
			_, within := slices.Concat(other.measured, other.unmeasured).split(beyond)
			calm = append(calm, within...)
		}
	}
	s := p.symptom(missed, part, value, slow, calm, "for those within the objective")
	s.Against, s.expected = "objective", limit
	return s.withMessage("In " + s.slowCount() + " the " + partNames[part] + " was about %s, beyond the objective of %s.")
}
