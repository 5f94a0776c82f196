//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A bisection is a repository whose commits, tagged c1 and onwards, differ in the file server.
type bisection struct {
	*ciProject
	env map[string]string
}

// newBisection puts a shell script on the PATH as assay.
func newBisection(p *ciProject, assay string, servers ...string) bisection {
	p.write(filepath.Join(p.tools, "assay"), "#!/bin/sh\n"+assay)
	var commits strings.Builder
	for i, text := range servers {
		fmt.Fprintf(&commits, "commit refs/heads/main\nmark :%[1]d\ncommitter t <t@example.invalid> %[1]d +0000\ndata <<.\nc%[1]d\n.\n"+
			"M 644 inline server\ndata <<.\n%[2]s\n.\nreset refs/tags/c%[1]d\nfrom :%[1]d\n", i+1, text)
	}
	b := bisection{p, p.jobEnv()}
	b.env["COMMITS"] = commits.String()
	p.expect("the commits", p.shell(p.origin, b.env, `git fast-import --quiet --force <<<"$COMMITS"`), 0)
	return b
}

func (b bisection) run(arguments string, want int, texts ...string) {
	b.t.Helper()
	b.log = ""
	b.expect(arguments, b.shell(b.origin, b.env, "rm -rf assay-bisect; bash '"+b.repo+"/ci/bisect.sh' "+arguments), want, texts...)
}

func TestBisectFindsThePlantedRegression(t *testing.T) {
	t.Parallel()
	const fast, slow = "--first-token=100ms", "--first-token=121ms"
	const duel = "perf/scenario.yaml --baseline http://127.0.0.1:8000 --candidate http://127.0.0.1:8001 --no-telemetry --max-rounds 10"
	servers := make([]string, 16)
	for i := range servers {
		if servers[i] = fast; i >= 10 {
			servers[i] = slow
		}
		if i >= 3 { // TPOT, and with it E2E, is worse from an earlier commit on.
			servers[i] += " --decode-per-token=25ms"
		}
	}
	servers[7] += " --fault=503:every=3"

	p := newCIProject(t)
	assay, err := exec.LookPath("assay")
	p.check(err)
	// No command can start a server on the testbed, so this declares those that the checkouts describe.
	b := newBisection(p, `sim() { printf '["sim","--port=%s","--seed=%s","--jitter=0.01"' $2 $2; printf ',"%s"' $(cat "$1/server"); echo ']'; }
echo "[$(sim "$BISECT_BASELINE" 8000), $(sim "$BISECT_CANDIDATE" 8001)]" >"$ASSAY_TESTBED/servers"
exec '`+assay+`' "$@"`, servers...)
	p.write(filepath.Join(p.origin, "perf", "scenario.yaml"), "phases: [{requests: 20, rounds: 5, workload: {input_tokens: 40, output_tokens: 3}}]")
	p.write(filepath.Join(p.origin, "before", "server"), fast)
	p.write(filepath.Join(p.origin, "after", "server"), slow)
	b.env["BISECT_BASELINE"], b.env["BISECT_CANDIDATE"] = "before", "after"
	p.expect("the first verdict", p.shell(p.origin, b.env, "assay duel "+duel+" --out failed"), 1, "TTFT, typical request", "+21%", "E2E")

	b.run("c1 c16 "+duel+" --failed-in failed/verdict", 0, "# first bad commit", "] c11\n", "is skipped: its duel is inconclusive", "is good")
	p.log = ""
	status := p.shell(p.origin, b.env, "assay verify assay-bisect/$(git rev-parse --short c11)/verdict; git worktree list | grep -c .; git branch --show-current")
	p.expect("afterwards", status, 0, `"fail"`, "it follows from its policy", "\n1\nmain\n")
}

func TestBisectBlamesNoCommitWithoutProof(t *testing.T) {
	t.Parallel()
	// Each commit says how its duel ends.
	b := newBisection(newCIProject(t), `. "$BISECT_BASELINE/server"; . "$BISECT_CANDIDATE/server"`,
		":", "exit 2", "exit 1", ":", `echo 'exit 2' >"$BISECT_BASELINE/server"; exit 2`, "exit 1", ":", "exit 127", "exit 1", ":", "exit 1")
	b.run("c1 c3 duel", 3, "is skipped: it cannot be measured", "# possible first bad commit", "!# first bad commit")
	b.run("c1 c4 duel", 2, "does not fail", "!first bad commit")
	b.run("c2 c3 duel", 2, "the set-up is broken", "!first bad commit")
	b.run("c4 c6 duel", 2, "the set-up broke", "!first bad commit")
	b.run("c7 c9 duel", 2, "the set-up broke", "!first bad commit")
	b.run("c10 c11 duel", 0, "] c11\n")
	b.run("c3 c1 duel", 2, "no ancestor")
}

func TestBisectGivesCommandsTheirOwnCleanCheckout(t *testing.T) {
	t.Parallel()
	// The commands ask git what to deploy, and the build changes a tracked file.
	b := newBisection(newCIProject(t), `echo built >>"$BISECT_CANDIDATE/server"
test "$(git -C "$BISECT_BASELINE" show HEAD:server)" = "$(git -C "$BISECT_CANDIDATE" show HEAD:server)"`, "fast", "slow", "slow")
	b.run("c1 c3 duel", 0, "] c2\n")
}
