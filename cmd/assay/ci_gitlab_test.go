//go:build unix

package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// A registry is GitLab's generic package registry, with room for one file.
type registry struct {
	url, archive    string
	down, redirects atomic.Bool
}

const ciJobToken = "token-of-the-job"

func newRegistry(t *testing.T) *registry {
	reg := &registry{archive: filepath.Join(t.TempDir(), "history.tar.gz")}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("JOB-TOKEN") != "" || r.URL.RawQuery != "signature=a%2Fb" {
			t.Errorf("the object storage was asked for %s with %v", r.URL, r.Header)
		}
		http.ServeFile(w, r, reg.archive)
	}))
	t.Cleanup(storage.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("JOB-TOKEN") != ciJobToken || !strings.HasPrefix(r.URL.Path, "/projects/7/packages/generic/"):
			t.Errorf("the registry would refuse %s %s", r.Method, r.URL)
		case reg.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			if err := os.WriteFile(reg.archive, body, 0o600); err != nil {
				t.Error(err)
			}
			w.WriteHeader(http.StatusCreated)
		case reg.redirects.Load():
			http.Redirect(w, r, storage.URL+"/object?signature=a%2Fb", http.StatusFound)
		default:
			http.ServeFile(w, r, reg.archive)
		}
	}))
	t.Cleanup(server.Close)
	reg.url = server.URL
	return reg
}

func (r *registry) files() string {
	names, _ := exec.Command("tar", "-tzf", r.archive).Output()
	return string(names)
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

	reg := newRegistry(t)
	step := p.stepper(func() int {
		env := p.newJob()
		maps.Copy(env, map[string]string{"CI_PROJECT_DIR": p.workspace, "CI_API_V4_URL": reg.url, "CI_PROJECT_ID": "7", "CI_JOB_TOKEN": ciJobToken})
		if p.pull != "" {
			env["CI_MERGE_REQUEST_IID"], env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = "7", p.git("merge-base", "main", p.pull)
		}
		for name, value := range pipeline.Assay.Variables {
			env[name] = os.Expand(value, func(name string) string { return env[name] })
		}
		maps.Copy(env, map[string]string{"ASSAY_REPOSITORY": "file://" + source, "GATE_URL": p.url, "GATE_NEW_BASELINE": p.newBaseline,
			"GATE_ARGS":        "--no-telemetry",
			"GATE_SIGNING_KEY": p.key, "ASSAY_KEY_PASSWORD": ciPassword, "OPENAI_API_KEY": ciAPIKey, "GATE_COMMENT_TOKEN": p.commentToken})
		return p.shell(p.workspace, env, strings.Join(pipeline.Assay.Script, "\n"))
	}, reg.files)
	p.newPlainKey()
	fast := p.serve()
	p.url, p.newBaseline, p.commentToken = fast, "true", "expired"
	step("the first run", 0, 1)
	p.inOrigin("")
	p.url, p.newBaseline = p.serve(ciRegression), ""
	step("a regression on main", 1, 2, "!comment on")
	p.url, p.again = fast, p.git("rev-parse", "main~")
	step("the first commit's job, run again", 0, 2, "has a later commit")
	p.inOrigin("git switch -qc feature")
	p.pull, p.url, p.again = "feature", "", ""
	step("a merge request with no server, whose comment is refused", 2, 2,
		"comment on 7:\n**Assay:** There is no verdict", "merge base is "+p.git("rev-parse", "main"), "the comment was not posted")
}
