//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/signing"
)

// A ciProject is a user's repository, with the secrets and the server of its CI jobs.
type ciProject struct {
	t           *testing.T
	repo, tools string
	origin      string
	testbed     testbed
	// These are the CI system's variables and secrets.
	url, key, newBaseline string
	// env is added to every job's environment.
	env map[string]string
	// workspace is the last job's, and log what it printed.
	workspace, log string
}

const ciPassword, ciAPIKey = "password-of-the-key", "key-of-the-server"

func (p *ciProject) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *ciProject) write(path, text string) {
	p.t.Helper()
	p.check(os.MkdirAll(filepath.Dir(path), 0o755))
	p.check(os.WriteFile(path, []byte(text), 0o755))
}

func (p *ciProject) read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return string(text)
}

func newCIProject(t *testing.T) *ciProject {
	for _, program := range []string{"bash", "git", "curl", "tar"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs", program)
		}
	}
	p := &ciProject{t: t, tools: t.TempDir(), origin: t.TempDir(), env: map[string]string{}}
	p.testbed = newTestbed(t, t.TempDir())
	p.repo, _ = filepath.Abs(filepath.Join("..", ".."))
	// Linking takes too long for every job, so this stands in for the build. TestRealActionlint has a real one.
	self, err := exec.LookPath("assay")
	p.check(err)
	p.write(filepath.Join(p.tools, "go"), `#!/bin/sh
test "$1 $2 $4 $6" = "build -C -o ./cmd/assay" && test -f "$3/go.mod" && mkdir -p "$(dirname "$5")" && ln -s '`+self+`' "$5"`)
	p.write(filepath.Join(p.origin, "perf", "policy.yaml"), "default_rules: true")
	p.write(filepath.Join(p.origin, "perf", "scenario.yaml"), "phases: [{requests: 50, workload: {output_tokens: 2}}]")
	p.inOrigin("git init -q -b main")
	return p
}

// shell runs commands as CI systems do, with nothing of this process's environment but its PATH.
func (p *ciProject) shell(dir string, env map[string]string, commands string) int {
	p.t.Helper()
	cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", commands)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0", p.testbed.env()}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	p.log += string(out)
	if cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode()
}

// expect checks an exit status, and that each text is in the log, or after a ! is not.
func (p *ciProject) expect(name string, status, want int, texts ...string) {
	p.t.Helper()
	wrong := slices.DeleteFunc(texts, func(text string) bool {
		text, absent := strings.CutPrefix(text, "!")
		return absent != strings.Contains(p.log, text)
	})
	if status != want || len(wrong) > 0 {
		p.t.Fatalf("%s: exit status %d, want %d; unmet: %q\n%s", name, status, want, wrong, p.log)
	}
}

func (p *ciProject) commit(dir, commands string) {
	p.t.Helper()
	if p.shell(dir, nil, commands+"\ngit add -A\ngit -c user.name=t -c user.email=t@example.invalid commit -qm change") != 0 {
		p.t.Fatal(p.log)
	}
}

func (p *ciProject) inOrigin(commands string) { p.t.Helper(); p.commit(p.origin, commands) }

// newKey commits a public key, and puts its private key in the secret.
func (p *ciProject) newKey(name string) {
	prefix := filepath.Join(p.t.TempDir(), name)
	p.check(signing.GenerateKeyPair(prefix, []byte(ciPassword)))
	p.key = p.read(prefix + ".key")
	p.inOrigin("mkdir -p perf/keys; cp '" + prefix + ".pub' perf/keys")
}

// serve returns the URL of a server with noise of its own.
func (p *ciProject) serve(flags ...string) string {
	seed := fmt.Sprint("--seed=", len(p.testbed.servers()))
	return p.testbed.sim(append(flags, "--api-key="+ciAPIKey, "--jitter=0.02", seed)...)
}

const ciRegression = "--first-token=25ms"

// newJob gives a fresh checkout and an empty home.
func (p *ciProject) newJob() map[string]string {
	p.workspace, p.log = p.t.TempDir(), ""
	if p.shell(p.workspace, nil, "git clone -q --depth 1 'file://"+p.origin+"' .") != 0 {
		p.t.Fatal(p.log)
	}
	return p.jobEnv()
}

func (p *ciProject) jobEnv() map[string]string {
	env := map[string]string{"CI": "true", "HOME": p.t.TempDir(), "PATH": p.tools + ":" + os.Getenv("PATH")}
	maps.Copy(env, p.env)
	return env
}

