//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
)

const rolloutManifests = manifests + "/rollouts"

// listenerCommand returns the shipped Deployment's command and environment.
func (c *cluster) listenerCommand() (argv, env []string) {
	var deployment struct {
		Spec struct{ Template struct{ Spec kubePod } }
	}
	c.check(yaml.Unmarshal([]byte(c.read(rolloutManifests, "listener", "listener.yaml")), &deployment))
	pod := deployment.Spec.Template.Spec
	return c.resolve(pod.Containers[0], c.volumes(pod), nil)
}

// A controller makes the calls that a real one would for the shipped manifests, to the listener at an address.
type controller struct {
	*cluster
	transport http.RoundTripper
	address   string
}

func (c controller) post(shipped string, timeout time.Duration, body any) (status int, text string) {
	to, err := url.Parse(shipped)
	c.check(err)
	if to.Host != "assay-duel.default:9878" {
		c.t.Fatalf("%s is not the listener's Service", shipped)
	}
	data, err := json.Marshal(body)
	c.check(err)
	client := http.Client{Transport: c.transport, Timeout: timeout}
	defer client.CloseIdleConnections()
	reply, err := client.Post("http://"+c.address+to.Path, "application/json", strings.NewReader(string(data)))
	c.check(err)
	defer reply.Body.Close()
	data, err = io.ReadAll(reply.Body)
	c.check(err)
	return reply.StatusCode, string(data)
}

// argo takes one measurement of a web metric, and returns its phase and value.
func (c controller) argo(canaryHash string) (phase, value string) {
	var template struct {
		Spec struct {
			Metrics []struct {
				Success  string `yaml:"successCondition"`
				Failure  string `yaml:"failureCondition"`
				Provider struct {
					Web struct {
						URL     string
						Seconds int               `yaml:"timeoutSeconds"`
						Body    map[string]string `yaml:"jsonBody"`
					}
				}
			}
		}
	}
	args := strings.NewReplacer("{{args.namespace}}", "default", "{{args.stable}}", "6cf78c66c5", "{{args.canary}}", canaryHash)
	c.check(yaml.Unmarshal([]byte(args.Replace(c.read(rolloutManifests, "argo", "analysis.yaml"))), &template))
	metric := template.Spec.Metrics[0]
	web := metric.Provider.Web
	status, value := c.post(web.URL, time.Duration(web.Seconds)*time.Second, web.Body)
	if status/100 != 2 {
		return "Error", value
	}
	var result map[string]string
	c.check(json.Unmarshal([]byte(value), &result))
	holds := func(condition string) bool {
		match := regexp.MustCompile(`^result\.(\w+) == "(\w+)"$`).FindStringSubmatch(condition)
		if match == nil {
			c.t.Fatalf("this test cannot evaluate %q", condition)
		}
		return result[match[1]] == match[2]
	}
	switch {
	case holds(metric.Failure):
		return "Failed", value
	case holds(metric.Success):
		return "Successful", value
	}
	return "Inconclusive", value
}

// flagger calls a pre-rollout webhook. A refusal has a message unless Flagger's client takes its status for one to retry.
func (c controller) flagger(checksum string) (advance bool, message string) {
	var canary struct {
		Spec struct {
			Analysis struct {
				Webhooks []struct {
					URL     string
					Timeout time.Duration
				}
			}
		}
	}
	c.check(yaml.Unmarshal([]byte(c.read(rolloutManifests, "flagger", "canary.yaml")), &canary))
	hook := canary.Spec.Analysis.Webhooks[0]
	status, message := c.post(hook.URL, hook.Timeout, map[string]string{"name": "llm", "namespace": "default", "phase": "Progressing", "checksum": checksum})
	if status >= 500 || status == http.StatusTooManyRequests {
		message = ""
	}
	return status <= http.StatusAccepted, message
}

