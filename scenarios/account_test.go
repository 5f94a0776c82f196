package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func dataset(t *testing.T, content string, settings ...string) *scenarios.Plan {
	t.Helper()
	return load(t, "", append(settings, "workload.dataset="+write(t, "w", content))...)
}

const (
	cappedRow  = `{"prompt":"Q","max_tokens":30}`
	answered   = `{"prompt":"Q","response":"a b c"}`
	withSchema = `{"prompt":"Q","output_tokens":30,"response_format":{"type":"json_object"}}`
	heated     = `{"prompt":"Q","temperature":0.7,"top_p":1}`
	twoModels  = `{"prompt":"Q","model":"a"}{"prompt":"R","model":"b"}`
)

// released holds the start of the digest that the first release gave.
func TestADigestChangesOnlyWithWhatIsSent(t *testing.T) {
	for _, c := range []struct{ content, setting, released, why string }{
		{cappedRow, "seed=1", "429fe1323a15", "only a cap"},
		{cappedRow, "workload.output_tokens=5", "c3ebb8e076a5", ""},
		{cappedRow, "workload.natural_stop=true", "c9c90a6405d8", ""},
		{answered, "seed=1", "75505c8fc1aa", "recorded answer"},
		{answered, "workload.output_tokens=5", "8c77bd2111a0", ""},
		{answered, "agreement.repeats=2", "1d763a1b33db", ""},
		{withSchema, "workload.output_tokens=5", "bcb28687f9d6", "grammar"},
		{withSchema, "workload.natural_stop=true", "2fc94dd71b4a", ""},
		{heated, "seed=1", "38094e013921", "temperature"},
		{heated, "temperature=0", "38094e013921", ""},
		{twoModels, "seed=1", "92ff917aa905", "its model"},
		{`{"prompt":"Q","model":"a","id":1,"temperature":0}`, "seed=1", "0cf2fe6c621d", ""},
		{`{"prompt":"Q","context":"P"}`, "seed=1", "28ddd9222377", "context is read"},
	} {
		plan := dataset(t, c.content, c.setting)
		why := strings.Join(plan.Files[0].Corrections, "; ")
		if kept := strings.HasPrefix(plan.Digest, c.released); kept != (c.why == "") || kept != (why == "") || !strings.Contains(why, c.why) {
			t.Errorf("%s with %s has the digest %.12s and the corrections %q", c.content, c.setting, plan.Digest, why)
		}
	}
}

func TestARowsRequest(t *testing.T) {
	for _, c := range []struct{ content, setting, want, finding string }{
		{cappedRow, "seed=1", "30 true ", "only a cap such as max_tokens is recorded for 1 request"},
		{cappedRow, "workload.output_tokens=5", "5 false ", "in place of max_tokens (1 row)"},
		{answered, "seed=1", "3 false ", "recorded answer sets the length of 1 request"},
		{withSchema, "seed=1", `30 true {"response_format":{"type":"json_object"}}`, "response_format (1 request)"},
		{heated, "seed=1", `64 false {"temperature":0.7,"top_p":1}`, "own temperature is sent in 1 request"},
		{heated, "temperature=0", `64 false {"top_p":1}`, "the run's temperature is sent"},
		{`{"prompt":"Q","answer":"A","id":1}{"prompt":"R","id":2}`, "seed=1", "64 false ", "not used: id (2 rows) and answer (1 row)"},
		{`{"prompt":"Q"}{"prompt":" "}`, "seed=1", "64 false ", "1 row left out: an empty prompt"},
		{"Q\nR\nS\n", "requests=1", "64 false ", "sends 1 of its 3 requests, and leaves out 2"},
		{"Q\nR\nS\n", "requests=4", "64 false ", "goes round its 3 requests to send 4"},
	} {
		plan := dataset(t, c.content, c.setting)
		first := measured(bind(t, plan, server(1)))[0].First
		expect(t, c.content+" with "+c.setting, fmt.Sprintf("%d %v %s", first.OutputTokens, first.NaturalStop, first.Extra), c.want)
		if len(plan.Findings) != 1 || !strings.Contains(plan.Findings[0].Message, c.finding) {
			t.Errorf("%s with %s has the findings %v, want one with %q", c.content, c.setting, plan.Findings, c.finding)
		}
	}
}

func TestStoredSettingsRepeatARowsTemperature(t *testing.T) {
	expect(t, "a temperature beside the rows' own", strings.Contains(string(dataset(t, heated).Settings), "temperature"), false)
	expect(t, "a temperature otherwise", strings.Contains(string(dataset(t, answered).Settings), `"temperature":0`), true)
}

func TestTokenIDs(t *testing.T) {
	ids := strings.Repeat("7,", 47)
	plan := dataset(t, `{"input_ids":[`+ids+`8]}{"input_ids":[`+ids+`9]}`, "cache.state=replay")
	raw := measured(bind(t, plan, scenarios.Binding{API: record.Completions}))
	expect(t, "ids after the nonce", fmt.Sprint(raw[1].First.Tokens[3:]), "["+strings.Repeat("7 ", 47)+"9]")
	expectAll(t, "nonces", raw[0].First.Tokens[:3], raw[1].First.Tokens[:3]...)
	chat := measured(bind(t, plan, server(1)))
	expectAll(t, "reusable", each(chat, reusable), 0, 32)
	if r := chat[0].First; r.Tokens != nil || r.InputTokens != 48 || len(r.Messages) != 1 {
		t.Errorf("the chat route gets %+v", r)
	}
}

func TestReplayedTextKnowsWhatItRepeats(t *testing.T) {
	passage := strings.Repeat("a river runs by ", 100)
	row := func(model, question string) string {
		return fmt.Sprintf(`{"model":%q,"context":%q,"question":%q}`, model, passage, question)
	}
	all := measured(bind(t, dataset(t, row("a", "Why")+row("a", "How")+row("b", "Who"), "cache.state=replay"), server(1)))
	seen := cache{}
	seen.serve(all[0].First)
	got, hit := each(all, reusable), seen.serve(all[1].First)
	if got[0] != 0 || got[1] > hit || got[1] < hit-5 || got[2] != 0 {
		t.Errorf("the reusable tokens are %v, and %d of the second hit", got, hit)
	}
}
