package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/page"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// hostileText tries to leave every context that a page has for text.
const hostileText = `"'></title></text></svg></pre></script><img src=//x.invalid/a onerror=window.hacked=1><script>window.hacked=1</script>{{.}}` + "\x1b[2J\u202e"

// A pageRun is a run that is made of records, so that its report has real histograms.
type pageRun struct {
	text             string
	phases, requests int
	sweep            bool
	// failEvery makes each so-manyth request fail.
	failEvery int
	stopped   string
}

func pageRecord(random *rand.Rand, phase string, seq int, sent int64) *record.Record {
	ttft := 20_000 + int64(random.ExpFloat64()*15_000)
	return &record.Record{ID: fmt.Sprint("id-", seq), Seq: int64(seq), Phase: phase, Measured: true, Purpose: record.Measure, Status: record.OK,
		PlannedUS: sent, SentUS: sent, InFlight: 1, Clock: record.KernelClock, InputTokens: new(100), OutputTokens: new(3),
		ChunksUS: []int64{ttft, ttft + 9000, ttft + 18_000 + random.Int64N(4000)}, FinishUS: new(ttft + 23_000), EndUS: ttft + 24_000}
}

func (p pageRun) make(t *testing.T) (*report.Report, page.Evidence) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	run := sampleReport(p.text).Run
	run.Target.Model, run.Target.URL, run.Engine.Version, run.Labels = p.text, p.text, p.text, map[string]string{p.text: p.text}
	w, err := report.Create(filepath.Join(t.TempDir(), "run"), run)
	must(err)
	random, e, sent := rand.New(rand.NewPCG(1, 2)), page.Evidence{Timeline: new(timeline.Timeline)}, int64(0)
	for i := range p.phases {
		plan := record.Phase{Name: fmt.Sprint(i, p.text), Cache: record.Cold, Requests: new(int64(p.requests)), Load: record.Load{Arrival: record.Closed, Concurrency: i + 1, Rounds: 1}}
		if p.sweep {
			plan.Series, plan.Objectives = &record.Series{Name: p.text, Setting: "concurrency", Value: float64(i + 1), Search: true}, &record.Objectives{TTFTUS: 100e3, Share: 0.9}
		}
		must(w.Phase(report.PhaseLog{Phase: plan}))
		for n := range p.requests {
			r := pageRecord(random, plan.Name, i*p.requests+n, sent)
			r.ID += p.text
			if p.failEvery > 0 && n%p.failEvery == 0 {
				r.Status, r.Error, r.FinishUS = record.HTTPError, p.text, nil
			}
			sent += r.EndUS / int64(i+1)
			must(w.Append(r))
			e.Timeline.Add(r)
		}
	}
	rep, err := w.Finish(p.stopped)
	must(err)
	return rep, e
}

// pageTelemetry has each of the signals for so many devices, over a run's length.
func pageTelemetry(text string, toUS int64, signals []telemetry.Info, devices int) *telemetry.Timeline {
	random := rand.New(rand.NewPCG(3, 4))
	t := &telemetry.Timeline{Events: []telemetry.Event{{Name: text, FromUS: toUS / 4, ToUS: toUS / 2}},
		Flaws: []telemetry.Flaw{{Source: text, Kind: telemetry.Gap, FromUS: toUS / 2, ToUS: toUS / 2, Message: text}}}
	for _, info := range signals {
		for device := range devices {
			s := &telemetry.Series{Signal: info.Signal, Unit: info.Unit, Device: fmt.Sprint(device, text), Source: text, Host: telemetry.Server}
			for i := range int64(page.MostPoints) {
				v := random.Float64()
				s.Points = append(s.Points, telemetry.Point{FromUS: i * toUS / page.MostPoints, ToUS: (i + 1) * toUS / page.MostPoints, Value: v / 2, Max: v, Weight: 1})
			}
			t.Series = append(t.Series, s)
		}
	}
	return t
}

// withStages gives a phase a quarter of its TTFT in the queue, and the rest in prefill.
func withStages(p *report.Phase, id string) {
	mean := *p.TTFT.Mean
	s := report.StageSummaries{Queue: report.Summary{Count: 1, Mean: new(mean / 4)}, Prefill: report.Summary{Count: 1, Mean: new(mean * 3 / 4)}}
	p.Stages = &report.Stages{Coverage: 1, Source: id, StageSummaries: s, Join: report.Join{Requests: p.TTFT.Count, Joined: p.TTFT.Count, JoinedTTFT: p.TTFT},
		Worst: []report.SlowRequest{{ID: id, TTFTUS: 9e5, Stages: &report.StageTimes{QueueUS: new(int64(6e5)), PrefillUS: new(int64(3e5))}}, {ID: id, TTFTUS: 8e5}}}
}