// ciLife takes a pipeline through its life. stored returns run.json of the baseline that is kept.
func ciLife(p *ciProject, job func() int, stored func() string) {
	step := func(name string, want int, promoted bool) {
		p.t.Helper()
		before := stored()
		status := job()
		if promoted {
			before = p.read(p.workspace, "assay-out", "candidate", "run.json")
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
	p.newKey("old")
	step("no baseline", 3, false)
	p.newBaseline = "true"
	step("the first baseline", 0, true)
	p.newBaseline, p.url = "", p.serve(ciRegression)
	step("a regression", 1, false)
	if !strings.Contains(p.read(p.workspace, "assay-out", "verdict", "junit.xml"), "<failure") {
		p.t.Error("the JUnit file has no failure")
	}
	p.url = p.serve()
	p.newKey("new")
	p.inOrigin("mv perf/keys/old.pub perf")
	step("the old key retired too soon", 4, false)
	p.inOrigin("mv perf/old.pub perf/keys")
	step("a new key against the old one's baseline", 0, true)
	p.inOrigin("rm perf/keys/old.pub")
	step("the old key retired", 0, true)
}

func (p *ciProject) decode(file string, into any) {
	p.t.Helper()
	p.check(yaml.Unmarshal([]byte(p.read(p.repo, file)), into))
}

func TestGitLabExample(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	var pipeline struct {
		Assay struct {
			Variables map[string]string
			Script    []string
		}
	}
	p.decode("ci/gitlab-ci.yml", &pipeline)
	source := t.TempDir()
	p.commit(source, fmt.Sprintf("git init -q -b main; cp -R '%s/ci' '%[1]s/go.mod' .", p.repo))

	archive := filepath.Join(t.TempDir(), "baseline.tar.gz")
	var refused atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("JOB-TOKEN") != "token" || !strings.HasPrefix(r.URL.Path, "/projects/7/packages/generic/"):
			refused.Store(true)
		case r.Method == http.MethodPut:
			body, err := io.ReadAll(r.Body)
			refused.Store(errors.Join(err, os.WriteFile(archive, body, 0o600)) != nil)
		default:
			http.ServeFile(w, r, archive)
		}
	}))
	defer registry.Close()

	ciLife(p, func() int {
		env := p.newJob()
		maps.Copy(env, map[string]string{"CI_PROJECT_DIR": p.workspace, "CI_API_V4_URL": registry.URL, "CI_PROJECT_ID": "7", "CI_JOB_TOKEN": "token", "CI_COMMIT_SHA": "4f2a"})
		for name, value := range pipeline.Assay.Variables {
			env[name] = os.Expand(value, func(name string) string { return env[name] })
		}
		maps.Copy(env, map[string]string{"ASSAY_REPOSITORY": "file://" + source, "GATE_URL": p.url, "GATE_NEW_BASELINE": p.newBaseline,
			"GATE_SIGNING_KEY": p.key, "ASSAY_KEY_PASSWORD": ciPassword, "OPENAI_API_KEY": ciAPIKey})
		return p.shell(p.workspace, env, strings.Join(pipeline.Assay.Script, "\n"))
	}, func() string {
		text, _ := exec.Command("tar", "-xzOf", archive, "./run.json").Output()
		return string(text)
	})
	if refused.Load() {
		t.Error("the registry got a request that it would refuse")
	}
}

// A githubJob carries out the steps of a workflow, and of the action that it uses.
type githubJob struct {
	*ciProject
	vars map[string]string
	// outputs are the action's, and summary the job's.
	outputs map[string]string
	summary string
}

type githubStep struct {
	ID, Uses, Run, If string
	With              map[string]any
	Env               map[string]string
}

var githubExpression = regexp.MustCompile(`\$\{\{ (\S+) \}\}`)

func (j *githubJob) expand(text string, context map[string]string) string {
	return githubExpression.ReplaceAllStringFunc(text, func(e string) string {
		value, ok := context[githubExpression.FindStringSubmatch(e)[1]]
		if !ok {
			j.t.Fatalf("%s has no value", e)
		}
		return value
	})
}

func (p *ciProject) newGitHubJob() *githubJob {
	j := &githubJob{ciProject: p, vars: p.newJob()}
	temp := p.t.TempDir()
	j.summary = filepath.Join(temp, "summary")
	maps.Copy(j.vars, map[string]string{"RUNNER_TEMP": temp, "GITHUB_SHA": "4f2a", "GITHUB_ACTION_PATH": p.repo,
		"GITHUB_STEP_SUMMARY": j.summary, "GITHUB_OUTPUT": filepath.Join(temp, "output"), "GITHUB_PATH": filepath.Join(temp, "path")})
	return j
}

// steps returns the first status that is not 0. Steps that use other people's actions are left out.
func (j *githubJob) steps(steps []githubStep, context map[string]string) (status int) {
	for _, s := range steps {
		left, right, _ := strings.Cut(s.If, " == ")
		switch {
		case status != 0 || s.If != "" && "'"+context[left]+"'" != right:
		case s.Uses == "./assay":
			inputs := map[string]string{}
			for name, value := range s.With {
				inputs[name] = j.expand(fmt.Sprint(value), context)
			}
			status = j.action(inputs)
			for name, value := range j.outputs {
				context["steps."+s.ID+".outputs."+name] = value
			}
		case s.Run != "":
			status = j.command(s, context)
		}
	}
	return status
}

