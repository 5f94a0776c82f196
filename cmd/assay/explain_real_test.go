package main

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/enginetest"
)

// causesOf runs a load in a process of its own, and returns the codes that assay explain gives it.
func causesOf(t *testing.T, url, flags string) (codes []diagnose.Code) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	run := exec.CommandContext(t.Context(), "assay", append([]string{"run", "--url", url, "--out", dir}, strings.Fields(flags)...)...)
	run.Env = append(os.Environ(), "ASSAY_HOME="+t.TempDir())
	if said, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	var out strings.Builder
	var d diagnose.Diagnosis
	if status := assay(t.Context(), []string{"explain", dir, "--format=json"}, &out, &out); status != 0 || json.Unmarshal([]byte(out.String()), &d) != nil {
		t.Fatalf("exit status %d\n%s", status, &out)
	}
	t.Log(&out)
	for _, c := range d.Causes {
		codes = append(codes, c.Code)
	}
	return codes
}

func wantFirst(t *testing.T, got []diagnose.Code, anyOf ...diagnose.Code) {
	t.Helper()
	if len(got) == 0 || !slices.Contains(anyOf, got[0]) {
		t.Errorf("the causes are %v, want %v first", got, anyOf)
	}
}

// beside runs a program until the test ends, and returns what it prints.
func beside(t *testing.T, name string, args ...string) *bufio.Reader {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return bufio.NewReader(out)
}

func TestRealLlamaExplainsOneSlot(t *testing.T) {
	server := enginetest.Llama(t, enginetest.LlamaOptions{Slots: 1})
	wantFirst(t, causesOf(t, server.URL, "--concurrency 8 --requests 8 --input-tokens 48 --output-tokens 6"), diagnose.Queueing)
}

func TestRealLlamaExplainsItsCacheOff(t *testing.T) {
	server := enginetest.Llama(t, enginetest.LlamaOptions{Slots: 1, Args: []string{"--no-cache-prompt"}})
	wantFirst(t, causesOf(t, server.URL, "--cache warm --pool 1 --concurrency 1 --requests 4 --warmup 0 --input-tokens 96 --output-tokens 2"), diagnose.PrefixCacheMiss)
}

func TestRealLlamaExplainsACPUHog(t *testing.T) {
	server := enginetest.Llama(t, enginetest.LlamaOptions{Slots: 1})
	// A scheduler may leave the engine a core to itself unless there are two hogs for each.
	for range 2 * runtime.NumCPU() {
		beside(t, "sh", "-c", "while kill -0 "+strconv.Itoa(os.Getpid())+"; do :; done")
	}
	wantFirst(t, causesOf(t, server.URL, "--concurrency 1 --requests 6 --warmup 0 --input-tokens 48 --output-tokens 8 --telemetry-interval 250ms"), diagnose.HostCPU)
}

func TestRealVLLMExplainsASmallKVCache(t *testing.T) {
	server := enginetest.VLLM(t, enginetest.Options{Args: strings.Fields("--max-model-len 512 --block-size 32 --num-gpu-blocks-override 20 " +
		"--kv-cache-memory-bytes 200000000 --no-enable-prefix-caching --max-num-seqs 8")})
	wantFirst(t, causesOf(t, server.URL, "--concurrency 6 --requests 12 --warmup 0 --input-tokens 90 --output-tokens 64"), diagnose.KVPressure)
}

// saturate has fio read a disk for 1.5 seconds in every 3, until the test ends.
func saturate(t *testing.T, fio, dir string) {
	t.Helper()
	job := func(ctx context.Context, more ...string) error {
		return exec.CommandContext(ctx, fio, append(more, "--name=noise", "--thread", "--directory="+dir, "--size=128M", "--direct=1",
			"--rw=randread", "--bs=1M", "--ioengine=libaio", "--iodepth=64")...).Run()
	}
	if err := job(t.Context(), "--create_only=1"); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	t.Cleanup(func() { <-ended })
	go func() {
		defer close(ended)
		for t.Context().Err() == nil {
			time.Sleep(1500 * time.Millisecond)
			if err := job(t.Context(), "--time_based", "--runtime=1500ms"); err != nil && t.Context().Err() == nil {
				t.Error("fio:", err)
			}
		}
	}()
}

func TestRealFioIsBlamedOnlyWhereTheEngineReadsTheDisk(t *testing.T) {
	fio, exporter, dir := enginetest.Program(t, "fio"), enginetest.NodeExporter(t), t.TempDir()
	sim := func(more ...string) string {
		url, err := beside(t, "assay", append([]string{"sim", "--port=0", "--cache-tokens=1024", "--tier=262144:0s"}, more...)...).ReadString('\n')
		if err != nil {
			t.Fatal("the simulator did not start:", err)
		}
		return strings.TrimSpace(url)
	}
	onDisk, inMemory := sim("--tier-dir="+dir), sim()
	saturate(t, fio, dir)
	// As the client, this machine's own figures are no evidence: the disk is seen through the exporter.
	load := "--cache warm --pool 8 --concurrency 4 --duration 9s --input-tokens 512 --output-tokens 16 --telemetry-interval 500ms " +
		"--local-host client --scrape server=" + exporter.URL + "/metrics"
	storage := []diagnose.Code{diagnose.StorageQueue, diagnose.StorageLatency}
	wantFirst(t, causesOf(t, onDisk, load), storage...)
	if got := causesOf(t, inMemory, load); slices.ContainsFunc(got, func(c diagnose.Code) bool { return slices.Contains(storage, c) }) {
		t.Errorf("an engine that reads no disk has the causes %v", got)
	}
}