// wantArgo also wants the verdict that the value names to be there, and signed.
func (c controller) wantArgo(canaryHash, phase string, verdict gate.Outcome) {
	got, value := c.argo(canaryHash)
	var answer struct{ Summary, Folder string }
	if got != phase || json.Unmarshal([]byte(value), &answer) != nil || !strings.Contains(answer.Summary, strings.ToUpper(string(verdict))) {
		c.t.Fatalf("the measurement is %s, want %s: %s", got, phase, value)
	}
	c.wantVerdict(answer.Folder, verdict)
}

func (c controller) wantFlagger(checksum string, advance bool, words string) {
	if got, message := c.flagger(checksum); got != advance || !strings.Contains(message, words) {
		c.t.Errorf("Flagger advances: %t, with %q; want %t and %q", got, message, advance, words)
	}
}

// The shipped command and policy, with less load, on a fake clock and at the Services' own names.
func TestKubernetesListener(t *testing.T) {
	engine := func(seed uint64, decode time.Duration) sim.Config {
		return sim.Config{Seed: seed, FirstToken: 20 * time.Millisecond, DecodePerToken: decode, Jitter: 0.02}
	}
	c := clusterOf(t, "rollouts/listener", "rollouts/argo")
	c.configMaps["assay-duel"]["scenario.yaml"] = "phases: [{name: few, requests: 100, workload: {input_tokens: 16, output_tokens: 2}}]"
	argv, env := c.listenerCommand()
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	simtest.Run(t, func(t *simtest.T) {
		c.t = t.T
		t.SimAt("llm-stable:8000", engine(1, 10*time.Millisecond))
		var running sync.WaitGroup
		t.Cleanup(running.Wait)
		running.Go(func() {
			var out strings.Builder
			if status := assay(t.Context(), argv[1:], io.Discard, &out); status != exitDone {
				t.Errorf("exit status %d:\n%s", status, &out)
			}
		})
		time.Sleep(time.Second)

		calls := controller{c, t.Client().Transport, "127.0.0.1:9878"}
		if phase, value := calls.argo("absent"); phase != "Error" {
			t.Errorf("with no canary the measurement is %s: %s", phase, value)
		}
		calls.wantFlagger("absent", false, "still not ready after 2m")
		canary := t.SimAt("llm-canary:8000", engine(2, 20*time.Millisecond))
		calls.wantArgo("slower", "Failed", gate.Fail)
		t.Must(canary.Close())
		t.SimAt("llm-canary:8000", engine(3, 10*time.Millisecond))
		calls.wantFlagger("same", true, "Assay gate: PASS")
	})
}

// The shipped command as a process, with real sockets and signals. Its policies judge no speed.
func TestRealKubernetesListenerAsAProcess(t *testing.T) {
	enginetest.Program(t, "kubernetes")
	serve := func(config sim.Config) string {
		config.FirstToken = 20 * time.Millisecond
		server := httptest.NewServer(sim.New(config))
		t.Cleanup(server.Close)
		return server.URL
	}
	c := clusterOf(t, "rollouts/listener", "rollouts/flagger")
	c.configMaps["assay-services"]["STABLE_URL"], c.configMaps["assay-services"]["CANARY_URL"] = serve(sim.Config{}), serve(sim.Config{})
	c.configMaps["assay-duel"]["scenario.yaml"] = "phases: [{name: few, requests: 50, arrival: {concurrency: 2}, workload: {input_tokens: 64, output_tokens: 2}}]"
	for _, want := range []struct {
		objective, phase string
		verdict          gate.Outcome
	}{
		{"statistic: p50, max: 1d", "Successful", gate.Pass},
		{"statistic: p50, max: 1ms", "Failed", gate.Fail},
		{"statistic: p99, max: 1d", "Inconclusive", gate.Inconclusive}, // too few requests for a p99
	} {
		c.configMaps["assay-duel"]["policy.yaml"] = "{default_rules: false, objectives: {metric: e2e, " + want.objective + "}}"
		argv, env := c.listenerCommand()
		argv[slices.Index(argv, "--listen=0.0.0.0:9878")] = "--listen=0"
		cmd := exec.CommandContext(t.Context(), argv[0], append(argv[1:], "--max-rounds=10")...)
		cmd.Env = append(env, "PATH="+os.Getenv("PATH"))
		notes, err := cmd.StderrPipe()
		c.check(err)
		c.check(cmd.Start())
		first, _ := bufio.NewReader(notes).ReadString('\n')
		address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first)
		if address == "" {
			t.Fatalf("the listener began with %q", first)
		}
		go io.Copy(io.Discard, notes) //nolint:errcheck // it ends with the process

		calls := controller{c, new(http.Transport), address}
		calls.wantArgo("5d4f7b9c8", want.phase, want.verdict)
		calls.wantFlagger("85d557f47b", want.verdict == gate.Pass, "Assay gate: "+strings.ToUpper(string(want.verdict)))
		c.check(cmd.Process.Signal(syscall.SIGTERM))
		c.check(cmd.Wait())
	}
}

