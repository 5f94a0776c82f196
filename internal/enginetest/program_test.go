package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// spy stands in for a test that is expected to skip or fail.
type spy struct {
	testing.TB
	name     string
	said     []string
	failed   bool
	cleanups []func()
}

func (s *spy) Name() string            { return s.name }
func (s *spy) Failed() bool            { return s.failed }
func (s *spy) Cleanup(f func())        { s.cleanups = append(s.cleanups, f) }
func (s *spy) Logf(f string, a ...any) { s.said = append(s.said, fmt.Sprintf(f, a...)) }

func (s *spy) Skipf(f string, a ...any) {
	s.Logf("SKIP "+f, a...)
	runtime.Goexit()
}

func (s *spy) Fatalf(f string, a ...any) {
	s.failed = true
	s.Logf("FAIL "+f, a...)
	runtime.Goexit()
}

// observe runs body as a test called name, cleanups included, and returns all that it said.
func observe(t *testing.T, name string, body func(testing.TB)) string {
	s := &spy{TB: t, name: name}
	done := make(chan struct{})
	go func() {
		defer close(done)
		body(s)
	}()
	<-done
	for _, f := range s.cleanups {
		f()
	}
	return strings.Join(s.said, "\n")
}

func TestProgram(t *testing.T) {
	tools := t.TempDir()
	cosign := filepath.Join(tools, "bin", "cosign")
	if err := os.Mkdir(filepath.Dir(cosign), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(cosign, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ASSAY_TOOLS", tools)

	for _, c := range []struct{ name, test, real, program, want string }{
		{"asked for", "TestRealCosign", "llama.cpp, cosign", "cosign", cosign},
		{"installed but not asked for", "TestRealCosign", "", "cosign", "SKIP needs the real cosign"},
		{"another asked for", "TestRealOllama", "llama.cpp", "ollama", "SKIP needs the real ollama"},
		{"missing", "TestRealOllama", "ollama", "ollama", "FAIL ASSAY_REAL asks for ollama, but it is not installed"},
		{"misspelt in the environment", "TestRealCosign", "llama", "cosign", `FAIL unknown program "llama"`},
		{"misspelt in the test", "TestRealCosign", "", "cosine", `FAIL unknown program "cosine"`},
		{"test that CI would miss", "TestCosign", "", "cosign", "FAIL this test uses the real cosign"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("ASSAY_REAL", c.real)
			got := observe(t, c.test, func(tb testing.TB) { tb.Logf("%s", Program(tb, c.program)) })
			if !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want it to start with %q", got, c.want)
			}
		})
	}
}
