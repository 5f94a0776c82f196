package engine

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
)

func TestNoLengthIsForcedBesideAGrammar(t *testing.T) {
	const tools = `"tools":[{"type":"function","function":{"name":"f"}}]`
	for _, c := range []struct {
		server     replies
		row, extra string
		forced     bool
	}{
		{server: vllm, forced: true},
		{server: vllm, row: `{"response_format":{"type":"text"},"grammar":"","regex":null}`, forced: true},
		{server: vllm, row: `{"text":{"format":{"type":"text"},"verbosity":"low"}}`, forced: true},
		{server: vllm, row: `{` + tools + `,"tool_choice":"auto"}`, forced: true},
		{server: vllm, row: `{"guided_regex":"a"}`, extra: `{"guided_regex":null}`, forced: true},
		{server: llama, row: `{` + tools + `,"tool_choice":"none"}`, forced: true},
		{server: llama, row: `{` + tools + `}`},
		{server: vllm, row: `{"response_format":{"type":"json_object"}}`},
		{server: vllm, row: `{"text":{"format":{"type":"json_schema"}}}`},
		{server: vllm, row: `{"json_schema":{"type":["string","null"]},"ignore_eos":true,"min_tokens":8}`},
		{server: vllm, row: `{` + tools + `,"tool_choice":{"type":"function","function":{"name":"f"}}}`},
		{server: vllm, row: `{` + tools + `}`, extra: `{"tool_choice":"required"}`},
		{server: vllm, row: `{"guided_choice":["a","b"]}`, extra: `{"ignore_eos":true}`},
		{server: vllm, extra: `{"nvext":{"guided_json":{},"ignore_eos":true}}`},
		{server: llama, extra: `{"grammar":"root ::= \"a\""}`},
	} {
		body, err := found(t, c.server, endpoint.Settings{ExtraBody: []byte(c.extra)}).Body(0)
		if err != nil {
			t.Fatal(err)
		}
		for range 2 { // The second may come from memory.
			r := record.Request{OutputTokens: 8, Extra: []byte(c.row)}
			got := string(body.Fields(&r))
			if forced := strings.Contains(got, ignoreEOS) || strings.Contains(got, minTokens); forced != c.forced || r.NaturalStop == forced {
				t.Errorf("row %s and extra body %s give %s, with NaturalStop %v", c.row, c.extra, got, r.NaturalStop)
			}
		}
	}
}
