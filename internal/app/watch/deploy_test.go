package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/report"
)

const (
	dashboardFile = "../../../deploy/grafana/assay-watch.json"
	alertsFile    = "../../../deploy/prometheus/alerts.yml"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func fullPage(t *testing.T) string {
	t.Helper()
	w := scripted(t, t.TempDir(), 1, func(ctx context.Context, c *history.Check) {
		healthy(ctx, c)
		c.Phases = append(c.Phases, history.Phase{Name: "unstreamed", E2E: &report.Summary{P50: new(40.0)}})
	})
	w.metrics.every = time.Hour
	w.loop(t.Context())
	return scrape(t, w)
}

type target struct{ Expr, LegendFormat string }

func dashboardTargets(t *testing.T) (all []target) {
	t.Helper()
	var dashboard struct{ Panels []struct{ Targets []target } }
	must(t, json.Unmarshal([]byte(read(t, dashboardFile)), &dashboard))
	for _, panel := range dashboard.Panels {
		all = append(all, panel.Targets...)
	}
	if len(all) < 10 {
		t.Fatalf("the dashboard has only %d expressions", len(all))
	}
	return all
}

func TestWhatIsShippedNamesOnlyMetricsAndLabelsThatExist(t *testing.T) {
	page := fullPage(t)
	selector, label := regexp.MustCompile(`(assay_\w+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)(?:=~?"|\}\})`)
	for _, target := range append(dashboardTargets(t), target{Expr: read(t, alertsFile)}) {
		named := selector.FindAllStringSubmatch(target.Expr, -1)
		if named == nil {
			t.Errorf("%s names no metric of the watch", target.Expr)
		}
		for _, match := range named {
			line := regexp.MustCompile(`(?m)^` + match[1] + `[{ ].*`).FindString(page)
			if line == "" {
				t.Errorf("%s is not served", match[1])
			}
			for _, name := range label.FindAllStringSubmatch(match[2]+target.LegendFormat, -1) {
				if name[1] != "instance" && !strings.Contains(line, name[1]+`="`) {
					t.Errorf("%s has no label %s", match[1], name[1])
				}
			}
		}
	}
	manual := read(t, "../../../docs/ci.md")
	for _, match := range regexp.MustCompile(`# TYPE assay_watch_(\w+)`).FindAllStringSubmatch(page, -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), enginetest.Program(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, out)
	}
}

func TestRealPromtoolRules(t *testing.T) {
	promtool(t, "", "check", "rules", alertsFile)
	promtool(t, "", "check", "config", "../../../deploy/prometheus/prometheus.yml")
	promtool(t, "", "test", "rules", "../../../deploy/prometheus/alerts_test.yml")
}

func TestRealPromtoolMetrics(t *testing.T) {
	promtool(t, fullPage(t), "check", "metrics")
	var page string
	simtest.Run(t, func(t *simtest.T) {
		r := newRig(t)
		w, err := open(t.Context(), r.plan, r.run, r.signer, quick())
		must(t, err)
		defer w.close()
		w.check(t.Context())
		page = scrape(t, w)
	})
	expect(t, page, `requests{phase="warm",status="ok"} 2`)
	promtool(t, page, "check", "metrics")
}

func TestRealPromtoolParsesTheDashboard(t *testing.T) {
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, target := range dashboardTargets(t) {
		rules += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, target.Expr)
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	must(t, os.WriteFile(path, []byte(rules), 0o644))
	promtool(t, "", "check", "rules", path)
}
