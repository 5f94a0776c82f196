// Package enginetest lets tests use real programs: llama.cpp, vLLM and Ollama
// serving a small real model, cosign, actionlint, Chromium, fio, node_exporter and promtool.
//
// Kubernetes is an API server with its etcd and kubectl, for tests named TestRealKubernetes.
//
// A program is used only when ASSAY_REAL names it, as in
// ASSAY_REAL=llama.cpp,cosign; otherwise the test skips. A program that is
// named but not installed fails the test. The scripts in .ci pick tests by
// name, so start each with TestRealLlama, TestRealCosign, TestRealActionlint,
// TestRealFio, TestRealNodeExporter, TestRealPromtool, TestRealChromium,
// TestRealClients, TestRealLiteLLM, TestRealVLLM or TestRealOllama.
package enginetest

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// programs maps each name, as ASSAY_REAL and .ci/install know it, to its file in bin.
var programs = map[string]string{
	"actionlint":    "actionlint",
	"chromium":      "chromium",
	"clients":       "python-clients",
	"cosign":        "cosign",
	"kubernetes":    "kube-apiserver",
	"llama.cpp":     "llama-server",
	"litellm":       "litellm",
	"fio":           "fio",
	"node_exporter": "node_exporter",
	"promtool":      "promtool",
	"ollama":        "ollama",
	"vllm":          "vllm-server",
}

// Program returns the path of a program, such as "llama.cpp" or "fio".
// It skips the test unless ASSAY_REAL names that program.
func Program(t testing.TB, name string) string {
	t.Helper()
	if strings.HasPrefix(t.Name(), "Test") && !strings.HasPrefix(t.Name(), "TestReal") {
		t.Fatalf("this test uses the real %s, so its name must start with TestReal, or CI will never run it", name)
	}
	asked := strings.FieldsFunc(os.Getenv("ASSAY_REAL"), func(r rune) bool { return r == ',' || r == ' ' })
	// A misspelt name would otherwise skip the tests that it was meant to run.
	for _, n := range append([]string{name}, asked...) {
		if programs[n] == "" {
			t.Fatalf("unknown program %q; ASSAY_REAL and enginetest.Program take %s",
				n, strings.Join(slices.Sorted(maps.Keys(programs)), ", "))
		}
	}
	if !slices.Contains(asked, name) {
		t.Skipf("needs the real %[1]s: run `bash .ci/install %[1]s`, then set ASSAY_REAL=%[1]s", name)
	}
	return installed(t, name, "bin", programs[name])
}

// installed returns the path of a file that `.ci/install name` provides.
func installed(t testing.TB, name string, elem ...string) string {
	t.Helper()
	tools := cmp.Or(os.Getenv("ASSAY_TOOLS"), "/var/tmp/assay-tools")
	path := filepath.Join(tools, filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("ASSAY_REAL asks for %[1]s, but it is not installed (%[2]v): run `bash .ci/install %[1]s`", name, err)
	}
	return path
}
