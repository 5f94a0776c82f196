//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestTheBranchLosesNoRun(t *testing.T) {
	t.Parallel()
	p := newCIProject(t)
	env := p.newJob()
	step := func(commands string, want int, texts ...string) {
		t.Helper()
		p.log = ""
		p.expect(commands, p.shell(p.workspace, env, `history() { bash '`+p.repo+`/ci/history-branch.sh' $1 $2 kept; }; `+commands), want, texts...)
	}
	// Two jobs make the branch, and then two change it, each from what it fetched before the other stored.
	step(`git config core.autocrlf true; history fetch a; history fetch b; mkdir a b; printf 'one\r\ntwo\n' >'a/é 1'; touch a/thinned b/2
		history store a; history store b`, 0)
	step(`history fetch c; history fetch d; cmp a/é* c/é*; rm c/thinned; touch c/3 d/4; history store c; history store d`, 0)

	step(`bash '`+p.repo+`/ci/history-branch.sh' fetch e main`, 2, "would wipe out its commits")
	step(`git remote set-url origin /nowhere; history fetch e`, 2, "could not be fetched")
	step(`git remote set-url origin '`+p.origin+`'; mkdir e; touch e/5; history store e`, 2, "was not fetched")
	step(`history fetch f; touch f/6; git remote set-url --push origin /nowhere; history store f`, 2, "this run is not kept")

	files := strings.ReplaceAll(p.git("-c", "core.quotePath=false", "ls-tree", "--name-only", "kept"), "\n", "|")
	if files != ".gitattributes|2|3|4|é 1" || p.git("rev-list", "--count", "kept") != "1" {
		t.Errorf("the branch has %s, in %s commits", files, p.git("rev-list", "--count", "kept"))
	}
}

func TestThePackageLosesNoRun(t *testing.T) {
	t.Parallel()
	p, reg := newCIProject(t), newRegistry(t)
	dir, env := t.TempDir(), map[string]string{"CI_JOB_TOKEN": ciJobToken, "URL": reg.url + "/projects/7/packages/generic/assay/1/history.tar.gz"}
	step := func(commands string, want int, texts ...string) {
		t.Helper()
		p.log = ""
		status := p.shell(dir, env, `curl() { echo "arguments: $*" >&2; command curl "$@"; }; export -f curl
			history() { bash '`+p.repo+`/ci/history-package.sh' $1 $2 "$URL"; }; `+commands)
		p.expect(commands, status, want, append(texts, "!"+ciJobToken)...)
	}
	step(`history fetch a; history fetch b; mkdir a b; touch a/1 b/2; history store a`, 0, "arguments:")
	reg.redirects.Store(true)
	step(`history fetch d; ls d/1; history store b`, 2, "another job has stored")
	reg.down.Store(true)
	step(`history fetch c`, 2, "answered 502")
	reg.down.Store(false)
	step(`mkdir c; touch c/3; history store c`, 2, "was not fetched")
	if files := reg.files(); files != "./\n./1\n" {
		t.Errorf("the package has %q", files)
	}
}
