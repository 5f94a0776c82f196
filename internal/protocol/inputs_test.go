package protocol_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// resultsOf reads a reply to a request with two inputs and some further fields.
func resultsOf(api record.API, fields, reply string, keep bool) (a record.Results, _ error) {
	p, two := protocol.OfInputs(api), []record.Message{{Role: record.InputRole}, {Role: record.InputRole}}
	var f protocol.Frame
	f.Results.Keep = keep
	if err := p.Decode(&f, nil, []byte(reply)); err != nil {
		return a, err
	}
	_, err := f.Results.Check(p.Asks(&record.Request{Messages: two}, []byte(fields)))
	if err == nil && keep {
		f.Results.Fill(&a)
	}
	return a, err
}

func vectors(first, second string) string {
	return `{"data":[{"index":1,"embedding":` + second + `},{"embedding":` + first + `,"index":0}]}`
}

var (
	oneAndTwo = record.Results{Vectors: []string{"AACAPw==", "AAAAQA=="}}
	twoScores = record.Results{Scores: []record.Score{{Index: 0, Value: -3}, {Index: 1, Value: 0.5}}}
)

var resultCases = []struct {
	api                  record.API
	fields, reply, fault string
	want                 record.Results
}{
	{api: record.Embeddings, reply: vectors("[1]", "[2e0]"), want: oneAndTwo},
	{api: record.Embeddings, reply: vectors("[1.00000000000000000]", " [ 2.0e-00]"), want: oneAndTwo},
	{api: record.Embeddings, reply: vectors("[-0.125, 1e-05,0]", "[0.5,0.]"), fault: "unexpected"},
	{api: record.Embeddings, reply: vectors("[-0.125, 1e-05,0]", "[0.5,0.1234567890123]"), fault: "has 3 dimensions, and should have 2"},
	{api: record.Embeddings, reply: vectors(`"AACAPw=="`, `"AAAAQA=="`), want: oneAndTwo},
	{api: record.Embeddings, reply: `{"data":[{"embedding":[1]}]}`, fault: "1 result, and should have 2"},
	{api: record.Embeddings, reply: `{"data":[{"index":1,"embedding":[1]},{"index":1,"embedding":[1]}]}`, fault: "two results have the index 1"},
	{api: record.Embeddings, reply: vectors("[1]", "[1,2]"), fault: "has 1 dimensions, and should have 2"},
	{api: record.Embeddings, fields: `{"dimensions":3}`, reply: vectors("[1]", "[1]"), fault: "should have 3"},
	{api: record.Embeddings, reply: vectors("[1]", "[]"), fault: "has no vector"},
	{api: record.Embeddings, reply: vectors("[1]", "[null]"), fault: "not a finite"},
	{api: record.Embeddings, reply: vectors("[1,2]", "[NaN, -Infinity]"), fault: "input 1 has a value that is not a finite"},
	{api: record.Rerank, reply: `[{"index":1,"score": NaN},{"index":0,"score":1}]`, fault: "not a finite"},
	{api: record.Embeddings, reply: vectors("[1]", "[1e39]"), fault: "not a finite"},
	{api: record.Embeddings, reply: vectors("[1]", "[1"+strings.Repeat("0", 39)+"]"), fault: "not a finite"},
	{api: record.Embeddings, reply: vectors("[1]", `"AADAfw=="`), fault: "not a finite"},
	{api: record.Embeddings, reply: vectors("[1]", `"AAA="`), fault: "not base64 of float32"},
	{api: record.Rerank, reply: `{"results":[{"index":1,"relevance_score":0.5},{"index":0,"relevance_score":-3}]}`, want: twoScores},
	{api: record.Rerank, reply: `[{"index":1,"score":0.5},{"index":0,"score":-3}]`, want: twoScores},
	{api: record.Rerank, fields: `{"top_n":1}`, reply: `[{"index":0,"score":-3}]`, want: record.Results{Scores: twoScores.Scores[:1]}},
	{api: record.Rerank, reply: `[{"index":2,"score":1},{"index":0,"score":1}]`, fault: "not that of one of the 2 inputs"},
	{api: record.Rerank, reply: `[{"index":1,"score":"NaN"},{"index":0,"score":1}]`, fault: "not a finite"},
	{api: record.Rerank, reply: `[{"index":1},{"index":0,"score":1}]`, fault: "has no score"},
}

func TestResultsAreChecked(t *testing.T) {
	for _, c := range resultCases {
		for _, keep := range []bool{false, true} {
			got, err := resultsOf(c.api, c.fields, c.reply, keep)
			if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
				t.Errorf("%s: the error is %v, want %q", c.reply, err, c.fault)
			}
			if keep && !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s: kept %+v", c.reply, got)
			}
		}
	}
}

func BenchmarkEmbeddings(b *testing.B) {
	vector := "[" + strings.Repeat("-0.034567891061306,0.0012345678405836225,0.04503921791911125,", 128) + "1.2345678e-05]"
	for reply := vectors(vector, vector); b.Loop(); {
		if _, err := resultsOf(record.Embeddings, "", reply, false); err != nil {
			b.Fatal(err)
		}
	}
}

// A reply whose values are not kept is read faster, and must be judged the same.
func FuzzResults(f *testing.F) {
	for _, c := range resultCases {
		f.Add(c.reply)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		for _, api := range []record.API{record.Embeddings, record.Rerank} {
			_, kept := resultsOf(api, "", reply, true)
			if _, checked := resultsOf(api, "", reply, false); (kept == nil) != (checked == nil) {
				t.Errorf("%s: kept it gives %v, and otherwise %v", api, kept, checked)
			}
		}
	})
}
