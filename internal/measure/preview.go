package measure

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// Preview writes the bodies of the first n measured sessions, a line each, and makes no folder. With a URL it
// first tries the server and sizes the prompts, as a run does. Without one it knows no engine, and takes a word for a token.
func Preview(ctx context.Context, plan *scenarios.Plan, o Options, n int, out io.Writer) error {
	offline := o.Endpoint.URL == ""
	if offline {
		o.Endpoint.URL = "http://offline.invalid" // It is never called.
	}
	r, err := newRunner(plan, o)
	if err != nil {
		return err
	}
	defer r.Close()
	if offline {
		err = r.assume(ctx)
	} else {
		_, err = r.meet(ctx)
	}
	if err != nil {
		return err
	}
	router := r.sender.router
	for _, p := range r.phases {
		for session := range p.work.Measure(scenarios.Block{Rounds: p.work.Phase.Load.Rounds}).Sessions {
			if session.Purpose != record.Measure {
				continue
			}
			request := &session.First
			request.ID = uuid.NewString()
			s := router.routes[router.choose(request, session.ID)]
			if s.endpoint.Protocol.Transcribes { // A form holds raw bytes, which no terminal should get.
				audio := &request.Messages[0].Media[0]
				audio.Data = fmt.Appendf(nil, "(%d bytes)", len(audio.Data))
			}
			body := s.endpoint.Protocol.Body(s.endpoint.Model, request, s.fields(request))
			_, err := fmt.Fprintln(out, r.Redact(string(body)))
			n--
			if n == 0 || err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
		}
		if err := p.work.Err(); err != nil {
			return err
		}
	}
	return nil
}

// assume stands in for meet where there is no server.
func (r *Runner) assume(ctx context.Context) (err error) {
	s := r.sender
	s.router.routes = append(s.router.routes, s.router.possible...)
	for _, route := range s.router.routes {
		route.server = engine.Assume(route.endpoint)
		if route.body, err = route.server.Body(r.plan.Temperature); err != nil {
			return err
		}
	}
	r.sizer = &sizer{method: unsized}
	r.sizer.bind(r.plan, scenarios.Binding{API: s.server.API, Model: r.rowsModel()})
	for _, planned := range r.plan.Phases {
		p := &phase{Phase: planned}
		if planned.Search != nil {
			planned = planned.Step(planned.Search.From)
		}
		if p.work, err = r.sizer.binder.Workload(ctx, planned); err != nil {
			return err
		}
		r.phases = append(r.phases, p)
	}
	return nil
}
