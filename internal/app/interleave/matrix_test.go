package interleave

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/scenarios"
)

func loadMatrix(t *testing.T, entry string) ([]Target, error) {
	common := measure.Options{AllowCommands: true, Endpoint: endpoint.Settings{KeyOptional: true}}
	return LoadTargets(fileOf(t, "targets.yaml", "targets:\n  - name: llama\n    "+strings.ReplaceAll(entry, "\n", "\n    ")), common, scenarios.Limits{})
}

func TestAMatrixGivesEachCombination(t *testing.T) {
	t.Setenv("port", "9")
	targets, err := loadMatrix(t, `url: http://localhost:${port}
start: serve -p ${port} -m "${HOME}/${weights}" ${more} --api-key ${api_key}
stop: halt ${port}
matrix: {port: [8001, 8002], weights: [m/a.gguf], more: ["", -fa on], api_key: 7f3a9c1e5b2d8f4a}`)
	must(t, err)
	last := targets[len(targets)-1]
	got := fmt.Sprintln(len(targets), targets[0].Endpoint.Name, last.Endpoint.Name, last.Endpoint.URL, last.Start, last.Stop)
	want := "4 llama-port=8001-weights=a.gguf-more=none-api_key=no1 llama-port=8002-weights=a.gguf-more=-fa_on-api_key=no1 http://localhost:8002 " +
		`serve -p 8002 -m "${HOME}/m/a.gguf" -fa on --api-key 7f3a9c1e5b2d8f4a halt 8002` + "\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestFaultsInAMatrix(t *testing.T) {
	const entry = "url: http://localhost:1\nstart: serve ${a} ${b}\n"
	twenty := "[" + strings.Join(strings.Split("abcdefghijklmnopqrst", ""), ", ") + "]"
	for text, says := range map[string]string{
		entry + "matrix: {a: [1, 2], c: [1]}":                         "targets.yaml:5: c is in the matrix, and is used nowhere",
		entry + "matrix: {a: ['1; rm x', 2]}":                         `a has a value with ";"`,
		entry + "matrix: {a: ['$(id)', 2]}":                           `a has a value with "$"`,
		entry + "matrix: {a: [\"1\\n2\", 2]}":                         `a has a value with "\n"`,
		entry + "matrix: {a: [1, 1]}":                                 "twice",
		entry + "matrix: {a: []}":                                     "a has no values",
		entry + "matrix: {a: [[1], 2]}":                               "must be a single value",
		entry + "matrix: {}":                                          "matrix is empty",
		entry + "matrix: {a-b: [1, 2]}":                               "cannot be a name",
		entry + "matrix: {a: [1]}":                                    "a matrix of two settings",
		entry + "matrix: {a: " + twenty + ", b: " + twenty + "}":      "more than 256 combinations",
		entry + "stop: halt $a\nmatrix: {a: [1, 2]}":                  "takes it from the environment",
		"url: http://localhost:${p}\nstart: s ${a}\nmatrix: {a: [1]}": "${p} is not in its matrix",
	} {
		if _, err := loadMatrix(t, text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s\ngives %v, want %s", text, err, says)
		}
	}
}
