package measure_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func datasetOf(t testing.TB, rows string) string {
	return "workload.dataset=" + fileOf(t, "rows.jsonl", rows)
}

// adapters serves a model with two adapters, and keeps the model that each request asked for, by its id.
func adapters(t *simtest.T) (measure.Options, *sync.Map) {
	asked := new(sync.Map)
	return at(t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Model string }
		switch {
		case r.URL.Path == "/v1/models":
			fmt.Fprint(w, `{"data":[{"id":"base"},{"id":"a","parent":"base"},{"id":"b","parent":"base"}]}`)
		case r.URL.Path == "/v1/chat/completions" && json.NewDecoder(r.Body).Decode(&body) == nil:
			asked.Store(r.Header.Get("X-Request-Id"), body.Model)
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"So"},"finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n")
		default:
			http.NotFound(w, r)
		}
	}))), asked
}

func TestRowsReachTheirModels(t *testing.T) {
	for _, c := range []struct {
		rows, flag, asked, groups string
		replaced                  bool
	}{
		{rows: "a b a x", asked: "[a b a base]", groups: "model a 2;model b 1;model base 1;", replaced: true},
		{rows: "a b", flag: "base", asked: "[a b]", groups: "model a 1;model b 1;"},
		{rows: "a a", asked: "[a a]"},
		{rows: "a a", flag: "base", asked: "[base base]", replaced: true},
		{rows: "x y", asked: "[base base]", replaced: true},
	} {
		simtest.Subtest(t, c.rows+" "+c.flag, func(t *simtest.T) {
			o, asked := adapters(t)
			o.Endpoint.Model = c.flag
			rows := regexp.MustCompile(`\w`).ReplaceAllString(c.rows, `{"model":"$0","prompt":"Why?","output_tokens":1}`)
			plan := planOf(t, "", datasetOf(t, rows), "warmup=0")
			r := measured(t, plan, o)
			r.wantFinding("file-models-replaced", c.replaced)
			r.wantFinding("file-models", c.flag != "" && c.groups != "")
			groups := ""
			for _, g := range r.Phases[0].Groups {
				groups += fmt.Sprintf("%s %d;", g.Name, g.Requests.OK)
			}
			var models []any
			for _, rec := range slices.SortedFunc(slices.Values(r.measured()), func(a, b *record.Record) int { return cmp.Compare(a.Seq, b.Seq) }) {
				model, _ := asked.Load(rec.ID)
				models = append(models, model)
			}
			if groups != c.groups || fmt.Sprint(models) != c.asked {
				t.Errorf("the groups are %q, and the server was asked for %v", groups, models)
			}
		})
	}
}

func TestADatasetThatRepeatsItselfIsAConfirmedReplay(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{})
		var rows strings.Builder
		for i := range 3 {
			fmt.Fprintf(&rows, `{"system":%q,"prompt":"Question %d","id":1}`, strings.Repeat("A river runs by the mill. ", 100), i)
		}
		r := measured(t, planOf(t, "", datasetOf(t, rows.String()), "cache.state=replay", "workload.output_tokens=2"), o)
		if c := r.wantVerdict("replay", report.Confirmed).Cache; value(c.HitRate) < 0.6 || math.Abs(value(c.Reusable)-value(c.HitRate)) > 0.03 {
			t.Errorf("%.3f was reusable, and %.3f hit", value(c.Reusable), value(c.HitRate))
		}
		r.wantFinding("file-keys-unused", true)
	})
}

func TestHitsThatThePlanCannotExplainAreNotDenied(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{Preamble: strings.Repeat("A gateway puts this first. ", 60), NoTokenize: true})
		r := measured(t, planOf(t, "", datasetOf(t, `{"prompt":"Why?"}{"prompt":"How?"}`), "cache.state=replay"), o)
		if reason := r.wantVerdict("replay", report.Unverified).Cache.Reason; !strings.Contains(reason, "of the input cached") {
			t.Errorf("the reason is %q", reason)
		}
		r.wantFinding("cache-unverified", true)
	})
}

func TestRowsThatTimeLeftUnsentAreCounted(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{FirstToken: time.Second})
		r := measured(t, planOf(t, "", datasetOf(t, strings.Repeat(`{"prompt":"Why?","output_tokens":1}`, 10)), "duration=2.5s"), o)
		if !strings.Contains(fmt.Sprint(r.Findings), "after 3 of its file's 10 requests, and left out 7") {
			t.Errorf("the findings are %v", r.Findings)
		}
	})
}

func TestAPreviewShowsTheBodiesOfTheRun(t *testing.T) {
	nonce := regexp.MustCompile(`"content":"(\S+\s){6}`)
	simtest.Run(t, func(t *simtest.T) {
		var sent []string
		o, _ := simulate(t, sim.Config{}, func(_ http.ResponseWriter, _ *http.Request, body []byte) bool {
			sent = append(sent, nonce.ReplaceAllString(string(body), ""))
			return false
		})
		o.Endpoint.ExtraBody = []byte(`{"guided_regex":"a+"}`)
		plan := planOf(t, "", sized("3", "100", "4")...)
		var out bytes.Buffer
		t.Must(measure.Preview(t.Context(), plan, o, 2, &out))
		sent = nil
		r := measured(t, plan, o)
		r.wantFinding("length-not-forced", true)
		shown := strings.Split(nonce.ReplaceAllString(strings.TrimSpace(out.String()), ""), "\n")
		if len(shown) != 2 || !slices.Contains(sent, shown[0]) || !slices.Contains(sent, shown[1]) {
			t.Errorf("the preview is\n%s\nand the run sent\n%s", out.String(), strings.Join(sent, "\n"))
		}
	})
}

// An answer that is forced past the end of its grammar aborts llama.cpp.
func TestRealLlamaOutlivesGrammars(t *testing.T) {
	const schema = `"response_format":{"type":"json_schema","json_schema":{"name":"a","schema":{"type":"boolean"}}}`
	const tool = `"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object","properties":{}}}}],"tool_choice":"required"`
	url := enginetest.Llama(t, enginetest.LlamaOptions{}).URL
	for name, c := range map[string]struct{ row, extra string }{
		"a row's schema":           {row: "," + schema},
		"a row that forces itself": {row: `,"ignore_eos":true,` + schema},
		"a row's forced tool":      {row: "," + tool},
		"an extra body's grammar":  {extra: `{"grammar":"root ::= \"yes\""}`},
	} {
		t.Run(name, func(t *testing.T) {
			o := at(url)
			o.Endpoint.ExtraBody = []byte(c.extra)
			r := measured(t, planOf(t, "", datasetOf(t, `{"prompt":"Is water wet?","output_tokens":24`+c.row+"}"), "warmup=0"), o)
			r.wantAllOK()
			r.wantFinding("output-short", false)
			if rec := r.measured()[0]; !rec.NaturalStop {
				t.Errorf("the length was forced: %+v", rec)
			}
		})
	}
	t.Run("token ids", func(t *testing.T) {
		r := measured(t, planOf(t, "", datasetOf(t, `{"input_ids":[504,2476,3934],"output_tokens":4}`), "api=completions", "warmup=0"), at(url))
		r.wantAllOK()
		r.wantLengths(true)
	})
}
