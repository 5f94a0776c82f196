package workfile

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
)

// The sample is a released format, and is never regenerated.
func recordingSample(t *testing.T) string {
	text, err := os.ReadFile("testdata/recording-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestARecordingIsReadAsItsGraphs(t *testing.T) {
	f, rows := load(t, recordingSample(t), Options{})
	if got := sketch(rows); got != "40 20#1~500ms 70<0&[1]~20ms | Be brief.,Hi" {
		t.Error(got)
	}
	last := rows[0].Turns[2]
	if got := fmt.Sprintln(f.Format, f.API, f.BlockSize, rows[1].At, f.Models, last.Carried, last.OutputTokens, rows[1].Turns[0].OutputTokens); got !=
		"assay-record messages 16 1.5s map[large:3 small:1] 12 9 3\n" {
		t.Error(got)
	}
	if want := map[string]int{string(skipFailed): 1, "requests that the recording lost": 2}; !maps.Equal(f.Skipped, want) {
		t.Errorf("left out: %v", f.Skipped)
	}
	if len(f.Notes[Unused])+len(f.Notes[Corrected]) != 0 || len(f.Notes[Altered]) != 3 {
		t.Errorf("the notes are %v", f.Notes)
	}
}

func TestARecordingThatWasKilledOrEditedIsUsable(t *testing.T) {
	sample := recordingSample(t)
	lines := strings.SplitAfter(sample, "\n")
	for cut := len(sample) - len(lines[4]) + 1; cut < len(sample)-1; cut += 7 {
		if f, _ := load(t, sample[:cut], Options{}); f.Requests != 3 || f.Skipped[string(skipCutLine)] != 1 {
			t.Fatalf("cut at %d, it has %d requests and leaves out %v", cut, f.Requests, f.Skipped)
		}
	}
	if _, rows := load(t, strings.Join(lines[1:], ""), Options{}); sketch(rows) != "20 70<-1&[0]~520ms | Be brief.,Hi" {
		t.Errorf("without its first line: %s", sketch(rows))
	}
	for text, want := range map[string]string{
		strings.Replace(sample, `record":1`, `record":2`, 1): `:1: the recording has version "2"`,
		sample + lines[4]:               ":6: the session has this turn twice",
		lines[0][:50] + "\n" + lines[2]: ":1: ",
	} {
		if _, err := Open(t.Context(), write(t, "w", text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func recordedTurn(turn, input int, fields string) string {
	if turn > 0 {
		fields += fmt.Sprintf(`,"turn":%d,"after":%d`, turn, turn-1)
	}
	return fmt.Sprintf(`{"assay_record":1,"timestamp":0,"session_id":"s","input_length":%d,"output_length":9,"block_size":16,%s}`+"\n", input, fields)
}

func TestARecordedBodyIsSentOrElseItsLength(t *testing.T) {
	const first = `"api":"responses","body":{"input":"Hi"}`
	for fields, want := range map[string]string{
		`"api":"messages","body":{"system":[{"type":"text","text":"x-anthropic-billing-header: 1"},{"type":"text","text":"S"}],"messages":[` +
			`{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"ls","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":"a.go"}]}]}`: "Hi S,call,a.go",
		`"api":"responses","body":{"instructions":"S","input":[{"type":"reasoning"},{"type":"function_call","call_id":"t","name":"ls","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"t","output":"a.go"}]}`: "Hi S,call,a.go",
		`"api":"responses","body":{"input":"More","previous_response_id":"r"}`:                "10 20",
		`"api":"chat","body":{"messages":[{"role":"user","content":[{"type":"image_url"}]}]}`: "10 20",
		`"api":"completions","body":{"prompt":[1,2]}`:                                         "10 20",
	} {
		f, rows := load(t, recordedTurn(0, 10, first)+recordedTurn(1, 20, fields), Options{})
		if got := sketch(rows); got != want || want == "10 20" && len(f.Notes[Altered]) < 2 {
			t.Errorf("%s\ngives %s, with the notes %v", fields, got, f.Notes)
		}
	}
}

func TestAnswersAreCarriedOnlyWhereThatKeepsMoreSharing(t *testing.T) {
	grown := recordedTurn(0, 16, `"api":"chat","hash_ids":[1]`) + recordedTurn(1, 48, `"api":"chat","carried_length":9,"hash_ids":[1,2,3]`)
	for text, want := range map[string]int64{
		grown: 1,
		grown + recordedTurn(2, 32, `"api":"chat","hash_ids":[1,7]`):                                     1,
		grown + recordedTurn(2, 48, `"api":"chat","hash_ids":[1,2,7]`):                                   0,
		recordedTurn(0, 1000, `"api":"chat"`) + recordedTurn(1, 1030, `"api":"chat","carried_length":9`): 0,
	} {
		if f, _ := load(t, text, Options{}); f.Carried != want {
			t.Errorf("%d answers are carried in\n%s", f.Carried, text)
		}
	}
}

func TestARecordingMayHoldSeveralRoutes(t *testing.T) {
	const embeds = `{"assay_record":1,"timestamp":0,"api":"embeddings","batch":2,"input_length":12%s}` + "\n"
	text := fmt.Sprintf(embeds, "") + fmt.Sprintf(embeds, `,"body":{"model":"e","input":["a","b"]}`) +
		recordedTurn(0, 10, `"api":"chat"`) + recordedTurn(1, 20, `"api":"messages"`)
	if f, rows := load(t, text, Options{}); len(rows) != 3 || !f.Mixed || f.API != "chat" || len(f.Skipped) > 0 {
		t.Errorf("%s on %s, leaving out %v", sketch(rows), f.API, f.Skipped)
	}
	if _, rows := load(t, text, Options{InputsAPI: embeddingsAPI, OneAPI: true}); sketch(rows) != "6 | a,b" || rows[0].Turns[0].Batch != 2 {
		t.Errorf("to embed: %+v", rows)
	}
}
