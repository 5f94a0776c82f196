package measure_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
)

// wantGroups holds the number of requests that succeeded in each group against a least one.
func (r result) wantGroups(phase string, least map[string]int64) {
	r.t.Helper()
	groups := r.phase(phase).Groups
	for name, n := range least {
		if i := slices.IndexFunc(groups, func(g report.Group) bool { return g.Name == name }); i < 0 || groups[i].Requests.OK < n {
			r.t.Errorf("phase %s has no group %q with %d successes", phase, name, n)
		}
	}
}

// serving refuses the other routes, as llama.cpp does.
func serving(route string) front {
	return func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		other := !strings.HasSuffix(r.URL.Path, route)
		if other {
			http.Error(w, "not here", http.StatusNotImplemented)
		}
		return other
	}
}

func TestEachURLIsPrimedAndKeepsItsSessions(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, first := simulate(t, sim.Config{})
		other, second := simulate(t, sim.Config{})
		o.Endpoint.MoreURLs, o.Endpoint.SessionHeader = []string{other.Endpoint.URL}, "X-Session"
		r := measured(t, planOf(t, "", "requests=6", "cache=warm", "cache.pool=3", "workload.output_tokens=2"), o)
		if p := r.wantVerdict("warm", report.Confirmed); *p.Cache.HitRate < 0.8 || p.Plan.Counters != nil {
			t.Errorf("the hit rate is %v, and the counters are %+v", *p.Cache.HitRate, p.Plan.Counters)
		}
		r.wantGroups("warm", map[string]int64{"url 1": 3, "url 2": 3})

		o.Dir = ""
		r = measured(t, planOf(t, "", "requests=12", "workload.turns=3", "workload.output_tokens=2", "arrival.concurrency=2"), o)
		places := map[string]string{}
		for i, log := range []*sim.Log{first, second} {
			for _, e := range log.Entries() {
				places[e.ID] = fmt.Sprint(i, " ", e.Header.Get("X-Session"))
			}
		}
		sessions, keys := map[int64]string{}, map[string]bool{}
		for _, rec := range r.measured() {
			place := places[rec.ID]
			if earlier, ok := sessions[rec.Session]; ok && earlier != place || !slices.Contains(rec.Tags, fmt.Sprint("url ", place[0]-'0'+1)) {
				t.Errorf("session %d went to %q, and then with the tags %v to %q", rec.Session, earlier, rec.Tags, place)
			}
			sessions[rec.Session], keys[place[2:]] = place, true
		}
		if len(keys) != 4 {
			t.Errorf("four sessions have the headers %v", keys)
		}
	})
}

func TestModelsAreMixedByWeightAndGoWhereTheyAreListed(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{Model: "big"})
		refusal(t, planOf(t, "", "workload.models=big,small"), o, `no server lists the model "small"`)
		other, _ := simulate(t, sim.Config{Model: "small"})
		o.Endpoint.MoreURLs = []string{other.Endpoint.URL}
		refusal(t, planOf(t, ""), o, "URL 2 serves nothing", `"small"`)
		r := measured(t, planOf(t, "", "requests=40", "workload.models=big=3,small", "workload.output_tokens=1", "cache=warm", "cache.shared_prefix=0.9", "workload.input_tokens=256"), o)
		r.wantAllOK()
		r.wantVerdict("warm", report.Confirmed)
		r.wantGroups("warm", map[string]int64{"model big": 24, "url 1": 24, "model small": 5, "url 2": 5})
	})
}

func TestAMixOfRoutesFindsItsServers(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		plan := planOf(t, "rag-service", "requests=18", "workload.input_tokens=48", "workload.output_tokens=2", "arrival.concurrency=2")
		o, _ := simulate(t, sim.Config{}, serving("/chat/completions"))
		for _, route := range []string{"embeddings", "rerank"} {
			refusal(t, plan, o, "the "+route+" route is not served")
			other, _ := simulate(t, sim.Config{Model: route}, serving(route))
			o.Endpoint.MoreURLs = append(o.Endpoint.MoreURLs, other.Endpoint.URL)
		}
		r := measured(t, plan, o)
		r.wantAllOK()
		r.wantFinding("prompt-length", false)
		r.wantVerdict("mixed", report.Confirmed)
		r.wantGroups("mixed", map[string]int64{"route chat": 2, "route embeddings": 2, "route rerank": 2, "url 3": 2})
		if got := r.Run.Target.RouteSummary(); !strings.Contains(got, "embeddings on embeddings, rerank on rerank") {
			t.Errorf("the routes are %q", got)
		}

		o.Dir = ""
		both, _ := simulate(t, sim.Config{Model: "both"})
		o.Endpoint.MoreURLs[1] = both.Endpoint.URL
		refusal(t, plan, o, `URL 2 answers on the embeddings route with the model "embeddings", and URL 3 with "both"`)
	})
}

func TestAFileOfSeveralRoutes(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "batch.jsonl")
	rows := `{"url":"/v1/embeddings","body":{"model":"e","input":["one","two"]}}
{"url":"/v1/chat/completions","body":{"model":"m","messages":[{"role":"user","content":"Hi"}],"max_tokens":2}}
{"url":"/v1/completions","body":{"model":"m","prompt":"Once","max_tokens":2}}
`
	if err := os.WriteFile(file, bytes.Repeat([]byte(rows), 2), 0o666); err != nil {
		t.Fatal(err)
	}
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{})
		r := measured(t, planOf(t, "", "workload.dataset="+file), o)
		r.wantAllOK()
		r.wantGroups("cold", map[string]int64{"route chat": 2, "route embeddings": 2, "route completions": 2})

		o.Dir = ""
		for range 2 {
			other, _ := simulate(t, sim.Config{})
			o.Endpoint.MoreURLs = append(o.Endpoint.MoreURLs, other.Endpoint.URL)
		}
		reached := map[string]bool{}
		for _, rec := range measured(t, planOf(t, "", "workload.dataset="+file, "requests=36"), o).measured() {
			reached[fmt.Sprint(rec.Tags)] = true
		}
		if len(reached) != 9 {
			t.Errorf("three routes in turn on three URLs gave only %v", reached)
		}

		o, _ = simulate(t, sim.Config{}, serving("completions"))
		r = measured(t, planOf(t, "", "workload.dataset="+file), o)
		r.wantFinding("route-not-served", true)
		if c := r.phase("cold").Requests; c.Planned != 4 || c.OK != 4 {
			t.Errorf("without the embeddings, the requests are %+v", c)
		}
	})
}
