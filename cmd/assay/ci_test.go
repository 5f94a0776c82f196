//go:build unix

package main

import (
	"cmp"
	"crypto/elliptic"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assay/assay/signing"
)

// A ciProject is a user's repository, with the secrets and the server of its CI jobs.
type ciProject struct {
	t           *testing.T
	repo, tools string
	origin      string
	testbed     testbed
	// These are the CI system's variables and secrets.
	url, key, newBaseline, commentToken string
	// pull is the branch of the pull request that a job is for, and is empty for main.
	pull string
	// again is the commit of an earlier job on main that is run again.
	again string
	// env is added to every job's environment.
	env map[string]string
	// workspace is the last job's, and log what it printed.
	workspace, log string
}

const ciPassword, ciAPIKey, ciCommentToken = "password-of-the-key", "key-of-the-server", "token-for-comments"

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
	self, err := exec.LookPath("assay")
	p.check(err)
	// Linking takes too long for every job, so these stand in for the build. TestRealActionlintAndTheBuild has a real one.
	p.write(filepath.Join(p.tools, "comment"), `#!/bin/sh
echo "comment on $GATE_PULL_REQUEST:"; cat; test "$GATE_COMMENT_TOKEN" = `+ciCommentToken)
	p.write(filepath.Join(p.tools, "go"), `#!/bin/sh
test "$GOTOOLCHAIN $GOWORK $GOOS$GOROOT" = "local off " && test -f "$3/go.mod" || exit
test "$1" = list || { test "$1 $6 $7" = "build ./cmd/assay ./ci/assay-comment" && ln -s '`+self+`' "$5/assay" && cp '`+p.tools+`/comment' "$5/assay-comment"; }`)
	p.env["GO_DOWNLOAD_BASE_URL"] = "file:///no-download-is-expected"
	p.write(filepath.Join(p.origin, "perf", "policy.yaml"), "default_rules: true")
	p.write(filepath.Join(p.origin, "perf", "scenario.yaml"), "phases: [{requests: 20, rounds: 5, workload: {input_tokens: 40, output_tokens: 2}}]")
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
	if p.shell(dir, nil, commands+"\ngit add -A\ngit -c user.name=t -c user.email=t@example.invalid commit --allow-empty -qm change") != 0 {
		p.t.Fatal(p.log)
	}
}

func (p *ciProject) inOrigin(commands string) { p.t.Helper(); p.commit(p.origin, commands) }

// newKey commits encrypted.pub, and puts its private key in the secret.
func (p *ciProject) newKey() {
	prefix := filepath.Join(p.t.TempDir(), "encrypted")
	p.check(signing.GenerateKeyPair(prefix, []byte(ciPassword)))
	p.key = p.read(prefix + ".key")
	p.inOrigin("mkdir -p perf/keys; cp '" + prefix + ".pub' perf/keys")
}

// newPlainKey spares each command the work of opening an encrypted key.
func (p *ciProject) newPlainKey() {
	private, public, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	p.check(err)
	p.key = string(private)
	p.write(filepath.Join(p.origin, "perf", "keys", "ci.pub"), string(public))
	p.inOrigin("")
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
	if p.shell(p.workspace, nil, "git clone -q --branch "+cmp.Or(p.pull, "main")+" '"+p.origin+"' .; git checkout -q "+p.again) != 0 {
		p.t.Fatal(p.log)
	}
	return p.jobEnv()
}

func (p *ciProject) jobEnv() map[string]string {
	env := map[string]string{"CI": "true", "HOME": p.t.TempDir(), "PATH": p.tools + ":" + os.Getenv("PATH")}
	maps.Copy(env, p.env)
	return env
}

// git returns what a command prints in the origin.
func (p *ciProject) git(args ...string) string {
	out, _ := exec.Command("git", append([]string{"-C", p.origin}, args...)...).Output()
	return strings.TrimSpace(string(out))
}

// stepper returns a function that runs a job, and checks its exit status, its log and how many whole runs are among the stored files.
func (p *ciProject) stepper(job func() int, files func() string) func(name string, want, runs int, texts ...string) {
	return func(name string, want, runs int, texts ...string) {
		p.t.Helper()
		p.expect(name, job(), want, append(texts, "!"+ciPassword, "!"+ciAPIKey, "!"+ciCommentToken, "!PRIVATE KEY")...)
		if got := strings.Count(files(), "/run.json"); got != runs {
			p.t.Fatalf("%s: the history has %d whole runs, want %d\n%s\n%s", name, got, runs, files(), p.log)
		}
	}
}

func (p *ciProject) decode(file string, into any) {
	p.t.Helper()
	p.check(yaml.Unmarshal([]byte(p.read(p.repo, file)), into))
}
