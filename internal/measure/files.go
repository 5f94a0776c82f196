package measure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// This file holds what only the server can settle of a plan's datasets and traces.

func (r *Runner) files() (files []report.WorkloadFile) {
	for _, f := range r.plan.Files {
		files = append(files, report.WorkloadFile{Name: f.Name, Format: f.Format, Requests: f.Requests, Digest: f.Digest, Corrections: f.Corrections})
	}
	return files
}

// namedModels returns the models that the plan names for its own route, a file's by how common they are. "" stands for rows that name none.
func namedModels(plan *scenarios.Plan) (names []string) {
	for _, use := range plan.Routes {
		if cmp.Or(use.API, plan.API) == plan.API || use.API == record.Chat && plan.API == "" {
			names = append(names, use.Model)
		}
	}
	if slices.ContainsFunc(plan.Routes, func(use scenarios.Route) bool { return use.API != "" || !use.FromFile }) {
		return names
	}
	requests := map[string]int{}
	for _, f := range plan.Files {
		unnamed := int(f.Requests)
		for name, n := range f.Models {
			requests[name] += n
			unnamed -= n
		}
		if unnamed > 0 {
			requests[""] += unnamed
		}
	}
	return commonestFirst(requests)
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// rowsModel sends a row to the model that it names if the server lists that, and otherwise to the run's.
// Where the server lists none of them, there are no models to tell apart.
func (r *Runner) rowsModel() func(named string) string {
	server, router := r.sender.server, r.sender.router
	some := slices.ContainsFunc(server.FileModels, router.lists)
	return func(named string) string {
		if router.lists(named) {
			return named
		} else if some {
			return server.Model
		}
		return ""
	}
}

// noteModels tells where a row does not go to its model, or not to the one that the user named.
func (r *Runner) noteModels() {
	const most = 20
	server := r.sender.server
	var all []string
	elsewhere := 0
	for _, f := range r.plan.Files {
		var replaced []string
		requests := 0
		for _, name := range commonestFirst(f.Models) {
			switch {
			case name == server.Model:
			case f.SeveralModels && r.sender.router.lists(name):
				elsewhere += f.Models[name]
			default:
				replaced = append(replaced, fmt.Sprintf("%q (%s)", name, words.Count(f.Models[name])))
				requests += f.Models[name]
			}
		}
		if len(replaced) > most {
			replaced = append(replaced[:most], fmt.Sprintf("%d more", len(replaced)-most))
		}
		if replaced != nil {
			all = append(all, fmt.Sprintf("%s of %s that name %s", words.Plural(requests, "request"), f.Name, words.List(replaced, "or")))
		}
	}
	if elsewhere > 0 && r.options.Endpoint.Model != "" {
		r.journal.find("file-models", "", "the row's own model is asked in %s, in place of --model; --ignore-columns model sends all to that one",
			words.Plural(elsewhere, "request"))
	}
	if all != nil {
		r.journal.find("file-models-replaced", "", "the model %q answers %s. Rows go to their own models only if the server lists them, "+
			"and --model takes the place of a file's only one.", r.sender.endpoint.Describe().Model, words.List(all, "and"))
	}
}

// noteRoute tells what a route that only the URL chose leaves out. The plan tells of one that it chose.
func (r *Runner) noteRoute() {
	var requests int64
	for _, f := range r.plan.Files {
		requests += f.MessageFields
	}
	if api := r.sender.server.API; requests > 0 && r.plan.API == "" && api != record.Chat {
		r.journal.find("file-route", "", "the %s route leaves out %s; a message has further fields in %s",
			api, protocol.LeftOut(api), words.Plural(requests, "request"))
	}
}

// noteUnreached tells of the phases whose time ended before their file did.
func (r *Runner) noteUnreached() {
	for _, p := range r.phases {
		if left := p.FileRequests - p.ended; left > 0 && p.ended > 0 {
			p.find("file-rows-unsent", "the phase ended after %s of its file's %s, and left out %s",
				words.Count(p.ended), words.Plural(p.FileRequests, "request"), words.Count(left))
		}
	}
}

// noteUnforced tells of a grammar or a route that the plan could not know of.
func (r *Runner) noteUnforced() {
	var unforced int64
	for _, s := range r.sender.router.routes {
		unforced += s.unforced.Load()
	}
	if slices.ContainsFunc(r.sender.router.routes, func(s *sender) bool { return s.unforceable.Load() }) {
		r.journal.find("length-not-forced", "", "the length was only a cap, since the %s route has no way to force one", record.Messages)
	}
	if unforced > 0 {
		r.journal.find("length-not-forced", "", "the length was only a cap in %s with %s, unmeasured ones included, since an answer "+
			"that is forced past the end of a grammar or a tool call can abort the engine", words.Plural(unforced, "request"), cmp.Or(protocol.Grammar(r.options.Endpoint.ExtraBody), "tools"))
	}
}
