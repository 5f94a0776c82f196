package protocol

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// Cohere and Jina take the same request, at /v2/rerank and /v1/rerank. TEI, at /rerank, has other names.
func init() {
	usual := &Protocol{
		API: record.Rerank, Route: "/rerank", Roots: []string{"/v2", ""},
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptJSON,
		PromptField: "query", RawPrompt: true, Encode: rerankEncoder("documents"),
		Batch: 16, Ranks: true, Decode: decodeRerank,
	}
	tei := *usual
	tei.Shape, tei.Encode, tei.unstreamed = "tei", rerankEncoder("texts"), &tei
	usual.OtherShape = &tei
	register(usual)
}

// anyQuery stands in where a prompt has none.
const anyQuery = "What is this about?"

func rerankEncoder(inputs string) func(*jx.Writer, []record.Message) {
	return func(w *jx.Writer, messages []record.Message) {
		query := ""
		if i := slices.IndexFunc(messages, func(m record.Message) bool { return m.Role == record.QueryRole }); i >= 0 {
			query = messages[i].Content
		}
		w.Str(cmp.Or(query, anyQuery))
		w.Comma()
		w.FieldStart(inputs)
		writeInputs(w, messages)
	}
}

func decodeRerank(f *Frame, _, data []byte) error {
	return f.resultsReply(data, func(d *jx.Decoder) error { return f.list(d, "has no score", scoreField) }, "results", "data")
}

func scoreField(d *jx.Decoder, key []byte, into *result) error {
	if string(key) != "relevance_score" && string(key) != "score" {
		return d.Skip()
	}
	into.fault = notFinite
	if d.Next() != jx.Number {
		return d.Skip()
	}
	text, err := d.Num()
	if score, outOfRange := strconv.ParseFloat(string(text), 64); outOfRange == nil {
		into.score, into.fault = score, ""
	}
	return err
}
