package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Delays are what a request meets on its way to the first token, beside its prefill and any wait for a slot.
type Delays struct {
	Outside   time.Duration // before the server's own clock starts, so that no timing of the server's shows it
	Tokenize  time.Duration
	Admission time.Duration // from tokenizing to the queue
	Queued    time.Duration // in the queue, even with a slot free
	Delivery  time.Duration // from each token to its frame
}

// A Spike gives one request in Every other delays, and more prefill.
type Spike struct {
	Every int
	// Delays replace the usual ones, where they are not zero.
	Delays
	Prefill time.Duration
}

// StageTimes is what each stage of one request really took.
type StageTimes struct {
	OutsideUS   int64 `json:"outside_us"`
	TokenizeUS  int64 `json:"tokenize_us"`
	AdmissionUS int64 `json:"admission_us"`
	QueueUS     int64 `json:"queue_us"`
	PrefillUS   int64 `json:"prefill_us"`
	DeliveryUS  int64 `json:"delivery_us"`
}

// untilToken runs from the start of the server's own clock to the first token.
func (t *StageTimes) untilToken() int64 {
	return t.TokenizeUS + t.AdmissionUS + t.QueueUS + t.PrefillUS
}

func (c *Config) checkStages() error {
	errs := []error{within("timing-cost", c.TimingCost, 0, time.Hour), within("the prefill of a spike", c.Spike.Prefill, 0, time.Hour)}
	for _, d := range []Delays{c.Delays, c.Spike.Delays} {
		errs = append(errs, within("outside", d.Outside, 0, time.Hour), within("tokenize", d.Tokenize, 0, time.Hour),
			within("admission", d.Admission, 0, time.Hour), within("queued", d.Queued, 0, time.Hour), within("delivery", d.Delivery, 0, time.Hour))
	}
	for _, shape := range c.Timings {
		if !slices.Contains(TimingShapes(), shape) {
			errs = append(errs, fmt.Errorf("timings has %q; give any of %v", shape, TimingShapes()))
		}
	}
	return errors.Join(errs...)
}

func parseSpike(spec string) (s Spike, err error) {
	every, options, _ := strings.Cut(spec, ":")
	s.Every, err = strconv.Atoi(every)
	named := map[string]*time.Duration{
		"outside": &s.Outside, "tokenize": &s.Tokenize, "admission": &s.Admission, "queued": &s.Queued, "prefill": &s.Prefill, "delivery": &s.Delivery,
	}
	valid := err == nil && s.Every > 0
	for option := range strings.SplitSeq(options, ",") {
		name, value, _ := strings.Cut(option, "=")
		d, err := time.ParseDuration(value)
		valid = valid && err == nil && named[name] != nil
		if valid {
			*named[name] = d
		}
	}
	if !valid {
		return s, fmt.Errorf("--spike %q: write it as in 50:admission=616ms,queued=401ms; the stages are outside, tokenize, admission, queued, prefill and delivery", spec)
	}
	return s, nil
}

// A stopwatch times a request's stages, one after another.
type stopwatch struct {
	delays       Delays
	extraPrefill time.Duration
	last         time.Time
	times        StageTimes
}

// endStage leaves any fraction of a microsecond to the next stage, so that the stages add up.
func (w *stopwatch) endStage(into *int64) {
	*into = time.Since(w.last).Microseconds()
	w.last = w.last.Add(time.Duration(*into) * time.Microsecond)
}

// delayUntilQueued takes a numbered request as far as the queue.
func (x *exchange) delayUntilQueued() {
	w := &x.stopwatch
	w.delays, w.last = x.cfg.Delays, x.entry.Arrived
	if s := x.cfg.Spike; s.Every > 0 && x.entry.N%s.Every == 0 {
		usual := x.cfg.Delays
		w.delays = Delays{
			Outside: cmp.Or(s.Outside, usual.Outside), Tokenize: cmp.Or(s.Tokenize, usual.Tokenize), Admission: cmp.Or(s.Admission, usual.Admission),
			Queued: cmp.Or(s.Queued, usual.Queued), Delivery: cmp.Or(s.Delivery, usual.Delivery),
		}
		w.extraPrefill = s.Prefill
	}
	x.entry.Instrumented = x.instrumented()
	if x.entry.Instrumented {
		w.delays.Admission += x.cfg.TimingCost
	}
	// The schedule is absolute, so a late timer shortens the next stage and the lateness does not add up.
	due, spiked := x.entry.Arrived, w.extraPrefill
	pass := func(d time.Duration) {
		due = due.Add(d)
		if d > 0 {
			x.sleepUntil(due)
			w.extraPrefill = spiked - time.Since(due)
		}
	}
	pass(w.delays.Outside)
	w.endStage(&w.times.OutsideUS)
	pass(w.delays.Tokenize)
	w.endStage(&w.times.TokenizeUS)
	pass(w.delays.Admission)
	w.endStage(&w.times.AdmissionUS)
	pass(w.delays.Queued)
}

// endStages is called just before the first token is written.
func (x *exchange) endStages() {
	t := &x.stopwatch.times
	x.stopwatch.endStage(&t.DeliveryUS)
	x.entry.Stages = t
	m := &x.replica.metrics
	m.ttft.Observe(inSeconds(t.untilToken()))
	m.queueTime.Observe(inSeconds(t.QueueUS))
	m.prefill.Observe(inSeconds(t.PrefillUS))
}
