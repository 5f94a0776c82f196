//go:build unix

package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay/internal/enginetest"
)

func TestRealActionlintAndTheGitHubExample(t *testing.T) {
	actionlint := enginetest.Program(t, "actionlint")
	p := newCIProject(t)
	workflow := p.read(p.repo, "ci", "github-workflow.yml")
	p.lint(actionlint, workflow, 0)
	// The slips show that actionlint reads the action as well as the workflow.
	p.lint(actionlint, strings.Replace(workflow, "trusted-keys:", "trusted-key:", 1), 1)
	p.lint(actionlint, strings.Replace(workflow, "outputs.history-changed", "outputs.history-moved", 1), 1)

	var verdicts []string
	job := p.workflow("ci/github-workflow.yml", &verdicts)
	step := p.stepper(job, func() string { return p.git("ls-tree", "-r", "--name-only", "assay-history") })
	fast, slow := p.serve(), p.serve(ciRegression)
	p.newPlainKey()
	p.url, p.newBaseline, p.commentToken = fast, "true", ciCommentToken
	step("the first run", 0, 1)
	first := p.git("rev-parse", "main")

	p.inOrigin("") // This commit has no run.
	base := p.git("rev-parse", "main")
	p.inOrigin("git switch -qc feature; touch feature")
	p.inOrigin("git switch -q main")
	p.url = slow
	step("a slowdown accepted", 0, 2, "!comment on")
	p.url, p.newBaseline, p.again = fast, "", first
	step("the first commit's job, run again", 0, 2, "has a later commit")

	p.url, p.again, p.pull = slow, "", "feature"
	step("a pull request as slow as main is now, and slower than its merge base", 1, 2,
		"comment on 7:", "gate: FAIL", "merge base is "+base, "the history ends at "+first)
	if got := strings.Join(verdicts, " "); got != "new-baseline new-baseline pass fail" {
		t.Errorf("the verdicts are %s", got)
	}
}

func TestActionThinsAndLetsOnlyThinEvidenceThrough(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	p.newPlainKey()
	// One round decides nothing.
	p.inOrigin("echo 'phases: [{requests: 4, rounds: 1, workload: {input_tokens: 40, output_tokens: 8}}]' >perf/scenario.yaml")
	history := filepath.Join(t.TempDir(), "my history")
	usual := map[string]string{
		"url": p.serve(), "api-key": ciAPIKey, "scenario": "perf/scenario.yaml", "history": history, "keep": "1", "signing-key": p.key, "trusted-keys": "perf/keys",
		"fail-on-inconclusive": "false", "by": "gpu\r\n", "args": "--label=gpu=a\n--no-telemetry",
	}
	for _, c := range []struct {
		input, value string
		status       int
		outputs      string
	}{
		{"fail-on-inconclusive", "false", 3, "no-baseline 3 false"},
		{"fail-on-inconclusive", "no", 2, "error 2 false"},
		{"new-baseline", "true", 0, "new-baseline 0 true"},
		{"base", "0123456789", 2, "error 2 false"},
		{"fail-on-inconclusive", "", 3, "inconclusive 3 true"},
		{"fail-on-inconclusive", "false", 0, "inconclusive 3 true"},
		{"url", p.serve("--no-ignore-eos", "--answer-tokens=2"), 3, "inconclusive 3 false"},
		{"args", "--label=gpu=b\n--no-telemetry", 3, "no-baseline 3 false"},
	} {
		j, inputs := p.newGitHubJob(), maps.Clone(usual)
		inputs[c.input] = c.value
		p.expect(c.input+": "+c.value, j.action(inputs), c.status, "!not thinned")
		if got := j.outputs["verdict"] + " " + j.outputs["exit-status"] + " " + j.outputs["history-changed"]; got != c.outputs {
			t.Fatalf("%s: %s gives %s, want %s\n%s", c.input, c.value, got, c.outputs, p.log)
		}
	}
	p.expect("another series", 0, 0, "To begin a new series")
	entries, _ := filepath.Glob(filepath.Join(history, "*", "*", "entry.json"))
	if whole, _ := filepath.Glob(filepath.Join(history, "runs", "*", "run.json")); len(whole) != 2 || len(entries) != 2 {
		t.Errorf("of three runs, the anchor and the last should be whole, and one thinned: %q, %q", whole, entries)
	}
}

func TestActionFetchesGoForItselfAlone(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	release := t.TempDir()
	p.expect("packing", p.shell(release, nil, "mkdir -p go/bin; cp '"+p.tools+"/go' go/bin; tar -czf go.tar.gz go"), 0)
	downloads := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "."+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz") {
			t.Errorf("%s is no release for this machine", r.URL)
		}
		http.ServeFile(w, r, filepath.Join(release, "go.tar.gz"))
	}))
	defer downloads.Close()
	maps.Copy(p.env, map[string]string{"GO_DOWNLOAD_BASE_URL": downloads.URL, "GOROOT": "/old/go", "GOOS": "plan9", "GOTOOLCHAIN": "go1.21.0"})
	p.write(filepath.Join(p.tools, "go"), "#!/bin/sh\necho 'go.mod requires a later Go'; exit 1")
	j := p.newGitHubJob()
	j.action(nil)
	status := p.shell(p.workspace, j.vars, `command -v go; ls -A "$HOME" | grep -c . || '`+j.outputs["program"]+"' --version")
	p.expect("a later step", status, 0, "\n"+p.tools+"/go\n0\nassay version")
}

