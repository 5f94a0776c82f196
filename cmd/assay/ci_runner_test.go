//go:build unix

package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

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

var githubExpression = regexp.MustCompile(`\$\{\{ (.+?) \}\}`)

func (j *githubJob) expand(text string, context map[string]string) string {
	return githubExpression.ReplaceAllStringFunc(text, func(e string) (first string) {
		for name := range strings.SplitSeq(githubExpression.FindStringSubmatch(e)[1], " || ") {
			value, ok := context[name]
			if !ok {
				j.t.Fatalf("%s has no value", name)
			}
			first = cmp.Or(first, value)
		}
		return first
	})
}

func (p *ciProject) newGitHubJob() *githubJob {
	j := &githubJob{ciProject: p, vars: p.newJob()}
	temp := p.t.TempDir()
	j.summary = filepath.Join(temp, "summary")
	maps.Copy(j.vars, map[string]string{"RUNNER_TEMP": temp, "GITHUB_SHA": "4f2a", "GITHUB_ACTION_PATH": p.repo,
		"GITHUB_STEP_SUMMARY": j.summary, "GITHUB_OUTPUT": filepath.Join(temp, "output"), "GITHUB_PATH": filepath.Join(temp, "path"),
		"GITHUB_ENV": filepath.Join(temp, "env")})
	p.check(os.Symlink(p.repo, filepath.Join(p.workspace, "assay")))
	return j
}

// steps returns the first status that is not 0. Steps that use other people's actions are left out.
func (j *githubJob) steps(steps []githubStep, context map[string]string) (status int) {
	for _, s := range steps {
		condition, always := strings.CutPrefix(s.If, "always() && ")
		left, right, _ := strings.Cut(condition, " == ")
		switch {
		case status != 0 && !always || s.If != "" && "'"+context[left]+"'" != right:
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
			status = cmp.Or(status, j.command(s, context))
		}
	}
	return status
}

func (j *githubJob) command(s githubStep, context map[string]string) int {
	if strings.Contains(s.Run, "${{") {
		j.t.Errorf("an expression is written into a command, where it could run as code: %s", s.Run)
	}
	env := maps.Clone(j.vars)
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
	context := j.context()
	for name, input := range action.Inputs {
		context["inputs."+name] = j.expand(input.Default, context)
	}
	for name, value := range inputs {
		if _, ok := action.Inputs[name]; !ok {
			j.t.Fatalf("the action has no input %s", name)
		}
		context["inputs."+name] = value
	}
	status := j.steps(action.Runs.Steps, context)
	if slices.ContainsFunc(action.Runs.Steps, func(s githubStep) bool { return s.Uses != "" }) || j.read(j.vars["GITHUB_PATH"])+j.read(j.vars["GITHUB_ENV"]) != "" {
		j.t.Error("the action changes the PATH or the environment of later steps, or uses another that may")
	}
	j.outputs = map[string]string{}
	for name, output := range action.Outputs {
		j.outputs[name] = j.expand(output.Value, context)
	}
	return status
}

func (j *githubJob) context() map[string]string {
	base, number := "", ""
	if j.pull != "" {
		base, number = j.git("rev-parse", "main"), "7"
	}
	return map[string]string{
		"vars.CANDIDATE_URL": j.url, "inputs.new-baseline": j.newBaseline, "github.sha": "4f2a", "github.token": j.commentToken,
		"github.event.pull_request.base.sha": base, "github.event.pull_request.number": number, "github.event.merge_group.base_sha": "",
		"secrets.CANDIDATE_API_KEY": ciAPIKey, "secrets.ASSAY_SIGNING_KEY": j.key, "secrets.ASSAY_KEY_PASSWORD": ciPassword,
	}
}

// workflow returns a function that runs a file's job, and notes its verdict.
func (p *ciProject) workflow(file string, verdicts *[]string) func() int {
	var workflow struct {
		Jobs struct{ Gate struct{ Steps []githubStep } }
	}
	p.decode(file, &workflow)
	return func() int {
		j := p.newGitHubJob()
		status := j.steps(workflow.Jobs.Gate.Steps, j.context())
		*verdicts = append(*verdicts, j.outputs["verdict"])
		summary, judged := p.read(j.summary), j.outputs["junit"] != ""
		if summary == "" || j.outputs["exit-status"] != fmt.Sprint(status) || judged && !strings.HasPrefix(summary, p.read(p.workspace, "assay-out", "verdict", "verdict.md")) {
			p.t.Errorf("exit status %d, outputs %v, summary %q", status, j.outputs, summary)
		}
		return status
	}
}
