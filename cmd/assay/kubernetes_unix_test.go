//go:build unix

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

const manifests = "../../deploy/kubernetes"

type kubeJob struct {
	Completions, Parallelism int
	Template                 struct{ Spec kubePod }
}

type kubePod struct {
	InitContainers []kubeContainer `yaml:"initContainers"`
	Containers     []kubeContainer
	Volumes        []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
		Claim     struct {
			Name string `yaml:"claimName"`
		} `yaml:"persistentVolumeClaim"`
	}
}

type kubeContainer struct {
	Command []string
	EnvFrom []struct {
		ConfigMap struct{ Name string } `yaml:"configMapRef"`
	} `yaml:"envFrom"`
	Env []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
			Secret struct {
				Name, Key string
				Optional  bool
			} `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// A cluster plays the kubelet: it runs a pod's containers as local processes, with folders for volumes.
type cluster struct {
	t   *testing.T
	dir string
	// testbed is that of the commands that run one after another. spied holds what its server was sent.
	testbed             testbed
	spied               string
	configMaps, secrets map[string]map[string]string
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) read(path ...string) string {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	c.check(err)
	return string(text)
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	return clusterOf(t, "base", "job", "cronjob")
}

// clusterOf has the Secrets, and the ConfigMaps of some folders of the manifests.
func clusterOf(t *testing.T, parts ...string) *cluster {
	c := &cluster{t: t, dir: t.TempDir(), spied: t.TempDir(), configMaps: map[string]map[string]string{}}
	c.testbed = c.newTestbed()
	for _, part := range parts {
		var k struct {
			Generators []struct {
				Name        string
				Envs, Files []string
			} `yaml:"configMapGenerator"`
		}
		c.check(yaml.Unmarshal([]byte(c.read(manifests, part, "kustomization.yaml")), &k))
		for _, g := range k.Generators {
			data := map[string]string{}
			for _, name := range g.Files {
				data[name] = c.read(manifests, part, name)
			}
			for _, name := range g.Envs {
				for _, m := range regexp.MustCompile(`(?m)^(\w+)=(.*)$`).FindAllStringSubmatch(c.read(manifests, part, name), -1) {
					data[m[1]] = m[2]
				}
			}
			if _, ok := data["scenario.yaml"]; ok {
				c.assay("plan", filepath.Join(manifests, part, "scenario.yaml"))
			}
			c.configMaps[g.Name] = data
		}
	}
	c.assay("keygen", "--out", c.dir+"/assay")
	c.secrets = map[string]map[string]string{
		"assay-signing": {"assay.key": c.read(c.dir, "assay.key"), "assay.pub": c.read(c.dir, "assay.pub"), "password": ""},
		"assay-api":     {"key": "sk-of-the-cluster"},
	}
	return c
}

// newTestbed has a server at the URL of the shipped settings.
func (c *cluster) newTestbed() testbed {
	b := newTestbed(c.t, c.t.TempDir())
	b.declare("gateway", "--host=llm", "--port=8000", "--spy="+c.spied)
	return b
}

func (c *cluster) exec(b testbed, argv, env []string, status int) {
	cmd := exec.CommandContext(c.t.Context(), argv[0], argv[1:]...)
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0", b.env())
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		c.t.Errorf("%q: %v, want exit status %d\n%s", argv, err, status, out)
	}
}

func (c *cluster) assay(args ...string) {
	c.exec(c.testbed, append([]string{"assay"}, args...), []string{"ASSAY_KEY_PASSWORD="}, exitDone)
}

// volumes readies a pod's, and returns their folders by name.
func (c *cluster) volumes(p kubePod) map[string]string {
	volumes := map[string]string{}
	for _, v := range p.Volumes {
		volumes[v.Name] = c.t.TempDir()
		if v.Claim.Name != "" {
			volumes[v.Name] = filepath.Join(c.dir, v.Claim.Name)
		}
		for name, text := range c.configMaps[v.ConfigMap.Name] {
			c.check(os.WriteFile(filepath.Join(volumes[v.Name], name), []byte(text), 0o600))
		}
	}
	return volumes
}

// pod returns a function that runs a pod's containers in turn. The status is that of the last.
func (c *cluster) pod(b testbed, p kubePod, fields map[string]string, status int) func() {
	volumes := c.volumes(p)
	var steps []func()
	for i, container := range slices.Concat(p.InitContainers, p.Containers) {
		argv, env := c.resolve(container, volumes, fields)
		want := status
		if i < len(p.InitContainers) {
			want = exitDone
		}
		steps = append(steps, func() { c.exec(b, argv, env, want) })
	}
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func (c *cluster) resolve(container kubeContainer, volumes, fields map[string]string) (argv, env []string) {
	local := func(text string) string {
		for _, m := range container.Mounts {
			if rest, ok := strings.CutPrefix(text, m.Path); ok {
				return volumes[m.Name] + rest
			}
		}
		return text
	}
	values := map[string]string{}
	for _, from := range container.EnvFrom {
		maps.Copy(values, c.configMaps[from.ConfigMap.Name])
	}
	expand := func(text string) string {
		return regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(text, func(ref string) string {
			if value, ok := values[ref[2:len(ref)-1]]; ok {
				return value
			}
			return ref
		})
	}
	for _, e := range container.Env {
		value, found := expand(e.Value), true
		if path := e.From.Field.Path; path != "" {
			value, found = fields[path]
		} else if s := e.From.Secret; s.Name != "" {
			value, found = c.secrets[s.Name][s.Key]
		}
		values[e.Name] = value
		if !found {
			c.t.Fatalf("nothing gives %s", e.Name)
		}
	}
	for name, value := range values {
		env = append(env, name+"="+local(value))
	}
	for _, arg := range container.Command {
		argv = append(argv, local(expand(arg)))
	}
	return argv, env
}

// sent describes a run's measured requests as the server got them, without their nonces, and counts those.
// A scheduled request has its planned time, from the phase's first or, in a shard, from the common start.
func (c *cluster) sent(dirs ...string) (requests []string, nonces map[string]map[string]int) {
	nonces = map[string]map[string]int{}
	for _, dir := range dirs {
		rep, err := report.Read(dir)
		c.check(err)
		var records []*record.Record
		for r, err := range report.Records(dir) {
			c.check(err)
			if r.Measured {
				records = append(records, r)
			}
		}
		slices.SortFunc(records, func(a, b *record.Record) int { return cmp.Compare(a.Seq, b.Seq) })
		for _, p := range rep.Phases {
			var zero *int64
			if s := p.Plan.Shard; s != nil {
				zero = new(*s.StartUS + s.LateUS)
			}
			if nonces[p.Name] == nil {
				nonces[p.Name] = map[string]int{}
			}
			for _, r := range records {
				if r.Phase != p.Name {
					continue
				}
				zero = cmp.Or(zero, &r.PlannedUS)
				var got spiedRequest
				c.check(json.Unmarshal([]byte(c.read(c.spied, r.ID)), &got))
				if p.Plan.Shard != nil && got.Header.Get("Authorization") != "Bearer sk-of-the-cluster" {
					c.t.Fatal("the API key did not come from the Secret")
				}
				at, text := r.PlannedUS-*zero, firstPrompt.FindSubmatch(got.Body)
				if !p.Plan.Load.Scheduled() {
					at = 0
				}
				nonces[p.Name][string(text[1])]++
				// Answers depend on the nonce, so only a conversation's first turn is the same in full.
				body := bytes.Replace(got.Body, text[1], nil, 1)
				if r.Turn > 0 {
					body = answers.ReplaceAll(body, nil)
				}
				requests = append(requests, fmt.Sprintf("%s %03d %d %d %d at %d: %s", p.Name, r.Seq, r.Session, r.Turn, r.Round, at, body))
			}
		}
	}
	slices.Sort(requests)
	return requests, nonces
}

var (
	firstPrompt = regexp.MustCompile(`"content":"((?:[^ "]+ ){6})`)
	answers     = regexp.MustCompile(`"role":"assistant","content":"(?:[^"\\]|\\.)*"`)
)

