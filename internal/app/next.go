package app

import (
	"context"
	"path/filepath"
	"strconv"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/scenarios"
)

// duelCommand returns the command that sets the servers of two runs against each other, on the candidate's plan.
func duelCommand(ctx context.Context, v *gate.Verdict, baseline, candidate analysis.Run) string {
	run := &candidate.Report.Run
	before, after := baseline.Report.Run.Target, run.Target
	if before.URL == after.URL || run.Redacted || baseline.Report.Run.Redacted {
		before.URL, after.URL = "BASELINE_URL", "CANDIDATE_URL"
	}
	scenario, extract := "scenario.json", words.Shell("jq", ".settings", filepath.Join(candidate.Path, "run.json"))+" > scenario.json && "
	if _, known := scenarios.Source(run.Scenario); known {
		if shipped, err := scenarios.Load(ctx, run.Scenario); err == nil && shipped.Digest == run.Digest {
			scenario, extract = run.Scenario, ""
		}
	}
	args := []string{"assay", "duel", scenario, "--baseline", before.URL, "--candidate", after.URL}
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
