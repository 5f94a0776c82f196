package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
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

var errOtherModels = errors.New("it lists none of the run's models")

// meetOthers tries the further routes. Every URL must serve something, and every API that the scenario names must be served.
func (r *Runner) meetOthers(ctx context.Context) error {
	first, router := r.sender, r.sender.router
	ofURL, ofAPI := map[int]error{}, map[record.API]error{}
	for _, s := range router.possible {
		err := r.meetRoute(ctx, s)
		api, named := s.endpoint.API, s.endpoint.Model != ""
		switch {
		case err == nil:
			router.routes = append(router.routes, s)
			first.leastOutput = max(first.leastOutput, s.leastOutput)
			r.journal.note("%s: model %s on %s", s.endpoint.Shown(), s.endpoint.Describe().Model, s.engineName())
		case ctx.Err() != nil, named && api == first.endpoint.API:
			return fmt.Errorf("URL %d: %w", s.place+1, err)
		default:
			ofURL[s.place], ofAPI[api] = cmp.Or(ofURL[s.place], err), cmp.Or(ofAPI[api], err)
		}
	}
	for place := range router.urls {
		if !slices.ContainsFunc(router.routes, func(s *sender) bool { return s.place == place }) {
			return fmt.Errorf("URL %d serves nothing of this run: %w", place+1, cmp.Or(ofURL[place], errors.New("the plan has no request for its route")))
		}
	}
	if err := r.checkServed(ofAPI); err != nil {
		return err
	}
	if err := r.checkOneModel(); err != nil {
		return err
	}
	r.noteServers()
	if len(router.routes) == 1 {
		return nil
	}
	return first.newClient()
}

// meetRoute tries a route with the first of its API's models that its server lists.
func (r *Runner) meetRoute(ctx context.Context, s *sender) error {
	first, e := r.sender, s.endpoint
	stop, err := e.RenewKey(ctx)
	if err != nil {
		return err
	}
	earlier := r.stopRenewing
	r.stopRenewing = func() error { return cmp.Or(earlier(), stop()) }

	var wanted []string
	anyModel := false
	if e.API == first.endpoint.API {
		wanted = []string{first.endpoint.Model}
	}
	for _, use := range r.plan.Routes {
		if cmp.Or(use.API, first.endpoint.API) != e.API {
			continue
		}
		anyModel = anyModel || e.API != first.endpoint.API && (use.Model == "" || use.FromFile)
		if use.Model != "" {
			wanted = append(wanted, use.Model)
		}
	}
	listing := engine.List(ctx, e)
	switch i := slices.IndexFunc(wanted, listing.Lists); {
	case i >= 0:
		e.Model = wanted[i]
	case anyModel && (wanted == nil || listing.ListsAny()):
		e.Model = ""
	case listing.ListsAny() && (r.sender.router.urls > 1 || !first.server.Hosted()) && !first.server.Unlisted:
		e.Model = ""
		return fmt.Errorf("%s: %w, which are %s\nhint: it lists %s", e.Shown(), errOtherModels, words.List(slices.Compact(wanted), "and"), listing.ModelNames())
	default:
		e.Model = wanted[0]
	}
	s.origin, s.lastUnmeasured = first.origin, first.lastUnmeasured
	defer s.close()
	_, err = (&trial{sender: s, plan: r.plan, waitReady: r.options.WaitReady}).run(ctx)
	first.lastUnmeasured = s.lastUnmeasured
	return err
}

// checkServed lets a file's rows go without their route, and says so.
func (r *Runner) checkServed(failures map[record.API]error) error {
	router := r.sender.router
	var told []record.API
	for _, use := range r.plan.Routes {
		api := cmp.Or(use.API, r.sender.endpoint.API)
		why := cmp.Or(failures[api], errors.New("each URL names another route"))
		switch served := router.serves(api); {
		case !served && !use.FromFile:
			return fmt.Errorf("the %s route is not served: %s\nhint: give its kind a model in the scenario, or its server as a further --url", api, withoutHint(why))
		case !served && !slices.Contains(told, api):
			told = append(told, api)
			r.journal.find("route-not-served", "", "the file's %s requests are left out; give their server as a further --url. %s", api, withoutHint(why))
		case use.FromFile || use.Model == "" || router.lists(use.Model):
		case r.sender.server.Hosted():
			r.journal.find("model-not-listed", "", "the server does not list the model %q: it may be serving another", use.Model)
		default:
			return fmt.Errorf("no server lists the model %q\nhint: the first lists %s", r.Redact(use.Model), r.sender.server.ModelNames())
		}
	}
	return nil
}

// withoutHint leaves out advice on flags that reach only the run's own route.
func withoutHint(err error) string {
	text, _, _ := strings.Cut(err.Error(), "\nhint: ")
	return text
}

// checkOneModel refuses to deal the requests that name no model to different ones: an embedder may also rank, and a reranker embed.
func (r *Runner) checkOneModel() error {
	router := r.sender.router
	for _, use := range r.plan.Routes {
		if use.API == "" || !router.serves(use.API) || use.Model != "" && router.lists(use.Model) {
			continue
		}
		able := router.able(scenarios.Route{API: use.API})
		for _, i := range able[1:] {
			if a, b := router.routes[able[0]], router.routes[i]; a.endpoint.Model != b.endpoint.Model {
				return fmt.Errorf("URL %d answers on the %s route with the model %q, and URL %d with %q\nhint: end each URL with the route that it is for, such as /v1/embeddings, or give each kind its model",
					a.place+1, use.API, a.endpoint.Describe().Model, b.place+1, b.endpoint.Describe().Model)
			}
		}
	}
	return nil
}

// noteServers says what only the first of several servers shows, and keeps the run from claiming more of them all.
func (r *Runner) noteServers() {
	first, router := r.sender, r.sender.router
	if router.urls == 1 {
		return
	}
	r.journal.find("several-urls", "", "sessions are dealt in turn to %d URLs. The engine's settings and telemetry are those of the first; --scrape adds the others'.", router.urls)
	for _, s := range router.routes[1:] {
		peer := router.routes[slices.IndexFunc(router.routes, func(other *sender) bool { return other.endpoint.API == s.endpoint.API })]
		own, theirs := &peer.server.Identity, s.server.Identity
		if s.engineName() != peer.engineName() || own.Weights != theirs.Weights && s.endpoint.Model == peer.endpoint.Model {
			r.journal.find("servers-differ", "", "URL %d has another engine, version or file of weights than URL %d: %s, against %s", s.place+1, peer.place+1, s.engineName(), peer.engineName())
		}
		if peer != first {
			continue
		}
		if own.CacheCounts == report.CountsTrue || theirs.CacheCounts == report.CountsFalse {
			own.CacheCounts = theirs.CacheCounts
		}
		own.Simulated = own.Simulated || theirs.Simulated
		own.CacheBlockTokens = max(own.CacheBlockTokens, theirs.CacheBlockTokens)
		if theirs.ContextTokens > 0 {
			own.ContextTokens = min(cmp.Or(own.ContextTokens, theirs.ContextTokens), theirs.ContextTokens)
		}
	}
}
