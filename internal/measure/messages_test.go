package measure_test

import (
	"bytes"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

const (
	citySchema  = `{"type":"object","properties":{"city":{"type":"string","enum":["Paris","Rome"]}},"required":["city"],"additionalProperties":false}`
	weatherTool = `[{"name":"get_weather","description":"Weather in a city","parameters":` + citySchema + `}]`
)

// On this route the simulator caches only what is marked, as Anthropic does.
func TestMessagesMarksWhatIsReusedAndPaysForIt(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		trace := fileOf(t, "trace.jsonl", `{"timestamp":0,"input_length":300,"output_length":2,"hash_ids":[1,2,3,4,5]}
{"timestamp":1000,"input_length":400,"output_length":2,"hash_ids":[1,2,3,4,6,7,8]}`)
		plan := planOf(t, `{api: messages, price: {input: 1, cached_input: 0.1, cache_write: 2, output: 0}, defaults: {workload: {output_tokens: 2}}, phases: [
			{name: cold, requests: 3, workload: {system: Be brief.}},
			{name: whole, requests: 3, cache: warm, workload: {system: Be brief.}},
			{name: prefix, requests: 3, cache: {state: warm, shared_prefix: 0.8}},
			{name: turns, requests: 6, workload: {turns: 6}},
			{name: blocks, workload: {trace: "`+trace+`", block_size: 64, time_unit: ms}}]}`)
		o, _ := simulate(t, sim.Config{NoMetrics: true, Strict: true, Refuse: []string{"temperature"}})
		r := measured(t, plan, o)
		r.wantAllOK()
		for _, p := range r.Phases {
			r.wantVerdict(p.Name, report.Confirmed)
		}
		for _, rec := range r.measured() {
			if off := value(rec.InputTokens) - rec.AskedInput; rec.Turn == 0 && max(off, -off) > 4 || !rec.NaturalStop {
				t.Errorf("%s: a prompt of %d tokens had %d; natural stop: %v", rec.Phase, rec.AskedInput, value(rec.InputTokens), rec.NaturalStop)
			}
			if written := value(rec.CacheWriteTokens); (written > 0) != (rec.Phase == "blocks" || rec.Phase == "turns" && rec.Turn < 5) {
				t.Errorf("%s, turn %d wrote %d tokens to the cache", rec.Phase, rec.Turn, written)
			}
		}
		s := r.Spent
		want := (float64(s.InputTokens+s.CacheWriteTokens) - 0.9*float64(s.CachedTokens)) / 1e6
		if off := value(s.Cost) - want; s.CacheWriteTokens == 0 || max(off, -off) > 1e-12 {
			t.Errorf("%+v cost %v, want %v", s, value(s.Cost), want)
		}

		o, _ = simulate(t, sim.Config{})
		r = measured(t, planOf(t, "", "api=messages", "workload.turns=2", "workload.input_tokens=1000", "price=input=1,output=0,cache_write=50", "limits.total_cost=0.2"), o)
		if cost := value(r.Spent.Cost); r.Status != report.Partial || cost > 0.2 || cost < 0.05 {
			t.Errorf("under a cap of 0.2 the run is %s, and cost %v", r.Status, cost)
		}
	})
}

func TestCallsAreCarriedAndCheckedOnEveryRoute(t *testing.T) {
	t.Parallel()
	for api, result := range map[string]string{"chat": `"tool_call_id":"call_`, "responses": `"function_call_output","call_id":"call_`, "messages": `"tool_use_id":"toolu_`} {
		for _, stream := range []string{"true", "false"} {
			simtest.Run(t, func(t *simtest.T) {
				most := 0
				o, _ := simulate(t, sim.Config{NoMetrics: true, Faults: []sim.Fault{{Kind: sim.FaultInvalid, Every: 3}}}, func(_ http.ResponseWriter, _ *http.Request, body []byte) bool {
					most = max(most, bytes.Count(body, []byte(result)))
					return false
				})
				r := measured(t, planOf(t, "", "api="+api, "stream="+stream, "requests=3", "workload.turns=3", "workload.tools="+weatherTool, "workload.tool_choice=required"), o)
				r.wantAllOK()
				if v := r.Phases[0].Validity; most != 2 || v == nil || *v != (report.Validity{Share: v.Share, Checked: 3, Valid: 2, WrongTool: 1, WithToolCalls: 3}) {
					t.Errorf("%s, stream %s: a history had %d results, and the answers are %+v", api, stream, most, v)
				}
			})
		}
	}
}

func TestANewSchemaIsTimedApart(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{NoMetrics: true, FirstToken: 10 * time.Millisecond, SchemaCompile: time.Second})
		r := measured(t, planOf(t, `{defaults: {requests: 6, warmup: 0, workload: {json_schema: `+citySchema+`}}, phases: [
			{name: both, workload: {new_schemas: 0.5}}, {name: cut, workload: {output_tokens: 3}}]}`), o)
		both := r.phase("both")
		for tag, want := range map[string]float64{record.NewSchemaTag: 1010, record.RepeatedSchemaTag: 10} {
			i := slices.IndexFunc(both.Groups, func(g report.Group) bool { return g.Name == tag })
			if i < 0 || both.Groups[i].Requests.OK != 3 || value(both.Groups[i].TTFT.Mean) != want {
				t.Errorf("the groups are %+v, want three requests with a %s and a TTFT of %v ms", both.Groups, tag, want)
			}
		}
		if cut := r.phase("cut").Validity; both.Validity.Valid != 6 || cut.CutByCap != 6 || value(cut.Share) != 0 {
			t.Errorf("the answers are %+v, and under a short cap %+v", both.Validity, cut)
		}

		o, _ = simulate(t, sim.Config{Refuse: []string{"response_format"}})
		refusal(t, planOf(t, "", "workload.json_schema="+citySchema), o, "did not take a request with", "response_format")
	})
}
