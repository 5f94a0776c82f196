package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/buger/jsonparser"
)

// A peer is another load generator, which the user has installed.
type peer struct {
	name    string
	command []string
	kind    peerKind
}

// A peerKind knows one tool's flags and its result file. It runs in the folder that read is given.
type peerKind struct {
	// args is nil for a case that the tool cannot run.
	args func(c testCase, url, tokenizer string) []string
	// read returns the tool's TTFT at p50 and p99, in milliseconds.
	read func(dir string) (p50, p99 float64, err error)
	// slow marks a tool that takes minutes over a case.
	slow bool
}

// The vLLM tools use the completions route, since on chat they take the role for the first token.
var peerKinds = map[string]peerKind{
	"vllm-bench":       {args: vllmArgs, read: readVLLM},
	"nyann-bench":      {args: nyannArgs, read: percentilesAt(stdoutFile, "ttft_ms")},
	"vllm-bench-serve": {args: vllmArgs, read: readVLLM, slow: true},
	"aiperf":           {args: aiperfArgs, read: percentilesAt("result/profile_export_aiperf.json", "time_to_first_token"), slow: true},
	"guidellm":         {args: guideArgs, read: percentilesAt("result.json", "benchmarks", "[0]", "metrics", "time_to_first_token_ms", "successful", "percentiles"), slow: true},
}

// parsePeer reads NAME=COMMAND.
func parsePeer(text string) (peer, error) {
	name, command, _ := strings.Cut(text, "=")
	p := peer{name, strings.Fields(command), peerKinds[name]}
	if p.kind.args == nil || len(p.command) == 0 {
		return p, fmt.Errorf("give NAME=COMMAND, where NAME is one of %s", strings.Join(slices.Sorted(maps.Keys(peerKinds)), ", "))
	}
	var err error
	p.command[0], err = findProgram(p.command[0])
	return p, err
}

// findProgram returns a path that holds in any folder.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func words(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }

func vllmArgs(c testCase, url, tokenizer string) []string {
	args := words("--backend openai --endpoint /v1/completions --base-url %s --model truth --dataset-name random "+
		"--random-input-len %d --random-output-len %d --num-prompts %d --ready-check-timeout-sec 0 "+
		"--save-result --save-detailed --result-filename result.json", url, c.input(), c.output(), c.requests())
	if !c.burst {
		args = append(args, words("--request-rate %d --burstiness 1000000", c.rate)...)
	}
	return append(args, "--tokenizer", tokenizer)
}

func readVLLM(dir string) (p50, p99 float64, err error) {
	var result struct {
		Failed int
		TTFTs  []float64
	}
	if err := readJSON(filepath.Join(dir, "result.json"), &result); err != nil {
		return 0, 0, err
	} else if result.Failed > 0 || len(result.TTFTs) == 0 {
		return 0, 0, fmt.Errorf("%d of %d requests failed", result.Failed, len(result.TTFTs))
	}
	return 1000 * percentile(result.TTFTs, 50), 1000 * percentile(result.TTFTs, 99), nil
}

// nyannArgs asks for as many staggered streams as the rate would keep open.
func nyannArgs(c testCase, url, _ string) []string {
	if c.streams == 0 {
		return nil
	}
	rampup, duration := c.life().String(), fmt.Sprint(loadSeconds+2, "s")
	if c.burst {
		rampup, duration = "0s", (c.life() + c.life()/2).String()
	}
	config := fmt.Sprintf(`{"load":{"concurrency":%d,"rampup":%q,"duration":%q},"workload":{"type":"synthetic","isl":%d,"osl":%d,"turns":1,"chars_per_token":4}}`,
		c.streams, rampup, duration, c.input(), c.output())
	return words("generate --target %s/v1 --model truth --stream-usage --config %s", url, config)
}

// percentilesAt reads the fields p50 and p99 of the object that the keys lead to in a JSON file.
func percentilesAt(file string, keys ...string) func(dir string) (p50, p99 float64, err error) {
	return func(dir string) (p50, p99 float64, err error) {
		data, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return 0, 0, err
		}
		var ttft struct{ P50, P99 *float64 }
		object, _, _, err := jsonparser.Get(data, keys...)
		if err != nil || json.Unmarshal(object, &ttft) != nil || ttft.P50 == nil || ttft.P99 == nil {
			return 0, 0, fmt.Errorf("%s has no TTFT at %s", file, strings.Join(keys, "."))
		}
		return *ttft.P50, *ttft.P99, nil
	}
}

func aiperfArgs(c testCase, url, tokenizer string) []string {
	load := words("--request-rate %d --arrival-pattern constant", c.rate)
	if c.burst {
		load = words("--concurrency %d", c.streams)
	}
	return slices.Concat(words("profile --url %s --model truth --endpoint-type chat --streaming --isl %d --osl %d --request-count %d "+
		"--use-server-token-count --no-gpu-telemetry --no-server-metrics --ui none --artifact-dir result", url, c.input(), c.output(), c.requests()),
		load, []string{"--tokenizer", tokenizer})
}

func guideArgs(c testCase, url, tokenizer string) []string {
	profile := fmt.Sprintf("kind=constant,rate=%d", c.rate)
	if c.burst {
		profile = fmt.Sprintf("kind=concurrent,streams=%d", c.streams)
	}
	return append(words("run --backend kind=openai_http,target=%s,model=truth --profile %s --constraint kind=max_requests,count=%d "+
		"--data kind=synthetic_text,prompt_tokens=%d,output_tokens=%d --output kind=json,path=result.json",
		url, profile, c.requests(), c.input(), c.output()), "--tokenizer", "kind=hf_auto,model="+tokenizer)
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return nil
}
