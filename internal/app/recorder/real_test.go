package recorder

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/target/endpoint"
)

// recordApplication returns the file that testdata/application.py leaves.
func recordApplication(t *testing.T, python, client, url string, keepText bool) []byte {
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	summary, err := Run(ctx, Options{
		Server: endpoint.Settings{URL: url}, Host: "127.0.0.1", Path: path, KeepText: keepText, Warn: func(text string) { t.Error(text) },
		Listening: func(proxy string) {
			defer cancel()
			if said, err := exec.Command(python, "testdata/application.py", client, proxy).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, said)
			}
		},
	})
	trace, readErr := os.ReadFile(path)
	if err != nil || readErr != nil || summary.requests != 6 || summary.sessions != 2 {
		t.Fatal(err, readErr, summary)
	}
	return trace
}

func TestRealClientsAreRecordedAndReplayed(t *testing.T) {
	python := enginetest.Program(t, "clients")
	for _, client := range []string{"openai", "anthropic"} {
		for _, keepText := range []bool{false, true} {
			t.Run(fmt.Sprint(client, "/text=", keepText), func(t *testing.T) {
				url := enginetest.Llama(t, enginetest.LlamaOptions{Slots: 1, Args: []string{"--jinja"}}).URL
				trace := recordApplication(t, python, client, url, keepText)
				if bytes.Contains(trace, []byte("sk-not")) || bytes.Contains(trace, []byte("bakery")) != keepText {
					t.Errorf("the file is %s", trace)
				}
				var rows []row
				for line := range bytes.Lines(trace) {
					rows = append(rows, row{})
					if err := json.Unmarshal(line, &rows[len(rows)-1]); err != nil {
						t.Fatal(err)
					}
				}
				wantAlike(t, rows, replay(t.Context(), t, url, trace))
			})
		}
	}
}