func wantRolloutsAccepted(t *testing.T, api apiServer) {
	argo, flagger := enginetest.RolloutCRDs(t)
	api.must("", "create", "-f", argo, "-f", flagger)
	// kubectl wait fails on a CRD that has no conditions yet, and returns before kubectl can discover it.
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		out, err := api.run("", "get", "analysistemplates.argoproj.io,rollouts.argoproj.io,canaries.flagger.app")
		if err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the CRDs are not served: %v\n%s", err, out)
		}
	}
	dryRun := append(slices.Clone(kubeCreate), "--dry-run=server")
	for _, c := range []struct {
		name, example string
		made          []string
		// spoil has pairs of a text and its spoilt form, and refusals what must then be said.
		spoil, refusals []string
	}{
		{
			"argo", "rollout.yaml", []string{"analysistemplate.argoproj.io/assay-duel", "rollout.argoproj.io/llm"},
			[]string{"failureCondition:", "failureConditions:", "setWeight: 50", "setWeight: half", "runAsNonRoot: true", "runAsNonRoot: false"},
			[]string{`unknown field "spec.metrics[0].failureConditions"`, "setWeight in body must be of type integer", "PodSecurity"},
		},
		{
			"flagger", "canary.yaml", []string{"canary.flagger.app/llm"},
			[]string{"type: pre-rollout", "type: prerollout", "timeout: 30m", "timeout: 1h"},
			[]string{`Unsupported value: "prerollout"`, "timeout in body should match"},
		},
	} {
		dir := filepath.Join(rolloutManifests, c.name)
		example, err := os.ReadFile(filepath.Join(dir, c.example))
		if err != nil {
			t.Fatal(err)
		}
		built := fmt.Sprintf("%s---\n%s", api.must("", "kustomize", dir), example)
		out := api.must(built, dryRun...)
		made := append(c.made, "deployment.apps/assay-duel", "service/assay-duel", "networkpolicy.networking.k8s.io/assay-duel", "persistentvolumeclaim/assay-duels")
		var deployment string
		for document := range strings.SplitSeq(built, "---\n") {
			if strings.Contains(document, "\nkind: Deployment\n") {
				deployment = document
			}
		}
		for _, name := range []string{"assay-duel", "assay-services"} {
			made = append(made, "configmap/"+regexp.MustCompile(name+`-\w{10}`).FindString(deployment))
		}
		for _, name := range made {
			if !strings.Contains(out, name+" created") {
				t.Errorf("%s was not made:\n%s", name, out)
			}
		}
		out, _ = api.run(strings.NewReplacer(c.spoil...).Replace(built), dryRun...)
		for _, refusal := range c.refusals {
			if !strings.Contains(out, refusal) {
				t.Errorf("spoilt manifests for %s were not refused with %q:\n%s", c.name, refusal, out)
			}
		}
	}
}
