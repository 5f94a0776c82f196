package recorder

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
)

// A call is a request at a second of the recording. Its reply takes one more.
type call struct {
	second      int
	body, reply string
	// want has the session, the turn and the agent, and then what the turn follows and after how many seconds.
	want string
}

func play(t *simtest.T, path string, calls []call) []row {
	t.Helper()
	r := start(t, t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(time.Second)
		if r.FormValue("r") == "" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, r.FormValue("r"))
	})), false, new(fakeDisk))
	var all sync.WaitGroup
	for i, c := range calls {
		all.Go(func() {
			time.Sleep(time.Duration(c.second)*time.Second + time.Duration(i)*time.Microsecond)
			r.post(path+"?r="+url.QueryEscape(c.reply), c.body)
		})
	}
	all.Wait()
	rows := r.rows()
	for i, row := range rows {
		_, got, _ := strings.Cut(row.Session, "-")
		if row.After != nil {
			got += fmt.Sprintf(".%d agent %d after %d %v +%.0f", row.Turn, row.Agent, *row.After, row.Awaits, *row.Delay/1000)
		}
		if got != calls[i].want {
			t.Errorf("the call at %d s is %q, want %q", calls[i].second, got, calls[i].want)
		}
	}
	if len(rows) != len(calls) {
		t.Fatalf("%d rows:\n%s", len(rows), r.summary)
	}
	return rows
}

func shared(a, b row) (blocks int) {
	for blocks < min(len(a.Blocks), len(b.Blocks)) && a.Blocks[blocks] == b.Blocks[blocks] {
		blocks++
	}
	return blocks
}

func TestSessionsAreFoundByWhatTheyRepeat(t *testing.T) {
	system, a, b, c, d := prose(1, 200), prose(2, 30), prose(3, 30), prose(4, 30), prose(5, 30)
	says := func(text string) string { return completion(text, 300) }
	for name, calls := range map[string][]call{
		"interleaved, from one first prompt": {
			{0, chat("", system, "Hi"), says(a), "1"},
			{0, chat("", system, "Hi"), says(b), "2"},
			{3, chat("", system, "Hi", a, "More"), says(c), "1.1 agent 0 after 0 [] +2"},
			{4, chat("", system, "Hi", b, "More"), says(d), "2.1 agent 0 after 0 [] +3"},
			{9, chat("", system, "Hi", a, "More", c, "Why?"), says("So."), "1.2 agent 0 after 1 [] +5"},
		},
		"questions under one system prompt": {
			{0, chat("", system, "Question 1"), says(a), "1"},
			{2, chat("", system, "Question 12"), says(b), "2"},
			{4, chat("", system, "Question 1"), says(a), "3"},
		},
		"a retry, a fork and a prompt that did not wait": {
			{0, chat("", system, "Hi"), says(a), "1"},
			{2, chat("", system, "Hi", a, "More"), "", ""},
			{4, chat("", system, "Hi", a, "More"), says(b), "1.1 agent 0 after 0 [] +3"},
			{6, chat("", system, "Hi", a, "Less"), says(c), "1.2 agent 1 after 0 [] +5"},
			{8, chat("", system, "Hi", a, "Less", c, "Why?"), says(d), "1.3 agent 1 after 2 [] +1"},
			{10, chat("", system, "Ho"), says("No."), "2"},
			{10, chat("", system, "Ho", "No.", "Why?"), says("So."), "3"},
		},
		"old messages dropped, and then compacted": {
			{0, chat("", system, "Hi"), says(a), "1"},
			{2, chat("", system, "Hi", a, "More"), says(b), "1.1 agent 0 after 0 [] +1"},
			{4, chat("", system, "More", b, "Sum up"), says(c), "1.2 agent 0 after 1 [] +1"},
			{6, chat("", system, "So far: "+c+" Go on."), says(d), "1.3 agent 0 after 2 [] +1"},
		},
		"one text that grows": {
			{0, chat("", system, "Task: "+a), says("ls"), "1"},
			{2, chat("", system, "Task: "+a+" Action: ls. Result: "+b), says("cat"), "1.1 agent 0 after 0 [] +1"},
		},
		"sub-agents": {
			{0, chat("", system, "Fix it"), fmt.Sprintf(`{"choices":[{"message":{"tool_calls":[{"function":{"name":"task","arguments":%q}}]}}]}`,
				fmt.Sprintf(`{"tasks":[%q,%q]}`, a+"\n\"now\"", b)), "1"},
			{2, chat("", "You search.", a+"\n\"now\""), says(c), "1.1 agent 1 after 0 [] +1"},
			{2, chat("", "You search.", "Note this. "+b), says("ls"), "1.2 agent 2 after 0 [] +1"},
			{4, chat("", "You search.", "Note this. "+b, "ls", "a.go"), says(d), "1.3 agent 2 after 2 [] +1"},
			{7, chat("", system, "Fix it", "task", c+d), says("Done."), "1.4 agent 0 after 0 [1 3] +2"},
		},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) { play(t, chatPath, calls) })
	}
}

