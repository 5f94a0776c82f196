package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

func TestEachCallOfAnAnswerGetsItsResult(t *testing.T) {
	user, result := record.Message{Role: "user", Content: "text"}, protocol.ResultMessage("recorded", "found")
	calls := func(ids ...string) *record.Record {
		r := new(record.Record)
		for _, id := range ids {
			r.ToolCalls = append(r.ToolCalls, record.ToolCall{ID: id, Name: "ls", Arguments: `{"a":1}`})
		}
		return r
	}
	for _, c := range []struct {
		last      *record.Record
		added     []record.Message
		synthetic bool
		want      string
	}{
		{calls(), []record.Message{user}, true, "user:text"},
		{calls("a", "b"), []record.Message{user}, true, `tool:text{"tool_call_id":"a"} tool:ok{"tool_call_id":"b"}`},
		{calls("a"), []record.Message{user}, false, `tool:ok{"tool_call_id":"a"} user:text`},
		{calls("a"), []record.Message{result, result, user}, false, `tool:found{"tool_call_id":"a"} user:found user:text`},
		{calls("", "a", "a"), []record.Message{result}, false, `tool:found{"tool_call_id":"c00002000"} tool:ok{"tool_call_id":"a"} tool:ok{"tool_call_id":"c00002002"}`},
	} {
		got := withResults(c.last, "", c.added, c.synthetic, 2)
		var after []string
		for _, m := range got[1:] {
			after = append(after, fmt.Sprintf("%s:%s%s", m.Role, m.Content, m.Extra))
		}
		carried := strings.Count(string(got[0].Extra), `"function":{"name":"ls","arguments":"{\"a\":1}"}`)
		if carried != len(c.last.ToolCalls) || strings.Join(after, " ") != c.want {
			t.Errorf("%s is followed by %s, want %d calls and then %s", got[0].Extra, after, len(c.last.ToolCalls), c.want)
		}
	}
}
