package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// This file tries a target's further routes, once the trial of the first has passed.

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
		return fmt.Errorf("%s lists none of the run's models, which are %s\nhint: it lists %s", e.Shown(), words.List(slices.Compact(wanted), "and"), listing.ModelNames())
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
