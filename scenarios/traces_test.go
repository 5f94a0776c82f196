package scenarios_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// wekaTrace has sessions that grow, now and then lose their end, start a sub-agent after the third turn, and compact after the sixth.
func wekaTrace(sessions, firstBlocks int) string {
	random := rand.New(rand.NewPCG(5, 6))
	var b strings.Builder
	for range sessions {
		id := 0
		grown := func(ids []string, blocks int) []string {
			for range blocks {
				id++
				ids = append(ids[:len(ids):len(ids)], fmt.Sprint(id))
			}
			return ids
		}
		request := func(at int, ids []string) string {
			return fmt.Sprintf(`{"t":%d,"type":"n","in":%d,"out":200,"api_time":2,"hash_ids":[%s]}`, at, 64*len(ids)+random.IntN(64), strings.Join(ids, ","))
		}
		var requests []string
		ids := grown(nil, firstBlocks)
		for turn := range 8 {
			requests = append(requests, request(100*turn, ids))
			switch turn {
			case 2:
				requests = append(requests, `{"t":210,"type":"subagent","requests":[`+request(0, grown(nil, firstBlocks/2))+"]}")
			case 5:
				ids = ids[:firstBlocks/2]
			}
			ids = grown(ids[:len(ids)-random.IntN(2)], 2+random.IntN(firstBlocks/8))
		}
		fmt.Fprintf(&b, `{"block_size":64,"tool_tokens":%d,"requests":[%s]}`+"\n", 16*firstBlocks, strings.Join(requests, ","))
	}
	return b.String()
}

// hitRates returns a workload's input tokens, and the shares of them that the plan calls reusable and that a cache serves.
func hitRates(w *scenarios.Workload) (tokens, planned, served float64) {
	c := cache{}
	for _, s := range measured(w) {
		for _, req := range play(s) {
			tokens += float64(len(tokenize(req.Messages)))
			planned += float64(req.ReusableTokens)
			served += float64(c.serve(req))
		}
	}
	return tokens, planned / tokens, served / tokens
}

func expectNear(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if got < want-within || got > want+within {
		t.Errorf("%s = %.4g, want %.4g", what, got, want)
	}
}

func TestScaleKeepsTheSharingOfBlocks(t *testing.T) {
	trace := "workload.trace=" + write(t, "weka.json", wekaTrace(2, 100))
	tokens, planned, served := hitRates(workload(t, trace))
	expectNear(t, "the share served", served, planned, 0.003)

	w := workload(t, trace, "workload.scale=0.13")
	fewer, scaledPlan, scaledServed := hitRates(w)
	expectNear(t, "the share of the tokens", fewer/tokens, 0.13, 0.001)
	expectNear(t, "the scaled share planned", scaledPlan, planned, 0.012)
	expectNear(t, "the scaled share served", scaledServed, planned, 0.012)
	expect(t, "an answer's length", measured(w)[0].First.OutputTokens, 26)
	expect(t, "a length that was asked for", measured(workload(t, trace, "workload.scale=0.13", "workload.output_tokens=50"))[0].First.OutputTokens, 50)
	expect(t, "the digest at a scale of 1", load(t, "", trace, "workload.scale=1").Digest, load(t, "", trace).Digest)
	expect(t, "digests of two scales", distinct([]string{load(t, "", trace, "workload.scale=0.5").Digest, load(t, "", trace).Digest}), 2)
}

func TestScaleKeepsTheSharingOfText(t *testing.T) {
	var shared, own strings.Builder
	for i := range 3000 {
		fmt.Fprint(&shared, "é", i, " ")
		fmt.Fprint(&own, "w", i, " ")
	}
	row := `{"timestamp_ms":0,"prompt":"` + shared.String()
	all := measured(workload(t, "workload.trace="+write(t, "t", row+`"}`+row+own.String()+`"}`), "workload.scale=0.1"))
	expect(t, "the second prompt starts with the first", strings.HasPrefix(text(all[1]), text(all[0])), true)
	_, rest := nonce(text(all[1]))
	expectNear(t, "the share of the text", float64(len(rest))/float64(shared.Len()+own.Len()), 0.1, 0.003)
}

func TestMaxIdleCapsPausesAndGaps(t *testing.T) {
	delay := func(r record.Request) time.Duration { return r.Delay }
	w := workload(t, "workload.trace="+write(t, "weka.json", wekaTrace(1, 8)), "workload.speedup=2", "workload.max_idle=45s")
	expectAll(t, "pauses", each(play(measured(w)[0])[:5], delay), 0, 45*time.Second, 45*time.Second, 4*time.Second, 44*time.Second)

	trace := write(t, "t", "timestamp_s,input_tokens,output_tokens\n0,50,1\n1,50,1\n3600,50,1\n3601,50,1\n9000,50,1\n")
	w = workload(t, "workload.trace="+trace, "workload.max_idle=2s", "duration=5s")
	expectAll(t, "arrivals", each(measured(w), milliseconds), 0, 1000, 3000, 4000)
}