func TestMovingCacheMarksKeepAPrefix(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		const mark = `,"cache_control":{"type":"ephemeral"}`
		body := func(n int, toolMark, messages string) string {
			return fmt.Sprintf(`{"tools":[{"name":"ls"%s}],"system":[{"type":"text","text":"x-anthropic-billing-header: cch=%d;"},{"type":"text","text":%q}],"messages":[%s]}`,
				toolMark, n, prose(1, 100), messages)
		}
		says := func(input int) string {
			return fmt.Sprintf(`{"type":"message","content":[{"type":"tool_use","name":"ls","input":{"a":1}}],"usage":{"input_tokens":%d,"output_tokens":9}}`, input)
		}
		rows := play(t, "/v1/messages", []call{
			{0, body(1, mark, `{"role":"user","content":[{"type":"text","text":"Hi"`+mark+`}]}`), says(160), "1"},
			{2, body(2, "", `{"content":"Hi","role":"user"},{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"ls","input":{"a":1}}]},`+
				`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"a.go"`+mark+`}]}`), says(200), "1.1 agent 0 after 0 [] +1"},
		})
		if shared(rows[0], rows[1]) != 10 || rows[1].Carried != 9 || rows[1].Tools != 1 {
			t.Errorf("the rows are %+v", rows)
		}
	})
}

func TestAHistoryThatTheServerHoldsIsFollowed(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		says := func(id string, input int) string {
			return fmt.Sprintf(`{"id":%q,"status":"completed","output":[],"usage":{"input_tokens":%d,"output_tokens":9}}`, id, input)
		}
		rows := play(t, "/v1/responses", []call{
			{0, `{"input":"Hi"}`, says("a", 64), "1"},
			{2, `{"input":"More","previous_response_id":"a"}`, says("b", 96), "1.1 agent 0 after 0 [] +1"},
			{4, `{"input":"More","previous_response_id":"b"}`, says("c", 128), "1.2 agent 0 after 1 [] +1"},
		})
		if shared(rows[0], rows[1]) != 4 || shared(rows[1], rows[2]) != 6 {
			t.Errorf("the rows are %+v", rows)
		}
	})
}

// Digits are a token each, so the bytes alone would put the end of the shared part far too late.
func TestASharedPartEndsWhereTheServerSays(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		server := t.Sim(sim.Defaults())
		r := start(t, server.URL, false, new(fakeDisk))
		for i := range 3 {
			r.post(chatPath, chat(`"max_tokens":4,`, strings.Repeat("1 2 ", 100), prose(uint64(i), 300)))
		}
		rows := r.rows()
		cached := server.Entries()[2].CachedTokens
		if got := []int{shared(rows[0], rows[1]), shared(rows[1], rows[2])}; cached < 200 || !slices.Equal(got, []int{cached / 16, cached / 16}) {
			t.Errorf("the prompts share %v blocks, and the server had %d tokens cached", got, cached)
		}
	})
}
