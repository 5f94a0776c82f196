package app

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// duelCommand returns the command that sets the servers of two runs against each other, on the candidate's plan.
func duelCommand(ctx context.Context, v *gate.Verdict, baseline, candidate analysis.Run) string {
	run := &candidate.Report.Run
	before, after := baseline.Report.Run.Target, run.Target
	old, young := urlsOf(before), urlsOf(after)
	if slices.Equal(old, young) || run.Redacted || baseline.Report.Run.Redacted {
		old, young = []string{"BASELINE_URL"}, []string{"CANDIDATE_URL"}
	}
	scenario, extract := "scenario.json", words.Shell("jq", ".settings", filepath.Join(candidate.Path, "run.json"))+" > scenario.json && "
	if _, known := scenarios.Source(run.Scenario); known {
		if shipped, err := scenarios.Load(ctx, run.Scenario); err == nil && shipped.Digest == run.Digest {
			scenario, extract = run.Scenario, ""
		}
	}
	args := []string{"assay", "duel", scenario}
	for _, url := range old {
		args = append(args, "--baseline", url)
	}
	for _, url := range young {
		args = append(args, "--candidate", url)
	}
	if after.SessionHeader != "" && before.SessionHeader == after.SessionHeader {
		args = append(args, "--session-header", after.SessionHeader)
	}
	if before.Model == after.Model {
		args = append(args, "--model", after.Model)
	}
	if v.Policy.Path != "" {
		args = append(args, "--policy", v.Policy.Path)
	}
	for _, name := range v.Allowed {
		args = append(args, "--allow", name)
	}
	return extract + words.Shell(append(args, "--max-rounds", strconv.Itoa(v.Next.MaxRounds))...)
}

// urlsOf gives each of a target's servers by its route if it served one, and otherwise by what its routes have in common.
func urlsOf(t report.Target) []string {
	if t.Routes == nil {
		return []string{t.URL}
	}
	var urls []string
	for i, r := range t.Routes {
		if i == 0 || r.Place != t.Routes[i-1].Place {
			urls = append(urls, r.URL)
		} else if speaks, err := protocol.ForAPI(t.Routes[i-1].API); err == nil {
			urls[len(urls)-1] = strings.TrimSuffix(urls[len(urls)-1], speaks.Route)
		}
	}
	return urls
}
