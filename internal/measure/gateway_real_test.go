package measure_test

import (
	"slices"
	"testing"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

func TestRealLiteLLM(t *testing.T) {
	const key = "sk-for-this-test-only"
	enginetest.Program(t, "litellm")
	o := at(enginetest.LiteLLM(t, enginetest.Llama(t, enginetest.LlamaOptions{}).URL, key).URL)
	o.Endpoint.KeyCommand = "echo " + key

	small := append(sized("3", "96", "4"), "warmup=0")
	shrunk := map[string][]string{
		"agreement":           {"requests=4", "workload.output_tokens=4"},
		"capacity":            slices.Concat(small, []string{"search={by: rate, from: 1, to: 2}", "objectives={ttft: 1m, itl: 1m}"}),
		"concurrency-sweep":   slices.Concat(small, []string{"sweep.concurrency=[1, 2]"}),
		"kv-tiers":            slices.Concat(small, []string{"sweep.working_set=[300]"}),
		"prompt-length-sweep": {"requests=2", "warmup=0", "workload.output_tokens=4", "sweep.input_tokens=[64, 128]"},
		"coding-agent":        {"sessions=1", "workload.turns=3", "workload.scale=0.002", "workload.output_tokens=2000", "arrival.concurrency=1"},
		"multi-turn":          slices.Concat(small, []string{"arrival.concurrency=1"}),
	}
	needOtherModels := []string{"embeddings", "rerank", "rag-service", "images", "transcription"}
	for _, s := range scenarios.Shipped() {
		if slices.Contains(needOtherModels, s.Name) {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			sets, special := shrunk[s.Name]
			if !special {
				sets = small
			}
			r := measured(t, planOf(t, s.Name, sets...), o)
			r.wantAllOK()
			for _, code := range []string{"sizing-failed", "preparation-failed", "no-usage", "usage-mended", "usage-doubted", "odd-finish", "prompt-length", "output-short"} {
				r.wantFinding(code, false)
			}
			if s.Name == "cold-warm" {
				r.wantVerdict("warm", report.Confirmed)
			}
		})
	}
	for _, api := range routes {
		t.Run("turns/"+api, func(t *testing.T) {
			r := measured(t, planOf(t, "", append(sized("3", "48", "16"), "api="+api, "workload.turns=3", "warmup=0")...), o)
			r.wantAllOK()
			r.wantFinding("refused-fields", false)
			r.wantFinding("no-usage", false)
		})
	}
	o.Endpoint.KeyCommand = "echo sk-another-key"
	refusal(t, planOf(t, "smoke"), o, "HTTP 4")
}