// The workflow is one that users have copied, so it must keep working as it is.
func TestRealActionlintAndTheWorkflowWithOneBaseline(t *testing.T) {
	actionlint := enginetest.Program(t, "actionlint")
	p := newCIProject(t)
	const file = "cmd/assay/testdata/baseline-workflow.yml"
	p.lint(actionlint, p.read(p.repo, file), 0)
	var verdicts []string
	job := p.workflow(file, &verdicts)
	stored := func() string { return p.git("show", "assay-baseline:run.json") }
	step := func(name string, want int, promoted bool) {
		p.t.Helper()
		before := stored()
		status := job()
		if promoted {
			before = strings.TrimSpace(p.read(p.workspace, "assay-out", "candidate", "run.json"))
		}
		if status != want || stored() != before || promoted && before == "" {
			p.t.Fatalf("%s: exit status %d, want %d; the baseline is as it should be: %v\n%s", name, status, want, stored() == before, p.log)
		}
		for _, secret := range []string{ciPassword, ciAPIKey, "PRIVATE KEY"} {
			if strings.Contains(p.log+stored(), secret) {
				p.t.Errorf("%s: %q is in the log or the baseline", name, secret)
			}
		}
	}
	p.url = p.serve()
	step("no secret", 2, false)
	p.newKey()
	step("no baseline", 3, false)
	p.newBaseline = "true"
	step("the first baseline", 0, true)
	p.newPlainKey()
	p.newBaseline, p.url = "", p.serve(ciRegression)
	step("a regression", 1, false)
	if !strings.Contains(p.read(p.workspace, "assay-out", "verdict", "junit.xml"), "<failure") {
		p.t.Error("the JUnit file has no failure")
	}
	p.url = p.serve()
	p.inOrigin("mv perf/keys/encrypted.pub perf")
	step("the old key retired too soon", 4, false)
	p.inOrigin("mv perf/encrypted.pub perf/keys")
	step("a new key against the old one's baseline", 0, true)
	if got := strings.Join(verdicts, " "); got != "error no-baseline new-baseline fail untrusted pass" {
		t.Errorf("the verdicts are %s", got)
	}
}

func TestActionDuelsAndTakesInputsAsText(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	p.newKey()
	p.env["OPENAI_API_KEY"], p.env["ASSAY_KEY_PASSWORD"] = ciAPIKey, ciPassword // The job's own stand where no input is given.
	const label = `$(touch ran) "; touch ran; * '`
	inputs := map[string]string{
		"baseline-url": p.serve(), "url": p.serve(ciRegression), "scenario": "perf/scenario.yaml", "policy": "perf/policy.yaml",
		"signing-key": p.key, "out": "my out", "args": "--label\r\n  note=" + label + "\n\n--max-rounds=10\n--no-telemetry",
	}
	j := p.newGitHubJob()
	status := j.action(inputs)
	if status != 1 || j.outputs["promote"] != "false" || !strings.Contains(p.read(p.workspace, j.outputs["junit"]), "<failure") {
		t.Errorf("exit status %d, outputs %v\n%s", status, j.outputs, p.log)
	}
	if run := p.read(p.workspace, j.outputs["candidate"], "run.json"); !strings.Contains(run, fmt.Sprintf("%q", label)) {
		t.Errorf("the label did not arrive as it was written:\n%s", run)
	}
}

func (p *ciProject) lint(actionlint, workflow string, want int) {
	p.t.Helper()
	p.log = ""
	dir := p.t.TempDir()
	p.write(filepath.Join(dir, "assay", "action.yml"), p.read(p.repo, "action.yml"))
	p.write(filepath.Join(dir, ".github", "workflows", "gate.yml"), workflow)
	p.expect("actionlint", p.shell(dir, nil, "git init -q; '"+actionlint+"'"), want)
}

// This has the action's own build, which the other tests stand in for.
func TestRealActionlintAndTheBuild(t *testing.T) {
	actionlint := enginetest.Program(t, "actionlint")
	p := newCIProject(t)
	p.lint(actionlint, p.read(p.repo, "ci", "github-workflow.yml"), 0)

	names := []string{"GOROOT", "GOCACHE", "GOMODCACHE"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	p.check(err)
	for i, value := range strings.Split(strings.TrimSpace(string(values)), "\n") {
		p.env[names[i]] = value
	}
	p.tools, p.env["GOPROXY"] = filepath.Join(p.env["GOROOT"], "bin"), "off"
	posted := make(chan string, 1)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.Method + " " + r.URL.Path {
		case "GET /repos/o/r/issues/7/comments":
			_, _ = io.WriteString(w, "[]")
			return
		case "POST /repos/o/r/issues/7/comments":
			posted <- string(body)
		}
		_, _ = io.WriteString(w, `{"data": {"viewer": {"login": "us"}}}`)
	}))
	defer api.Close()
	maps.Copy(p.env, map[string]string{"GITHUB_API_URL": api.URL, "GITHUB_GRAPHQL_URL": api.URL + "/graphql", "GITHUB_REPOSITORY": "o/r"})
	j := p.newGitHubJob()
	j.action(map[string]string{"comment-token": ciCommentToken, "pull-request": "7"})
	p.expect("the program", p.shell(p.workspace, nil, "'"+j.outputs["program"]+"' --version"), 0, "assay version")
	if len(posted) == 0 || !strings.Contains(<-posted, "The signing key is empty") {
		t.Errorf("the comment does not say how the job ended:\n%s", p.log)
	}
}
