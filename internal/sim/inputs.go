package sim

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strings"
)

const usualDimensions, mostDimensions, mostInputs = 64, 16384, 2048

// inputsRequest is what the embeddings and rerank routes add to a request.
type inputsRequest struct {
	EncodingFormat string          `json:"encoding_format"`
	Dimensions     int             `json:"dimensions"`
	Query          string          `json:"query"`
	Documents      json.RawMessage `json:"documents"`
	Texts          []string        `json:"texts"`
	TopN           int             `json:"top_n"`

	tokens [][]uint32 // of each input, with its query
}

// noStream is the part of a route that generates nothing: its request is one prefill of all its inputs.
type noStream struct{}

func (noStream) generatesNothing()        {}
func (noStream) begin(*exchange)          {}
func (noStream) delta(*exchange, string)  {}
func (noStream) end(*exchange, string)    {}
func (noStream) fail(*exchange, *refusal) {}

// tokenizeInputs returns the tokens of all inputs. Each by itself must fit the context.
func (c *Config) tokenizeInputs(req *request, query string, inputs []string) ([]uint32, *int, *refusal) {
	if len(inputs) == 0 || len(inputs) > mostInputs || slices.Contains(inputs, "") {
		return nil, nil, refuse(http.StatusBadRequest, "input", "A request takes 1 to %d inputs, none of them empty.", mostInputs)
	}
	for _, input := range inputs {
		ids := appendTokens(appendTokens(nil, query), input)
		if len(ids) > c.MaxModelLen && !c.Truncate {
			return nil, nil, refuse(http.StatusBadRequest, "",
				"This model's maximum context length is %d tokens. However, an input has %d tokens.", c.MaxModelLen, len(ids))
		}
		req.tokens = append(req.tokens, ids[:min(len(ids), c.MaxModelLen)])
	}
	req.Stream = false
	return slices.Concat(req.tokens...), nil, nil
}

// results is the number that the reply has. The fault of an empty answer loses the last.
func (x *exchange) results() int {
	if x.fault.Kind == FaultEmpty {
		return len(x.req.tokens) - 1
	}
	return len(x.req.tokens)
}

type inputsUsage struct {
	PromptTokens int `json:"prompt_tokens,omitempty"`
	TotalTokens  int `json:"total_tokens"`
}

func (x *exchange) inputsUsage() *inputsUsage {
	if x.fault.Kind == FaultNoUsage {
		return nil
	}
	return &inputsUsage{x.entry.PromptTokens, x.entry.PromptTokens}
}

// noise is a number from -1 to 1 that follows from an input and a place. A variant's is partly its own.
func (x *exchange) noise(input uint64, place int) float64 {
	draw := func(h uint64) float64 { return float64(mix(h, uint64(place))>>11)/(1<<52) - 1 }
	if x.answer.variant == 0 {
		return draw(input)
	}
	return (2*draw(input) + draw(mix(input, x.answer.variant))) / 3
}

type embeddingsRoute struct{ noStream }

func (embeddingsRoute) fields() []string { return strings.Fields("input encoding_format dimensions") }

func (embeddingsRoute) prompt(c *Config, req *request) ([]uint32, *int, *refusal) {
	inputs := make([]string, 1)
	switch {
	case json.Unmarshal(req.Input, &inputs[0]) != nil && json.Unmarshal(req.Input, &inputs) != nil:
		return nil, nil, refuse(http.StatusBadRequest, "input", "'input' must be a string or a list of strings.")
	case req.Dimensions < 0 || req.Dimensions > mostDimensions:
		return nil, nil, refuse(http.StatusBadRequest, "dimensions", "'dimensions' must be from 1 to %d.", mostDimensions)
	case !slices.Contains([]string{"", "float", "base64"}, req.EncodingFormat):
		return nil, nil, refuse(http.StatusBadRequest, "encoding_format", "'encoding_format' must be float or base64.")
	}
	return c.tokenizeInputs(req, "", inputs)
}

func (embeddingsRoute) whole(x *exchange) any {
	type embedding struct {
		Object string `json:"object"`
		Index  int    `json:"index"`
		Vector any    `json:"embedding"`
	}
	data := make([]embedding, x.results())
	for i := range data {
		vector := x.vector(chain(0, x.req.tokens[i]))
		data[i] = embedding{"embedding", i, vector}
		if x.req.EncodingFormat == "base64" {
			packed, _ := binary.Append(nil, binary.LittleEndian, vector) // It takes any list of floats.
			data[i].Vector = base64.StdEncoding.EncodeToString(packed)
		}
	}
	return struct {
		ID     string       `json:"id"`
		Object string       `json:"object"`
		Model  string       `json:"model"`
		Data   []embedding  `json:"data"`
		Usage  *inputsUsage `json:"usage,omitempty"`
	}{x.id("embd-"), "list", x.cfg.Model, data, x.inputsUsage()}
}

// vector has a length of 1.
func (x *exchange) vector(input uint64) []float32 {
	vector := make([]float32, cmp.Or(x.req.Dimensions, usualDimensions))
	var squares float64
	for i := range vector {
		v := x.noise(input, i)
		vector[i], squares = float32(v), squares+v*v
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

// rerankRoute answers as Jina does, or as Cohere, which counts no tokens. A request with texts is TEI's.
type rerankRoute struct {
	noStream
	cohere bool
}

func (rerankRoute) fields() []string {
	return strings.Fields("query documents texts top_n return_documents")
}

func (rerankRoute) prompt(c *Config, req *request) ([]uint32, *int, *refusal) {
	if req.Query == "" {
		return nil, nil, refuse(http.StatusBadRequest, "query", "'query' must be a string that is not empty.")
	}
	inputs := req.Texts
	if inputs == nil && json.Unmarshal(req.Documents, &inputs) != nil {
		return nil, nil, refuse(http.StatusBadRequest, "documents", "'documents' must be a list of strings.")
	}
	return c.tokenizeInputs(req, req.Query, inputs)
}

func (rt rerankRoute) whole(x *exchange) any {
	type result struct {
		Index     int     `json:"index"`
		Relevance float64 `json:"relevance_score"`
	}
	type teiResult struct {
		Index     int     `json:"index"`
		Relevance float64 `json:"score"`
	}
	results := make([]result, x.results())
	for i := range results {
		results[i] = result{i, (1 + x.noise(chain(0, x.req.tokens[i]), 0)) / 2}
	}
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(b.Relevance, a.Relevance) })
	if x.req.Texts != nil {
		bare := make([]teiResult, len(results))
		for i, r := range results {
			bare[i] = teiResult(r)
		}
		return bare
	}
	if x.req.TopN > 0 {
		results = results[:min(x.req.TopN, len(results))]
	}
	usage := x.inputsUsage()
	if rt.cohere {
		usage = nil
	} else if usage != nil {
		usage.PromptTokens = 0
	}
	return struct {
		ID      string       `json:"id"`
		Results []result     `json:"results"`
		Usage   *inputsUsage `json:"usage,omitempty"`
	}{x.id("rerank-"), results, usage}
}