func TestAgentsLoadIsSessionsAtOnce(t *testing.T) {
	span := `{"trace_id":"%d","start_time":%[1]d,"end_time":9,"attributes":{"gen_ai.usage.input_tokens":50,"gen_ai.usage.output_tokens":5}}`
	weka := "workload.trace=" + write(t, "weka.json", wekaTrace(4, 8))
	spans := "workload.trace=" + write(t, "spans.json", fmt.Sprintf(span, 0)+fmt.Sprintf(span, 1))
	plain := "workload.trace=" + write(t, "t", "timestamp_s,input_tokens,output_tokens\n0,50,1\n1,50,1\n")
	for _, c := range []struct{ trace, setting, want string }{
		{weka, "seed=1", "closed 1"}, {weka, "arrival.concurrency=3", "closed 3"}, {weka, "arrival.rate=2", "poisson 0"},
		{spans, "seed=1", "trace 0"}, {spans, "arrival.concurrency=2", "closed 2"}, {plain, "arrival.concurrency=2", "trace 2"},
	} {
		l := load(t, "", c.trace, c.setting).Phases[0].Load
		expect(t, c.trace+" "+c.setting, fmt.Sprint(l.Arrival, " ", l.Concurrency), c.want)
	}
	search := write(t, "s.yaml", "phases: [{duration: 1m, objectives: {ttft: 1s}, search: {by: concurrency, to: 8}}]")
	expect(t, "the search", load(t, search, weka).Phases[0].Search.Setting, "concurrency")
	_, err := scenarios.Load(t.Context(), search, overrides("workload.trace="+write(t, "w", `{"requests":[{"t":0}]}`))...)
	expectError(t, err, "a request needs in and out")
}

func TestAWholePromptReusesWhatTheServerCounted(t *testing.T) {
	w := workload(t, "workload.dataset="+write(t, "d", `{"conversation_id":1,"turn":1,"role":"user","content":"Fix it"}
{"conversation_id":1,"turn":2,"role":"assistant","content":"Done"}{"conversation_id":1,"turn":3,"role":"user","content":"Thanks"}`))
	expect(t, "reusable", measured(w)[0].Next(&record.Record{InputTokens: new(777)}, "Other").ReusableTokens, 777)
}

func TestSGLangsLengthsAreOfWholePrompts(t *testing.T) {
	turn := `{"messages":[{"role":"user","content":"Go on"}],"prompt_tokens":%d}`
	plan := load(t, "", "workload.output_tokens=5", "workload.trace="+write(t, "d", fmt.Sprintf(`{"metadata":{},"conversations":[[`+turn+","+turn+"]]}", 100, 130)))
	expect(t, "input tokens", *plan.Phases[0].Estimate.InputTokens, 230)
	expect(t, "messages", len(turns(measured(bind(t, plan, server(1)))[0])[1].Messages), 3)
}

func TestScaleThinsToolsAndTheirCalls(t *testing.T) {
	long := strings.Repeat("word ", 960)
	row := `{"assay_record":1,"api":"chat","timestamp":0,"input_length":3000,"output_length":9,"body":{
"tools":[{"type":"function","function":{"name":"write","description":"` + long + `"}}],"messages":[
{"role":"user","content":"Go"},
{"role":"assistant","reasoning_content":"` + long + `","tool_calls":[{"id":"c","type":"function","function":{"name":"write","arguments":"{\"n\":1,\"text\":\"` + long + `\"}"}}]},
{"role":"tool","tool_call_id":"c","content":"ok"}]}}`
	r := measured(workload(t, "workload.trace="+write(t, "t", row), "workload.scale=0.1"))[0].First
	thinned := strings.Repeat(long[:48], 10)
	expect(t, "the tools", string(r.Extra), `{"tools":[{"function":{"description":"`+thinned+`","name":"write"},"type":"function"}]}`)
	expect(t, "the call", string(r.Messages[1].Extra), `{"reasoning_content":"`+thinned+
		`","tool_calls":[{"function":{"arguments":"{\"n\":1,\"text\":\"`+thinned+`\"}","name":"write"},"id":"c","type":"function"}]}`)
}

func TestATracesTimeHoldsItsSessionsPauses(t *testing.T) {
	const lengths = `{"assay_record":1,"api":"chat","input_length":20,"output_length":5,`
	trace := "workload.trace=" + write(t, "t", lengths+`"timestamp":0,"session_id":"a"}`+
		lengths+`"timestamp":1000,"session_id":"b"}`+
		lengths+`"timestamp":91000,"session_id":"a","turn":1,"agent":1,"after":0,"delay":90000}`+
		lengths+`"timestamp":112000,"session_id":"a","turn":2,"after":0,"awaits":[1],"delay":20000}`)
	for setting, want := range map[string]time.Duration{"seed=1": 110 * time.Second, "workload.max_idle=5s": 10 * time.Second, "duration=2s": 62 * time.Second} {
		expect(t, setting, *load(t, "", trace, setting).Phases[0].Estimate.Span, want)
	}
}

func TestATurnForAnotherModelReusesNothing(t *testing.T) {
	turn := `{"model":%q,"messages":[{"role":"user","content":"Go"}]}`
	w := workload(t, "workload.dataset="+write(t, "d", fmt.Sprintf(`{"session_id":"s","turns":[`+turn+","+turn+","+turn+"]}", "a", "b", "b")))
	s, last := measured(w)[0], &record.Record{InputTokens: new(70), OutputTokens: new(7)}
	other, same := s.Next(last, "Yes"), s.Next(last, "Yes")
	expectAll(t, "tokens", []int{other.ReusableTokens, other.CarriedTokens, same.ReusableTokens, same.CarriedTokens}, 0, 0, 70, 7)
}
