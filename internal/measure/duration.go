package measure

import (
	"cmp"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// LongRun is the length from which a run says how long it will take.
const LongRun = 45 * time.Second

// A speed is what one request alone tells of a server. Its times are in seconds.
type speed struct {
	// hit is the time to the first token of a prompt that is cached, and prefill that of one of input tokens which is not.
	hit, prefill, input float64
	// perToken is the time of each later token, of which an answer has output unless the plan says otherwise.
	perToken, output float64
}

// speedOf takes the pace of tokens from the trial where the request's answer was cut short.
func speedOf(trial, rec *record.Record) speed {
	first := func(r *record.Record) float64 {
		if len(r.ChunksUS) == 0 {
			return float64(r.EndUS) / 1e6
		}
		return float64(r.ChunksUS[0]) / 1e6
	}
	count := func(n *int) float64 { return float64(max(*cmp.Or(n, new(1)), 1)) }
	s := speed{hit: min(first(trial), first(rec)), prefill: first(rec), output: count(rec.OutputTokens)}
	if rec.InputTokens != nil {
		s.input = float64(*rec.InputTokens)
	}
	for _, r := range []*record.Record{trial, rec} {
		if n := len(r.ChunksUS); n > 2 {
			s.perToken = float64(r.ChunksUS[n-1]-r.ChunksUS[0]) / 1e6 / (max(count(r.OutputTokens), float64(n)) - 1)
		}
	}
	return s
}

// A length is a time in seconds that is known only between two bounds.
type length struct{ least, most float64 }

// of has a closed loop's users served all at once at best, and one at a time at worst.
func (s speed) of(p *scenarios.Phase) length {
	if p.Search != nil {
		const fewestSteps = 3
		step := s.of(p.Step(p.Search.From))
		return length{step.least * float64(min(fewestSteps, p.Search.MaxSteps)), step.most * float64(p.Search.MaxSteps)}
	}
	e, idle := p.Estimate, p.Idle.Seconds()*float64(p.Load.Rounds)
	if e.Span != nil {
		return length{idle + e.Span.Seconds(), idle + e.Span.Seconds()}
	} else if e.Requests == nil || *e.Requests == 0 {
		return length{idle, idle}
	}
	n := float64(*e.Requests)
	cold, output := s.prefill, s.output
	if e.InputTokens != nil && s.input > 0 {
		cold = max(s.hit, s.prefill*float64(*e.InputTokens)/n/s.input)
	}
	if e.OutputTokens != nil {
		output = float64(*e.OutputTokens) / n
	}
	first := length{cold, cold}
	switch p.Cache {
	case record.Warm:
		first = length{0, s.hit}
	case record.Replay:
		first.least = s.hit
	}
	sent, decode := n+float64(e.PerBlock), (output-1)*s.perToken
	return length{idle + sent*(first.least+decode)/float64(max(p.Load.Concurrency, 1)), idle + sent*(first.most+decode)}
}

// sayDuration tells how long a long run will take, once its first request has shown the server's speed.
func (r *Runner) sayDuration(rec *record.Record) {
	if r.trial == nil || rec.Status != record.OK || rec.Purpose == record.Warmup {
		return
	}
	s := speedOf(r.trial, rec)
	r.trial = nil
	var all length
	var besides string
	for _, p := range r.plan.Phases {
		own := s.of(p)
		all = length{all.least + own.least, all.most + own.most}
		if p.Engine != nil {
			besides = ", besides the engine's starts"
		} else if p.Load.Thinking && p.Estimate.Span == nil {
			besides = ", besides its users' pauses"
		} else if p.Load.Thinking && p.Load.Arrival == record.Trace {
			besides = ", besides the answers that its sessions wait for"
		}
	}
	// A heat has only a part of the plan, and its matrix has a forecast of its own.
	if turns := r.options.Interleaving; all.most < LongRun.Seconds() || turns != nil && turns.Screening {
		return
	}
	subject, span := "this run", words.Roughly(all.most)
	if r.options.Interleaving != nil {
		subject = "this server's planned rounds"
	}
	if least := words.Roughly(all.least); all.most > 1.25*all.least && least != span {
		span = least + " to " + span
	}
	r.journal.note("%s will take about %s%s; --requests or --duration sets its length, and Ctrl-C keeps what is done", subject, span, besides)
}
