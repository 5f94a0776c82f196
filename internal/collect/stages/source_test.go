package stages

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/internal/collect/otlp"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// mapped returns what every source makes of a reply whose first token came after 1,029 ms.
func mapped(timings ...record.ServerTiming) string {
	var all []string
	for _, s := range sources {
		if s.fromReply == nil {
			continue
		}
		if t := s.fromReply(&record.Record{ChunksUS: []int64{1_029_000}, ServerTimings: timings}); t != (report.StageTimes{}) {
			all = append(all, s.name+asJSON(t))
		}
	}
	return strings.ReplaceAll(strings.Join(all, " "), `"`, "")
}

var replyCases = []struct{ field, text, want string }{
	{record.TimingsField, `{"prompt_n":106,"prompt_ms":613.953}`, "llama.cpp-timings{prefill_us:613953}"},
	{record.TimingsField, `{"predicted_ms":3}`, ""},
	{record.TimingsField, `{"prompt_ms":"soon"}`, ""},
	{record.MetricsField, `{"time_to_first_token_ms":418.8153479,"queue_time_ms":0.026188}`, "vllm-metrics{queue_us:26,prefill_us:418815}"},
	{record.MetricsField, `{"time_to_first_token_ms":4,"queue_time_ms":null}`, "vllm-metrics{prefill_us:4000}"},
	{record.MetricsField, `{"queue_time_ms":-1e300}`, "vllm-metrics{queue_us:-17592186044416}"},
	{record.NVExtField, `{"request_received_ms":1.7e12,"prefill_wait_time_ms":2,"prefill_time_ms":40,"ttft_ms":43}`,
		"dynamo-nvext{admission_us:2000,undivided_us:40000,delivery_us:1000}"},
	{record.NVExtField, `{"prefill_wait_time_ms":2,"ttft_ms":43}`, "dynamo-nvext{admission_us:2000,undivided_us:41000}"},
	{record.NVExtField, `{"ttft_ms":43}`, "dynamo-nvext{undivided_us:43000}"},
	{record.NVExtField, `{"request_received_ms":1.7e12}`, ""},
	{record.HeaderField, "server_queue;dur=5.65, server_ttft;dur=40.59, server_e2e;dur=900", "trtllm-server-timing{queue_us:5650,prefill_us:34940}"},
	{record.HeaderField, "gen_queue;dur=9, ctx_queue;dur=1, ctx_ttft;dur=3", "trtllm-server-timing{queue_us:1000,prefill_us:2000}"},
	{record.HeaderField, `edge;dur=7, Queue; desc="a, prefill;dur=1 \" b"; DUR="2.5",ingress;dur=1`, "server-timing{ingress_us:1000,queue_us:2500}"},
	{record.HeaderField, "queue;dur=1, queue;dur=2, queue;dur=2, prefill;dur=3, prefill;dur=3", "server-timing{prefill_us:3000}"},
	{record.HeaderField, "queue;dur=NaN, prefill;dur=3ms, tokenize, unattributed;dur=4", ""},
}

func TestRepliesAreMappedByShape(t *testing.T) {
	for _, c := range replyCases {
		if got := mapped(record.ServerTiming{Field: c.field, Text: c.text}); got != c.want {
			t.Errorf("%s %s gives %s, want %s", c.field, c.text, got, c.want)
		}
	}
}

func TestLlamasWaitEndsAtItsFirstProgressFrame(t *testing.T) {
	for _, c := range []struct {
		progress string
		atUS     int64
		queue    string
	}{
		{`{"time_ms":0}`, 630_000, "630000"},
		{`{"time_ms":200}`, 830_000, "630000"}, // a build that reports only after a batch
		{`{"time_ms":0}`, 642_000, "641000"},   // the frame was slower on its way than the token
	} {
		got := mapped(record.ServerTiming{Field: record.ProgressField, Text: c.progress, AtUS: c.atUS}, record.ServerTiming{Field: record.TimingsField, Text: `{"prompt_ms":388}`})
		if want := "llama.cpp-timings{queue_us:" + c.queue + ",prefill_us:388000}"; got != want {
			t.Errorf("%+v gives %s, want %s", c, got, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, c := range replyCases {
		f.Add(c.field, c.text)
	}
	f.Fuzz(func(t *testing.T, field, text string) {
		r := &record.Record{ChunksUS: []int64{1}, ServerTimings: []record.ServerTiming{{Field: field, Text: text}}}
		for _, s := range sources {
			if s.fromReply == nil {
				continue
			}
			times := s.fromReply(r)
			for stage := range report.StageCount {
				if us := times.Of(stage); us != nil && (s.clocks[stage] == "" || max(*us, -*us) > 1<<47) {
					t.Errorf("%s gives %s %d, which has no clock or cannot be stored", s.name, stage, *us)
				}
			}
		}
	})
}

func TestSGLangsRootLeadsToItsSteps(t *testing.T) {
	span := func(name, id string, fromMS, toMS int64) *otlp.Span {
		return &otlp.Span{TraceID: "ab", SpanID: id, Name: name, Start: 1e18 + fromMS*1e6, End: 1e18 + toMS*1e6}
	}
	root := span("unified Req 12345678", "1", 0, 900)
	root.Texts, root.Numbers = map[string]string{"rid": "r0"}, map[string]float64{"gen_ai.latency.time_in_model_prefill": 0.7}
	steps := []*otlp.Span{root, span("tokenize", "2", 0, 3), span("prefill_waiting", "3", 619, 720), span("prefill_forward", "4", 720, 800), span("decode_loop", "5", 800, 810)}
	const all = `{"tokenize_us":3000,"admission_us":616000,"queue_us":101000,"prefill_us":80000}`
	for name, c := range map[string]struct {
		more *otlp.Span
		want string
	}{
		"a second rank":   {span("prefill_forward", "6", 721, 802), "[" + all + "]"},
		"a span again":    {steps[2], "[" + all + "," + all + "]"},
		"a second server": {span("tokenize", "7", -3000, -2990), `[{"queue_us":101000,"prefill_us":80000}]`},
	} {
		s := new(Store)
		for _, step := range append(steps, c.more) {
			s.addSpan(step)
		}
		if got := asJSON(joined(t, s, reply("r0", "")).of("r0")); got != c.want {
			t.Errorf("with %s: %s, want %s", name, got, c.want)
		}
	}
}
