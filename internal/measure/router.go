package measure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

const maxURLs = 32

// A router shares a run's requests among the APIs of its plan and the URLs of its target. Each pair of
// those is a route, with a sender for its trial. The run's own sender is the first, and sends all the load.
type router struct {
	urls int
	// possible holds the further routes before they are tried, and routes all that work.
	possible, routes []*sender
	// rotation moves every session on by so many URLs.
	rotation atomic.Int64
	choices  sync.Map // the places in routes, by scenarios.Route
}

// newRouter checks the settings of every route. A URL that names a route is for that one alone.
func newRouter(first *sender, plan *scenarios.Plan, settings endpoint.Settings) (*router, error) {
	urls := append([]string{settings.URL}, settings.MoreURLs...)
	if len(urls) > maxURLs {
		return nil, fmt.Errorf("a target has at most %d URLs", maxURLs)
	}
	if len(urls) > 1 && slices.ContainsFunc(plan.Phases, func(p *scenarios.Phase) bool { return p.Engine != nil }) {
		return nil, errors.New("an engine-cold phase starts one server, and the target has several URLs\nhint: give one --url")
	}
	apis := []record.API{first.endpoint.API}
	for _, use := range plan.Routes {
		if use.API != "" && !slices.Contains(apis, use.API) {
			apis = append(apis, use.API)
		}
	}
	r := &router{urls: len(urls), routes: []*sender{first}}
	for place, url := range urls {
		for i, api := range apis {
			if named := endpoint.APIOf(url); place+i == 0 || named != "" && named != api && len(apis) > 1 {
				continue
			}
			own := settings
			own.URL, own.API, own.FileModels = url, api, nil
			if i > 0 {
				own.ExtraBody = nil // It was written for the run's own route.
			}
			e, err := endpoint.New(own)
			if err != nil {
				return nil, fmt.Errorf("URL %d: %w", place+1, err)
			}
			same := func(s *sender) bool { return s.endpoint.Config().URL == e.Config().URL }
			if same(first) || slices.ContainsFunc(r.possible, same) {
				return nil, fmt.Errorf("URL %d leads to %s, as an earlier one does\nhint: give each server once", place+1, e.Shown())
			}
			r.possible = append(r.possible, &sender{endpoint: e, budget: first.budget, journal: first.journal, timing: first.timing, place: place})
		}
	}
	return r, nil
}

// reset forgets what was tried.
func (r *router) reset() {
	r.routes = r.routes[:1]
	r.choices.Clear()
}

// describe lists the routes, if there are several.
func (r *router) describe() (all []report.Route) {
	if len(r.routes) == 1 {
		return nil
	}
	for _, s := range r.routes {
		all = append(all, report.Route{Place: s.place + 1, URL: s.endpoint.Shown(), API: s.endpoint.API, Model: s.endpoint.Describe().Model})
	}
	return all
}

func (r *router) redact(text string) string {
	for _, s := range slices.Concat(r.routes[:1], r.possible) {
		text = s.endpoint.Secrets.Redact(text)
	}
	return text
}

// lists reports whether any server of the target has a model.
func (r *router) lists(model string) bool {
	return slices.ContainsFunc(r.routes, func(s *sender) bool { return s.server.Lists(model) })
}

func (r *router) serves(api record.API) bool {
	return slices.ContainsFunc(r.routes, func(s *sender) bool { return s.endpoint.API == api })
}

// servers has one route of each URL.
func (r *router) servers() []*sender {
	return slices.CompactFunc(slices.Clone(r.routes), func(a, b *sender) bool { return a.place == b.place })
}

// choose deals the sessions in turn to the routes that can answer a request, and tags it with its URL.
func (r *router) choose(request *record.Request, session int64) int {
	use := scenarios.Route{API: cmp.Or(request.API, r.routes[0].endpoint.API), Model: request.Model}
	known, ok := r.choices.Load(use)
	if !ok {
		known, _ = r.choices.LoadOrStore(use, r.able(use))
	}
	able := known.([]int)
	n := uint64(len(able))
	chosen := able[(uint64(session+r.rotation.Load())+firstOfDeal(uint64(session)/n))%n]
	if r.urls > 1 {
		request.Tags = append(slices.Clip(request.Tags), record.URLTag(r.routes[chosen].place+1))
	}
	return chosen
}

// firstOfDeal scatters the URL at which each round of dealing starts, from 0 for the first. With a fixed one,
// a file whose rows alternate between two routes would send each route's to one URL.
func firstOfDeal(round uint64) uint64 {
	x := round * 0x9e3779b97f4a7c15
	return (x ^ x>>31) * 0xbf58476d1ce4e5b9 >> 32
}

// able prefers the routes whose servers list the model.
func (r *router) able(use scenarios.Route) (places []int) {
	first := r.routes[0].endpoint
	if use.API == first.API {
		use.Model = cmp.Or(use.Model, first.Model)
	}
	var others []int
	for i, s := range r.routes {
		switch {
		case s.endpoint.API != use.API:
		case s.endpoint.Model == use.Model || s.server.Lists(use.Model):
			places = append(places, i)
		default:
			others = append(others, i)
		}
	}
	if places == nil && others == nil {
		return []int{0}
	} else if places == nil {
		return others
	}
	return places
}