const shardedScenario = `
phases:
  - name: cold
    requests: 102
    arrival: {rate: 100, process: constant}
    workload: {input_tokens: {distribution: uniform, min: 60, max: 90}, output_tokens: 3}
  - name: talk
    requests: 120
    arrival: {concurrency: 6}
    workload: {input_tokens: 64, output_tokens: 3, turns: 2}
    cache: replay
`

func TestKubernetesJob(t *testing.T) {
	c := newCluster(t)
	var job struct{ Spec kubeJob }
	c.check(yaml.Unmarshal([]byte(c.read(manifests, "job", "job.yaml")), &job))
	c.configMaps["assay-job"]["scenario.yaml"], c.configMaps["assay-settings"]["BASELINE"] = shardedScenario, "/results/whole"
	results, scenario := filepath.Join(c.dir, "assay-results"), filepath.Join(c.dir, "scenario.yaml")
	c.check(os.WriteFile(scenario, []byte(shardedScenario), 0o600))
	c.assay("run", scenario, "--url", c.configMaps["assay-settings"]["URL"], "--key", c.dir+"/assay.key", "--out", results+"/whole")

	var pods sync.WaitGroup
	var shards []string
	run := filepath.Join(results, "jobs", "uid")
	for i := range min(job.Spec.Completions, job.Spec.Parallelism) {
		shards = append(shards, fmt.Sprintf("%s/shard-%d", run, i))
		// Pods run at once, so each has a clock of its own.
		pods.Go(c.pod(c.newTestbed(), job.Spec.Template.Spec, map[string]string{
			"metadata.annotations['batch.kubernetes.io/job-completion-index']": strconv.Itoa(i),
			"metadata.labels['batch.kubernetes.io/controller-uid']":            "uid",
		}, exitDone))
	}
	pods.Wait()

	want, _ := c.sent(results + "/whole")
	got, nonces := c.sent(shards...)
	if len(shards) != 4 || len(want) != 222 || !slices.Equal(got, want) {
		t.Errorf("%d shards sent\n%s\nand the whole\n%s", len(shards), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if len(nonces["cold"]) != 102 || len(nonces["talk"]) != 1 {
		t.Errorf("nonces: %v", nonces)
	}
	rep, err := report.Check(run + "/merged")
	c.check(err)
	if len(rep.Run.Merged) != 4 || rep.Phases[0].Requests.OK != 102 || rep.Phases[1].Requests.OK != 120 {
		t.Errorf("merged: %+v", rep)
	}
	c.wantVerdict(run+"/verdict", gate.Pass)
}

// wantVerdict wants it signed too.
func (c *cluster) wantVerdict(dir string, want gate.Outcome) {
	c.assay("verify", dir, "--key", c.dir+"/assay.pub")
	var got struct{ Verdict gate.Outcome }
	c.check(json.Unmarshal([]byte(c.read(dir, "verdict.json")), &got))
	if got.Verdict != want {
		c.t.Errorf("want the verdict %s, in:\n%s", want, c.read(dir, "verdict.md"))
	}
}

func TestKubernetesCronJob(t *testing.T) {
	c := newCluster(t)
	var cron struct {
		Spec struct {
			Template struct{ Spec kubeJob } `yaml:"jobTemplate"`
		}
	}
	c.check(yaml.Unmarshal([]byte(c.read(manifests, "cronjob", "cronjob.yaml")), &cron))
	check := func(day string, status int, simFlags ...string) string {
		c.configMaps["assay-settings"]["URL"] = c.testbed.sim(append(simFlags, "--jitter=0.02")...)
		c.pod(c.testbed, cron.Spec.Template.Spec.Template.Spec, map[string]string{"metadata.name": day}, status)()
		return filepath.Join(c.dir, "assay-results", "checks", day, "verdict")
	}
	check("monday", exitDone, "--seed=1")
	c.configMaps["assay-settings"]["CHECK_BASELINE"] = "/results/checks/monday/run"
	c.wantVerdict(check("tuesday", exitDone, "--seed=2"), gate.Pass)
	c.wantVerdict(check("wednesday", exitGateFailed, "--seed=3", "--decode-per-token=12ms"), gate.Fail)
}

// An apiServer is a real one, with a namespace in which a pod template that the restricted standard would refuse draws a warning.
type apiServer struct {
	t       *testing.T
	kubectl func(args ...string) *exec.Cmd
}

var kubeCreate = []string{"create", "--namespace=bench", "--validate=strict", "--warnings-as-errors", "-f", "-"}

func (a apiServer) run(input string, args ...string) (string, error) {
	cmd := a.kubectl(args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (a apiServer) must(input string, args ...string) string {
	a.t.Helper()
	out, err := a.run(input, args...)
	if err != nil {
		a.t.Fatalf("kubectl %q: %v\n%s", args, err, out)
	}
	return out
}

func TestRealKubernetesAcceptsTheManifests(t *testing.T) {
	api := apiServer{t, enginetest.Kubernetes(t)}
	api.must(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bench", "labels": {"pod-security.kubernetes.io/warn": "restricted"}}}`, "create", "-f", "-")
	wantJobsAccepted(t, api)
	wantRolloutsAccepted(t, api)
}

func wantJobsAccepted(t *testing.T, api apiServer) {
	built := api.must("", "kustomize", manifests)
	out := api.must(built, kubeCreate...)
	for _, made := range []string{"job.batch/assay created", "cronjob.batch/assay-check created", "persistentvolumeclaim/assay-results created"} {
		if !strings.Contains(out, made) {
			t.Errorf("no %q in\n%s", made, out)
		}
	}
	for _, ref := range regexp.MustCompile(`(?m)name: (assay-(?:settings|job|check)-\w+)$`).FindAllStringSubmatch(built, -1) {
		if !strings.Contains(out, "configmap/"+ref[1]+" created") {
			t.Errorf("%s is used, but was not made", ref[1])
		}
	}
	spoilt := strings.NewReplacer("completionMode:", "completionMood:", "runAsNonRoot: true", "runAsNonRoot: false").Replace(built)
	if out, _ := api.run(spoilt, append(kubeCreate, "--dry-run=server")...); !strings.Contains(out, "unknown field") || !strings.Contains(out, "PodSecurity") {
		t.Errorf("spoilt manifests were not refused:\n%s", out)
	}
}
