package measure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/measure/budget"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// A sender sends a run's requests, numbers their records and hands them to the journal.
type sender struct {
	endpoint *endpoint.Endpoint
	budget   *budget.Budget
	journal  *journal
	timing   Timing
	sharded  bool
	origin   time.Time // from which records count
	// place is that of its URL among the target's, from 0. Only the run's own sender has the router.
	place  int
	router *router

	// These are settled by the trial.
	server *engine.Server
	body   engine.Body
	client *loadgen.Client
	// leastOutput is the smallest cap that the server is known to take, or 0 if it takes any.
	leastOutput int

	loan loan
	// Measured requests are numbered up from 0, and the others down from -1.
	nextSeq, lastUnmeasured int64
	// sawCachedTokens is set once the server has reported any.
	sawCachedTokens bool
	// unforced counts the requests whose length the plan would force, were it not for a grammar.
	unforced atomic.Int64
	// unforceable is set once the plan would have forced a length on a route that has no way to.
	unforceable atomic.Bool
}

func (s *sender) fields(request *record.Request) json.RawMessage {
	forced := !request.NaturalStop
	fields := s.body.Fields(request)
	switch {
	case !forced || !request.NaturalStop:
	case cmp.Or(request.API, s.server.API) == record.Messages:
		s.unforceable.Store(true)
	default:
		s.unforced.Add(1)
	}
	return fields
}

func (s *sender) config() loadgen.Config {
	config := s.timing.configure(s.server, s.endpoint.Config())
	config.Fields, config.Redact = s.fields, s.journal.redact
	return config
}

func (s *sender) engineName() string {
	if id := s.server.Identity; id.Name != "unknown" {
		return strings.TrimSpace(id.Name + " " + id.Version)
	}
	return "an engine that Assay does not know"
}

func (s *sender) newClient() (err error) {
	s.close()
	config := s.config()
	config.Origin = s.origin
	if r := s.router; r != nil && len(r.routes) > 1 {
		config.Route = r.choose
		for _, other := range r.routes[1:] {
			config.Others = append(config.Others, other.config())
		}
	}
	if s.budget != nil {
		config.Admit = s.budget.Admit
	}
	s.client, err = loadgen.New(config)
	return err
}

func (s *sender) close() {
	if s.client != nil {
		s.client.Close()
	}
}

// send sends some traffic of a phase, or with nil of none, and stores its records. Each is shown to
// observe, which returns false to stop the traffic. The error says why the run cannot go on.
func (s *sender) send(ctx context.Context, p *phase, part scenarios.LoadPart, observe func(*record.Record) bool) error {
	load, stop := context.WithCancel(ctx)
	defer stop()
	var due time.Time
	if p != nil {
		due = p.due
		p.due = time.Time{}
	}
	firstSeq := s.nextSeq
	var measured int64
	for rec := range s.client.RunAt(load, due, part.Load, part.Joins, s.numbered(part.Sessions, firstSeq)) {
		if p != nil {
			p.claim(rec)
		}
		if rec.Measured {
			measured++
		}
		s.store(rec)
		if s.journal.writeErr != nil || !observe(rec) {
			stop()
		}
	}
	capped := s.budget.TakeErr()
	if planned := part.Requests; planned != nil {
		s.nextSeq = max(s.nextSeq, firstSeq+*planned)
		if measured == *planned && measured > 0 {
			capped = nil // only the tail was cut
		}
	}
	if p != nil {
		capped = cmp.Or(p.work.Err(), capped)
	}
	return cmp.Or(s.journal.interruption(ctx), capped)
}

func (s *sender) store(rec *record.Record) {
	if rec.Measured {
		s.nextSeq = max(s.nextSeq, rec.Seq+1)
	} else {
		s.lastUnmeasured--
		rec.Seq, rec.Session = s.lastUnmeasured, s.lastUnmeasured+int64(rec.Turn)
	}
	if s.loan.unknown {
		rec.AskedInput = 0
	} else if rec.AskedInput > 0 {
		rec.AskedInput = max(rec.AskedInput+s.loan.shift*max(rec.Inputs, 1), 1)
	}
	s.sawCachedTokens = s.sawCachedTokens || rec.CachedTokens != nil && *rec.CachedTokens > 0
	s.journal.store(rec)
}

// numbered makes the measured sessions, which count within their phase, count on from firstSeq.
// A shard keeps their distance from it, since its first session need not be the phase's first.
// Those that only prepare the load get a cap that the server takes.
func (s *sender) numbered(sessions iter.Seq[record.Session], firstSeq int64) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		shift, known := firstSeq, s.sharded
		var unmeasured int64
		for session := range sessions {
			if p := session.Purpose; p != record.Measure && p != record.Warmup && p != record.Tail {
				session.First.OutputTokens = max(session.First.OutputTokens, s.leastOutput)
			}
			if session.Purpose == record.Measure {
				if !known {
					shift, known = firstSeq-session.Seq, true
				}
				session.Seq += shift
				session.ID += firstSeq
			} else { // Its ID chooses its URL.
				session.ID = cmp.Or(session.ID, unmeasured)
				unmeasured++
			}
			if !yield(session) {
				return
			}
		}
	}
}

// sendOne sends one unmeasured request to an otherwise idle server.
func (s *sender) sendOne(ctx context.Context, p *phase, purpose record.Purpose, request record.Request) (rec *record.Record, err error) {
	part := scenarios.LoadPart{Sessions: slices.Values([]record.Session{{Purpose: purpose, First: request}})}
	err = s.send(ctx, p, part, func(got *record.Record) bool {
		rec = got
		return true
	})
	if err == nil && rec == nil {
		err = errors.New("a request was not sent")
	}
	return rec, err
}

// sendRetrying is sendOne, again for as long as the rule says.
func (s *sender) sendRetrying(ctx context.Context, p *phase, purpose record.Purpose, request record.Request, rule retryRule) (rec *record.Record, err error) {
	retry(ctx, func(bool) nextTry {
		if rec, err = s.sendOne(ctx, p, purpose, request); err != nil {
			return nextTry{}
		}
		return rule(rec)
	})
	return rec, err
}
