package measure_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// inBatches measures three requests of two inputs, and returns what the run kept of its fixed texts.
func inBatches(t testing.TB, o measure.Options, api string, sets ...string) (result, agreement.Answers) {
	t.Helper()
	r := measured(t, planOf(t, "", append([]string{"api=" + api, "requests=3", "warmup=0", "workload.input_tokens=48", "workload.batch=2"}, sets...)...), o)
	r.wantAllOK()
	if p := r.Phases[0]; p.Tokens.Inputs != 6 || value(p.Throughput.Inputs) <= 0 || p.TTFT.P50 != nil || p.E2E.P50 == nil {
		t.Errorf("%s: tokens are %+v, throughput %+v, with %d TTFTs", api, p.Tokens, p.Throughput, p.TTFT.Count)
	}
	kept, err := agreement.Collect(report.Records(r.dir))
	if err != nil {
		t.Fatal(err)
	}
	return r, kept
}

// likeness is the least that two runs' vectors or rankings have.
func likeness(a, b agreement.Answers) float64 {
	switch found := agreement.Compare(a, b); {
	case found.Vectors != nil:
		return found.Vectors.Least
	case found.Rankings != nil:
		return found.Rankings.Least
	}
	return -1
}

// agreesWithItself wants inputs of the asked length, and the same results twice.
func agreesWithItself(t testing.TB, o measure.Options, api string) agreement.Answers {
	t.Helper()
	r, first := inBatches(t, o, api)
	r.wantFinding("prompt-length", false)
	r.wantFinding("no-usage", false)
	var sets []string
	if api == "embeddings" {
		sets = []string{"workload.vectors=base64"}
	}
	if _, second := inBatches(t, o, api, sets...); likeness(first, second) < 0.999 {
		t.Errorf("%s: two runs are alike by %v", api, likeness(first, second))
	}
	return first
}

func TestAnotherModelEmbedsAndRanksOtherwise(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		usual, _ := simulate(t, sim.Config{FirstToken: time.Millisecond})
		variant, _ := simulate(t, sim.Config{FirstToken: time.Millisecond, Variant: "b"})
		for _, api := range []string{"embeddings", "rerank"} {
			_, other := inBatches(t, variant, api)
			if got := likeness(agreesWithItself(t, usual, api), other); got < 0 || got >= 0.99 {
				t.Errorf("%s: they are alike by %v", api, got)
			}
		}
	})
}

// TEI has one route, which takes only its own shape, and gives no usage.
func TestTheTrialFindsTEIsShape(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		engine := sim.New(sim.Config{FirstToken: time.Millisecond})
		url := t.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch {
			case r.URL.Path == "/info":
				_, _ = io.WriteString(w, `{"model_id":"sim","model_type":{"reranker":{}},"max_input_length":512,"max_client_batch_size":32,"version":"1.8.0"}`)
			case r.URL.Path != "/rerank":
				http.NotFound(w, r)
			case !strings.Contains(string(body), `"texts":`):
				http.Error(w, "Failed to deserialize the JSON body into the target type: missing field `texts`", http.StatusUnprocessableEntity)
			default:
				r.Body = io.NopCloser(strings.NewReader(string(body)))
				engine.ServeHTTP(w, r)
			}
		}))
		r, _ := inBatches(t, at(url), "rerank")
		r.wantFinding("no-usage", true)
	})
}

func TestLoggedInputsAreReplayed(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{})
		for _, row := range []string{
			`{"url": "/v1/embeddings", "body": {"input": ["a", "b", "c"], "dimensions": 8}}`,
			`{"url": "/v2/rerank", "body": {"query": "q", "documents": ["a", {"text": "b"}, "c"], "top_n": 2}}`,
		} {
			r := measured(t, planOf(t, "", "workload.dataset="+fileOf(t, "log.jsonl", row), "warmup=0"), o)
			r.wantAllOK()
			if all := r.measured(); len(all) != 1 || all[0].Inputs != 3 || (all[0].Dimensions == 8) != strings.Contains(row, "dimensions") {
				t.Errorf("%s gave %+v", row, all)
			}
		}
	})
}

func TestVectorsThatChangeTheirLengthFail(t *testing.T) {
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{}, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
			odd := strings.Contains(string(body), "odd one")
			if odd {
				_, _ = io.WriteString(w, `{"data":[{"index":0,"embedding":[1]}]}`)
			}
			return odd
		})
		r := measured(t, planOf(t, "", "api=embeddings", "workload.dataset="+fileOf(t, "texts.txt", "first\nsecond\nthird\nodd one\n"), "warmup=0"), o)
		if !slices.ContainsFunc(r.measured(), func(r *record.Record) bool { return r.Status == record.BadResults }) || r.Phases[0].Requests.OK != 3 {
			t.Errorf("the requests are %+v", r.Phases[0].Requests)
		}
	})
}

func TestRealVLLMEmbedsAndRanks(t *testing.T) {
	for _, api := range []string{"embeddings", "rerank"} {
		t.Run(api, func(t *testing.T) { agreesWithItself(t, at(enginetest.VLLMThatPools(t, api).URL), api) })
	}
}

func TestRealLlamaEmbeds(t *testing.T) {
	server := enginetest.Llama(t, enginetest.LlamaOptions{Slots: 2, Context: 512, Args: []string{"--embeddings", "--pooling", "mean"}})
	r, kept := inBatches(t, at(server.URL), "embeddings", "workload.vectors=base64")
	if got := r.Phases[0].Tokens.Dimensions; got != 576 || kept.Len() == 0 {
		t.Errorf("vectors of %d dimensions, and results of %d fixed texts", got, kept.Len())
	}
}