func pageOf(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func runPageOf(t *testing.T, r *report.Report, e page.Evidence) string {
	t.Helper()
	return pageOf(t, func(w io.Writer) error { return page.Run(w, r, e) })
}

// everyPage makes a page of each kind, with one text wherever a server or a user has a say.
func everyPage(t *testing.T, text string) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for name, run := range map[string]pageRun{
		"run":     {phases: 2, requests: 40, failEvery: 13},
		"sweep":   {phases: 18, requests: 40, sweep: true},
		"one":     {phases: 1, requests: 1},
		"failed":  {phases: 1, requests: 5, failEvery: 1},
		"nothing": {phases: 1, stopped: text},
	} {
		run.text = text
		r, e := run.make(t)
		if name == "run" {
			withStages(&r.Phases[0], text)
			e.Config = &setup.Config{Sections: []setup.Section{{Host: telemetry.Server, Settings: map[string]string{text: text, "os.name": text}}}}
			e.Diagnosis = &diagnose.Diagnosis{Summary: text, Causes: []diagnose.Cause{{Code: diagnose.Queueing, Phase: text, Evidence: []string{text}, Check: "Run `" + text + "`."}}}
			e.Telemetry, e.Unread = pageTelemetry(text, e.Timeline.View().ToUS, telemetry.Catalogue[:2], 2), []string{text}
		}
		pages[name] = runPageOf(t, r, e)
	}
	v := failedVerdict(t, text)
	v.Candidate.Model, v.Candidate.Path, v.Candidate.Labels = text, text, map[string]string{text: text}
	pages["verdict"] = rendered(t, Verdict, HTML, v)
	c := sampleComparison(t)
	c.Runs[1].Model, c.Runs[1].Version, c.Matches[0].Name = text, text, text
	c.Goal, c.Ranking = sides(2).Goal, sides(2).Ranking
	c.Ranking[0].Name, c.Ranking[0].Start, c.Ranking[1].Name = "old", text, "new"
	for i := range c.Sweeps[0].Points {
		c.Sweeps[0].Points[i].TPOT = c.Sweeps[0].Points[i].ITL.P50
	}
	pages["comparison"] = rendered(t, Comparison, HTML, c)
	return pages
}

// A pageTip is a tip as the script reads it.
type pageTip struct {
	across float64
	text   string
}

// tipsOf returns each chart's tips, by its title. It fails on anything that could load or run.
func tipsOf(t *testing.T, page string) map[string][]pageTip {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	tips, scripts := map[string][]pageTip{}, 0
	for n := range root.Descendants() {
		if n.Type != html.ElementNode {
			continue
		}
		if n.Data == "script" {
			scripts++
		}
		title := ""
		for _, a := range n.Attr {
			switch {
			case a.Key == "src" || a.Key == "style" || strings.HasPrefix(a.Key, "on") || a.Key == "href" && !strings.HasPrefix(a.Val, "#part-"):
				t.Errorf("<%s> has %s=%q", n.Data, a.Key, a.Val)
			case a.Key == "aria-label":
				title = strings.TrimPrefix(a.Val, "Chart: ")
			case a.Key == "data-tips":
				var rows [][3]any
				if err := json.Unmarshal([]byte(a.Val), &rows); err != nil || len(rows) == 0 {
					t.Errorf("%s has the tips %s: %v", title, a.Val, err)
				}
				for _, row := range rows {
					tips[title] = append(tips[title], pageTip{row[0].(float64), row[2].(string)})
				}
			}
		}
	}
	if scripts != 1 {
		t.Errorf("the page has %d scripts", scripts)
	}
	return tips
}

func wantTip(t *testing.T, tips map[string][]pageTip, title, part string) pageTip {
	t.Helper()
	at := slices.IndexFunc(tips[title], func(tip pageTip) bool { return strings.Contains(tip.text, part) })
	if at < 0 {
		t.Fatalf("none of the %d tips of %q says %q", len(tips[title]), title, part)
	}
	return tips[title][at]
}

func TestPagesStandAlone(t *testing.T) {
	unfit := regexp.MustCompile(`<img|<link|url\(|@import|\b[vV]erified|NaN|[+-]Inf\b|ZgotmplZ|%!|[\x1b\x{202e}]`)
	says := map[string]string{"run": "10% of requests failed", "sweep": "All 18 steps", "one": "1 request: too few for p50",
		"failed": "No request succeeded", "nothing": "Nothing measured", "verdict": "The candidate fails", "comparison": "new against old"}
	for name, page := range everyPage(t, hostileText) {
		tipsOf(t, page)
		if found := unfit.FindString(page); found != "" {
			t.Errorf("the page %s holds %q", name, found)
		}
		if !strings.Contains(page, says[name]) || !strings.Contains(page, "Signature not checked") {
			t.Errorf("the page %s does not say %q, or that it proves nothing", name, says[name])
		}
	}
}