func (j *githubJob) command(s githubStep, context map[string]string) int {
	if strings.Contains(s.Run, "${{") {
		j.t.Errorf("an expression is written into a command, where it could run as code: %s", s.Run)
	}
	env := maps.Clone(j.vars)
	env["PATH"] = strings.ReplaceAll(j.read(env["GITHUB_PATH"]), "\n", ":") + env["PATH"]
	for name, value := range s.Env {
		env[name] = j.expand(value, context)
	}
	j.write(env["GITHUB_OUTPUT"], "")
	status := j.shell(j.workspace, env, s.Run)
	for line := range strings.Lines(j.read(env["GITHUB_OUTPUT"])) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		context["steps."+s.ID+".outputs."+name] = value
	}
	return status
}

func (j *githubJob) action(inputs map[string]string) int {
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct{ Steps []githubStep }
	}
	j.decode("action.yml", &action)
	context := map[string]string{}
	for name, input := range action.Inputs {
		context["inputs."+name] = input.Default
	}
	for name, value := range inputs {
		if _, ok := action.Inputs[name]; !ok {
			j.t.Fatalf("the action has no input %s", name)
		}
		context["inputs."+name] = value
	}
	status := j.steps(action.Runs.Steps, context)
	j.outputs = map[string]string{}
	for name, output := range action.Outputs {
		j.outputs[name] = j.expand(output.Value, context)
	}
	return status
}

func TestGitHubExample(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	var workflow struct {
		Jobs struct{ Gate struct{ Steps []githubStep } }
	}
	p.decode("ci/github-workflow.yml", &workflow)
	var verdicts []string
	ciLife(p, func() int {
		j := p.newGitHubJob()
		status := j.steps(workflow.Jobs.Gate.Steps, map[string]string{
			"vars.CANDIDATE_URL": p.url, "inputs.new-baseline": p.newBaseline, "github.sha": "4f2a",
			"secrets.CANDIDATE_API_KEY": ciAPIKey, "secrets.ASSAY_SIGNING_KEY": p.key, "secrets.ASSAY_KEY_PASSWORD": ciPassword,
		})
		verdicts = append(verdicts, j.outputs["verdict"])
		summary, judged := p.read(j.summary), j.outputs["junit"] != ""
		if summary == "" || j.outputs["exit-status"] != fmt.Sprint(status) || judged && summary != p.read(p.workspace, "assay-out", "verdict", "verdict.md") {
			t.Errorf("exit status %d, outputs %v, summary %q", status, j.outputs, summary)
		}
		return status
	}, func() string {
		text, _ := exec.Command("git", "-C", p.origin, "show", "assay-baseline:run.json").Output()
		return string(text)
	})
	if got := strings.Join(verdicts, " "); got != "error no-baseline new-baseline fail untrusted pass pass" {
		t.Errorf("the verdicts are %s", got)
	}
}

func TestActionDuelsAndTakesInputsAsText(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	p.newKey("ci")
	const label = `$(touch ran) "; touch ran; * '`
	inputs := map[string]string{
		"baseline-url": p.serve(), "url": p.serve(ciRegression), "api-key": ciAPIKey, "scenario": "perf/scenario.yaml", "policy": "perf/policy.yaml",
		"signing-key": p.key, "signing-key-password": ciPassword, "out": "my out", "args": "--label\r\n  note=" + label + "\n\n--max-rounds=10\n",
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

func TestRealActionlint(t *testing.T) {
	actionlint := enginetest.Program(t, "actionlint")
	p := newCIProject(t)
	workflow := p.read(p.repo, "ci", "github-workflow.yml")
	p.write(filepath.Join(p.origin, "assay", "action.yml"), p.read(p.repo, "action.yml"))
	// The slips show that actionlint reads the action as well as the workflow.
	for text, want := range map[string]int{
		workflow: 0,
		strings.Replace(workflow, "trusted-keys:", "trusted-key:", 1):       1,
		strings.Replace(workflow, "outputs.promote", "outputs.promoted", 1): 1,
	} {
		p.log = ""
		p.write(filepath.Join(p.origin, ".github", "workflows", "gate.yml"), text)
		if status := p.shell(p.origin, nil, "'"+actionlint+"'"); status != want {
			t.Errorf("exit status %d, want %d\n%s", status, want, p.log)
		}
	}

	// The action's own build, which the quick tests stand in for.
	names := []string{"GOROOT", "GOCACHE", "GOMODCACHE"}
	values, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	p.check(err)
	for i, value := range strings.Split(strings.TrimSpace(string(values)), "\n") {
		p.env[names[i]] = value
	}
	p.tools, p.env["GOPROXY"], p.env["GOFLAGS"] = filepath.Join(p.env["GOROOT"], "bin"), "off", "-buildvcs=false"
	j := p.newGitHubJob()
	j.action(nil)
	if p.shell(j.vars["RUNNER_TEMP"], nil, "assay-bin/assay --version") != 0 {
		t.Errorf("the action built no program:\n%s", p.log)
	}
}
