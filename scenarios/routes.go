package scenarios

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// A Route is an API and a model that some requests ask for. Either is empty for the run's own.
type Route struct {
	API   record.API
	Model string
	// FromFile marks one that a file's rows name, and the scenario does not.
	FromFile bool
}

// mixed reports whether the phase's requests name their own APIs.
func (d *design) mixed() bool {
	return d.input != nil && d.input.Mixed || slices.ContainsFunc(d.Workload.Mix, func(k spec.Kind) bool { return k.API != "" })
}

// routes lists those of the phase. A file's come last, the commonest first.
func (d *design) routes() (all []Route) {
	for _, m := range d.Workload.Models {
		all = append(all, Route{Model: m.Name})
	}
	for _, k := range d.Workload.Mix {
		if k.API != "" || k.Model != "" || d.Workload.Models == nil {
			all = append(all, Route{API: k.API, Model: k.Model})
		}
	}
	if in := d.input; in != nil {
		for _, use := range in.Uses.CommonestFirst() {
			switch api, model, known := strings.Cut(use, " "); {
			case !known:
			case in.Mixed:
				all = append(all, Route{record.API(api), model, true})
			case model != "" && d.Workload.Models == nil:
				all = append(all, Route{Model: model, FromFile: true})
			}
		}
	}
	return all
}

// listRoutes also gives a mix whose kinds all name their APIs the first that generates, as the run's own.
func (p *Plan) listRoutes() {
	for _, phase := range p.Phases {
		for _, route := range phase.design.routes() {
			if !slices.Contains(p.Routes, route) {
				p.Routes = append(p.Routes, route)
			}
		}
	}
	usual := slices.ContainsFunc(p.Phases, func(phase *Phase) bool { return !phase.design.mixed() }) ||
		slices.ContainsFunc(p.Routes, func(r Route) bool { return r.API == "" })
	if p.API == "" && !usual && !slices.ContainsFunc(p.Routes, func(r Route) bool { return r.FromFile }) {
		p.API = p.Routes[max(0, slices.IndexFunc(p.Routes, func(r Route) bool { return !protocol.NeedsOwnPlan(r.API) }))].API
	}
}

// withRoutes gives each session the API and the model of its kind, or else a model drawn by weight.
func (d *design) withRoutes(src rowSource) rowSource {
	w := d.Workload
	if w.Models == nil && !slices.ContainsFunc(w.Mix, func(k spec.Kind) bool { return k.API != "" || k.Model != "" }) {
		return src
	}
	var weights draw.Weights
	for _, m := range w.Models {
		weights = weights.Add(m.Weight)
	}
	key := d.key.Named("model")
	return func(from int64, visit func(row) bool) error {
		i := from
		return src(from, func(r row) bool {
			var kind spec.Kind
			if k := slices.IndexFunc(w.Mix, func(k spec.Kind) bool { return k.Name == r.kind }); k >= 0 {
				kind = w.Mix[k]
			}
			r.Turns = slices.Clone(r.Turns)
			for t := range r.Turns {
				turn := &r.Turns[t]
				turn.API, turn.Model, turn.Batch = cmp.Or(string(kind.API), turn.API), cmp.Or(kind.Model, turn.Model), cmp.Or(kind.Batch, turn.Batch)
				if kind.API == "" && kind.Model == "" && d.drawsModel(*turn) {
					turn.Model = w.Models[weights.Pick(key.At(i))].Name
				}
			}
			i++
			return visit(r)
		})
	}
}

// drawsModel reports whether the scenario's models take the place of a turn's own.
func (d *design) drawsModel(t workfile.Turn) bool {
	return d.Workload.Models != nil && (d.input == nil || !d.input.Mixed || t.API == "" || t.API == d.input.API)
}

// api returns the API that a turn is sent to, or "" for the run's.
func (w *Workload) api(t workfile.Turn) record.API {
	if api := record.API(t.API); w.design.mixed() && api != w.ownAPI() {
		return api
	}
	return ""
}

func (w *Workload) ownAPI() record.API { return cmp.Or(w.binding.API, record.Chat) }

// model returns the model that a turn is sent to, or "" for that of its route.
func (w *Workload) model(t workfile.Turn) string {
	switch in := w.design.input; {
	case in == nil || w.design.drawsModel(t):
		return t.Model
	case !in.severalModels():
		return ""
	case w.binding.Model == nil:
		return t.Model
	}
	if model := w.binding.Model(t.Model); model == t.Model || w.api(t) == "" {
		return model
	}
	return ""
}

// typical is that of the rows for the run's own route, if the first rows have any.
func (w *Workload) typical() row {
	own := pass{head: slices.DeleteFunc(slices.Clone(w.pass.head), func(r row) bool { return w.api(r.Turns[0]) != "" })}
	if len(own.head) == 0 {
		return w.pass.typical()
	}
	return own.typical()
}

// route gives a request its API and its model, with the tags that set them apart in the report.
func (w *Workload) route(req *record.Request, t workfile.Turn) {
	req.API, req.Model = w.api(t), w.model(t)
	if req.Model != "" {
		req.Tags = append(req.Tags, "model "+req.Model)
	}
	if w.design.mixed() {
		req.Tags = append(req.Tags, record.RouteTag(cmp.Or(req.API, w.ownAPI())))
	}
}

// dropUnserved plans the phase anew without the file's sessions that need an API which the target lacks.
func (w *Workload) dropUnserved(ctx context.Context) error {
	d, serves := w.design, w.binding.Serves
	unserved := func(api string) bool { return api != "" && !serves(record.API(api)) }
	if serves == nil || d.input == nil || !d.input.Mixed || !slices.ContainsFunc(d.routes(), func(r Route) bool { return unserved(string(r.API)) }) {
		return nil
	}
	in := *d.input
	in.File = new(*in.File)
	in.source = d.input.source.only(func(r row) bool {
		return !slices.ContainsFunc(r.Turns, func(t workfile.Turn) bool { return unserved(t.API) })
	})
	in.Rows = 0
	if err := in.source(0, func(row) bool { in.Rows++; return true }); err != nil {
		return err
	}
	kept, err := newDesign(ctx, d.asked, d.key, &in)
	if err != nil {
		return err
	}
	described := kept.describe(kept.pass)
	w.design, w.pass, w.Phase.Requests, w.Phase.Load = kept, kept.pass, described.Requests, described.Load
	return nil
}

// only keeps some of the rows.
func (src rowSource) only(keep func(row) bool) rowSource {
	return func(from int64, visit func(row) bool) error {
		return src(0, func(r row) bool {
			if !keep(r) {
				return true
			}
			from--
			return from >= 0 || visit(r)
		})
	}
}

// prefixRoutes lists the routes on which a shared prefix has to be primed, since each model has a cache of its own.
func (d *design) prefixRoutes() []Route {
	var routes []Route
	for _, r := range d.routes() {
		if !protocol.NeedsOwnPlan(r.API) && !r.FromFile && !slices.Contains(routes, r) {
			routes = append(routes, r)
		}
	}
	if len(routes) == 0 {
		return []Route{{}}
	}
	return routes
}