func TestChartsGiveTheReportsFigures(t *testing.T) {
	r, e := pageRun{text: "x", phases: 1, requests: 333}.make(t)
	withStages(&r.Phases[0], "slow")
	tips, p := tipsOf(t, runPageOf(t, r, e)), &r.Phases[0]
	for title, s := range map[string]report.Summary{"Time to first token": p.TTFT, "Inter-token latency": p.ITL, "End to end": p.E2E} {
		for name, v := range map[string]*float64{"p50": s.P50, "p90": s.P90, "p95": s.P95, "p99": s.P99, "Maximum": s.Max} {
			tip := wantTip(t, tips, title, name+"\n0x: "+words.Number(*v)+" ms")
			if strings.Contains(tip.text, "few samples") != slices.Contains(s.TooFew, name) {
				t.Errorf("%s has the tip %q, but too few samples for %v", title, tip.text, s.TooFew)
			}
		}
	}
	wantTip(t, tips, "0x", "queue: "+words.Number(*p.TTFT.Mean/4)+" ms, 25%")
	wantTip(t, tips, "slow", "queue: 600 ms, 66.7%\nprefill: 300 ms")
}

func TestALongRunKeepsItsOutliersInASmallPage(t *testing.T) {
	const requests = 100_000
	r, _ := pageRun{text: "x", phases: 1, requests: 2}.make(t)
	line, random := new(timeline.Timeline), rand.New(rand.NewPCG(5, 6))
	for i := range requests {
		rec := pageRecord(random, "0x", i, int64(i)*3200)
		switch i {
		case requests / 4:
			rec.Status = record.Stalled
		case requests / 2:
			rec.ChunksUS, rec.FinishUS = []int64{7e6}, new(int64(7e6))
		}
		line.Add(rec)
	}
	e := page.Evidence{Timeline: line}
	e.Telemetry = pageTelemetry("nvme0n1", line.View().ToUS, telemetry.Catalogue, 8)
	page := runPageOf(t, r, e)
	tips := tipsOf(t, page)
	failure, slowest := wantTip(t, tips, "Failures", "stalled: 1"), wantTip(t, tips, "Time to first token", "id-50000")
	if failure.across < 245 || failure.across > 265 || slowest.across != 500 || !strings.HasPrefix(slowest.text, "7,000 ms") {
		t.Errorf("the failure is %v, and the slowest %v", failure, slowest)
	}
	if len(page) > 1_500_000 {
		t.Errorf("with all the telemetry that it draws, the page has %d bytes", len(page))
	}
}

func TestChecksNeverFlatter(t *testing.T) {
	for title, spoil := range map[string]func(*report.Report){
		"Invalid run":                  func(r *report.Report) { r.Status = report.Invalid },
		"Partial run":                  func(r *report.Report) { r.Status = report.Partial },
		"Complete, with remarks":       func(r *report.Report) { r.Findings = []report.Finding{{Code: "prompt-cut"}} },
		"The client was late at times": func(r *report.Report) { r.Findings = []report.Finding{{Code: "client-lag"}} },
		"Timed in user space":          func(r *report.Report) { r.Phases[1].Timing.UserClock = 1 },
		"Cache state refuted":          func(r *report.Report) { r.Phases[1].Cache.Verdict = report.Refuted },
		"Cache state unproven":         func(r *report.Report) { r.Phases[1].Cache.Verdict = report.Unverified },
		"Some requests are missing":    func(r *report.Report) { r.Phases[0].Requests.Planned++ },
		"<0.1% of requests failed": func(r *report.Report) {
			r.Phases[0].Requests = report.Counts{Planned: 1e6, Sent: 1e6, OK: 1e6 - 1, Failed: 1}
		},
	} {
		r := coldWarmReport()
		doubt := regexp.MustCompile(`<li class="(warn|bad)"><strong class="toned">` + regexp.QuoteMeta(html.EscapeString(title)) + "<")
		before := doubt.MatchString(rendered(t, Report, HTML, r))
		spoil(r)
		if before || !doubt.MatchString(rendered(t, Report, HTML, r)) {
			t.Errorf("want %q only once it is true; it was there before: %t", title, before)
		}
	}
}

func TestTheSlowestRequestsAreSlowInAnyWay(t *testing.T) {
	r, _ := pageRun{text: "x", phases: 1, requests: 2}.make(t)
	line, random := new(timeline.Timeline), rand.New(rand.NewPCG(5, 6))
	for i := range 50 {
		rec := pageRecord(random, "0x", i, int64(i)*3200)
		if i == 20 {
			rec.ChunksUS, rec.FinishUS = []int64{1, 9e6}, new(int64(9e6))
		}
		line.Add(rec)
	}
	says(t, runPageOf(t, r, page.Evidence{Timeline: line}), "<td>id-20</td><td>E2E, a pause</td>")
}

func TestChunksAreNotHeadlinedAsTokens(t *testing.T) {
	p := samplePhase("cold", 1, 100, 10)
	p.Tokens.OutputFromChunks = 1
	says(t, rendered(t, Report, HTML, sampleReport("x", p)), "<small>requests/s</small>", "!<small>tokens/s</small>", "1,024 tokens in</span>")
}
