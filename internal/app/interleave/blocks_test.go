//go:build unix

package interleave

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/report"
)

// A machine has one port. It serves while the file "up" holds a server's name and process id, and
// has a new engine, with an empty cache, for each of those.
type machine struct {
	dir, url string
	configs  map[string]sim.Config
	engines  sync.Map
}

func newMachine(t *simtest.T, configs map[string]sim.Config) *machine {
	m := &machine{dir: t.TempDir(), configs: configs}
	m.url = t.Serve(m)
	return m
}

// newRealMachine is for commands that stay in the foreground, which would stop a fake clock. Its duels
// must end before their first look for a verdict, since that depends on the machine's speed.
func newRealMachine(t *testing.T, configs map[string]sim.Config) *machine {
	m := &machine{dir: t.TempDir(), configs: configs}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *machine) read(file string) string {
	text, _ := os.ReadFile(filepath.Join(m.dir, file))
	return strings.Join(strings.Fields(string(text)), " ")
}

func (m *machine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	up := m.read("up")
	name, _, ok := strings.Cut(up, " ")
	if !ok {
		panic(http.ErrAbortHandler)
	}
	engine, _ := m.engines.LoadOrStore(up, sim.New(m.configs[name]))
	engine.(http.Handler).ServeHTTP(w, r)
}

// background returns a server whose start command ends, and that has a stop command.
func (m *machine) background(name string) Target {
	t := target(name, m.url)
	t.AllowCommands = true
	t.Start = fmt.Sprintf("cd '%s'; echo +%s >>log; echo %[2]s $$ >up", m.dir, name)
	t.Stop = fmt.Sprintf("cd '%s'; echo -%s >>log; rm -f up", m.dir, name)
	return t
}

// foreground returns a server that lasts until its start command is signalled.
func (m *machine) foreground(name string) Target {
	t := m.background(name)
	t.Start, t.Stop = fmt.Sprintf(`trap "%s; exit" TERM; %s; for i in $(seq 6000); do sleep 0.01; done`, t.Stop, t.Start), ""
	return t
}

func (m *machine) wantLog(t testing.TB, want string) {
	t.Helper()
	if got := m.read("log"); got != want || m.read("up") != "" {
		t.Errorf("the commands ran as %q, want %q; still up: %q", got, want, m.read("up"))
	}
}

func blockSizes(p report.Phase) (sizes []int) {
	for _, r := range p.Rounds {
		if r.Block == len(sizes) {
			sizes = append(sizes, 0)
		}
		sizes[r.Block]++
	}
	return sizes
}

func TestServersShareAPort(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		m := newMachine(t, map[string]sim.Config{"a": noisy(1, nil), "b": noisy(2, nil)})
		d := duelOf(t, planOf(t, "{requests: 20, cache: warm}"), m.background("a"), m.background("b"), "{default_rules: false, rules: {metric: ttft, statistic: p50}}")
		reports, v := fight(t, d)
		m.wantLog(t, "+a -a +b -b +b -b +a -a +a -a +b -b +b -b +a -a")
		wantVerdict(t, v, gate.Pass, "")
		if v.Evidence.Unit != "block" || v.Rules[0].Units != 4 {
			t.Errorf("the evidence is %+v, in %d turns", v.Evidence, v.Rules[0].Units)
		}
		for i, dir := range []string{d.Baseline.Dir, d.Candidate.Dir} {
			if sizes := blockSizes(reports[i].Phases[0]); !slices.Equal(sizes, []int{3, 2, 3, 2}) {
				t.Errorf("the blocks have %v rounds", sizes)
			}
			for _, r := range measured(t, dir) {
				if *r.CachedTokens < 48 {
					t.Errorf("a request of block %d found %d tokens cached, so it was not primed again", r.Block, *r.CachedTokens)
				}
			}
		}
	})
}

func TestWholePhasesTakeOneStartEach(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		m := newMachine(t, map[string]sim.Config{"b": {Variant: "fp8"}})
		plan := planOf(t, "{requests: 20, agreement: {repeats: 2}, workload: {output_tokens: 60}}")
		_, v := fight(t, duelOf(t, plan, m.background("a"), m.background("b"), "agreement: {min_common_share: 90%}"))
		m.wantLog(t, "+a -a +b -b")
		wantVerdict(t, v, gate.Fail, gate.CodeRulesFailed)
	})
}

func TestRaceSpreadsEveryPhaseOverBlocks(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		var logs [2]sim.Log
		m := newMachine(t, map[string]sim.Config{"a": {OnRequest: logs[0].Add}, "b": {Model: "other", Preamble: "Quite another and longer template.", OnRequest: logs[1].Add}})
		out := t.TempDir()
		plan := planOf(t, "{requests: 10}", "{requests: 2, workload: {input_tokens: 200}}")
		_, reports, err := Compare(t.Context(), plan, []Target{m.background("a"), m.background("b")}, app.CompareOptions{Out: out, Signer: signer})
		must(t, err)
		for i, want := range [][]int{{3, 2, 3, 2}, {1, 1}} {
			if got := blockSizes(reports[1].Phases[i]); !slices.Equal(got, want) {
				t.Errorf("phase %d has blocks of %v rounds, want %v", i, got, want)
			}
		}
		a, b := prompts(t, folder.RunDir(out, "a"), &logs[0]), prompts(t, folder.RunDir(out, "b"), &logs[1])
		if !slices.Equal(afterNonce(a), afterNonce(b)) {
			t.Errorf("with the first server down, the second got other text:\n%q\n%q", a, b)
		}
	})
}

func TestCommandsNeedLeave(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		m := newMachine(t, nil)
		d := duelOf(t, planOf(t, "{requests: 4}"), m.background("a"), m.background("b"), "")
		d.Candidate.AllowCommands = false
		_, err := d.Run(t.Context())
		wantError(t, err, "--allow-commands")
		m.wantLog(t, "")
	})
}

func TestAServerThatIsUpIsLeftAlone(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		m := newMachine(t, nil)
		must(t, os.WriteFile(filepath.Join(m.dir, "up"), []byte("production 1"), 0o600))
		_, err := duelOf(t, planOf(t, "{requests: 4}"), m.background("a"), m.background("b"), "").Run(t.Context())
		wantError(t, err, "already answers")
		if m.read("log") != "" {
			t.Errorf("commands ran: %s", m.read("log"))
		}
	})
}

func TestAStartThatFails(t *testing.T) {
	t.Parallel()
	m := newRealMachine(t, nil)
	d := duelOf(t, planOf(t, "{requests: 4}"), m.foreground("a"), m.background("b"), "")
	d.Candidate.Start = "echo out of memory; exit 1"
	reports, err := d.Run(t.Context())
	wantError(t, err, "b: the start command: exit status 1; its output ends:\nout of memory")
	m.wantLog(t, "+a -a -b")
	if len(reports) != 1 || reports[0].Status != report.Partial {
		t.Errorf("want the baseline's partial run, and got %v", reports)
	}
}

func TestAnInterruptionStopsTheServer(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var m *machine
	m = newRealMachine(t, map[string]sim.Config{"b": {OnRequest: func(sim.Entry) {
		if strings.Count(m.read("log"), "+b") == 2 {
			interrupt()
		}
	}}})
	d := duelOf(t, planOf(t, "{requests: 20}"), m.background("a"), m.foreground("b"), "")
	_, err := d.Run(ctx)
	must(t, err)
	m.wantLog(t, "+a -a +b -b +b -b")
	v, err := d.Judge(ctx)
	must(t, err)
	wantVerdict(t, v, gate.Inconclusive, "partial-run")
}
