package folder

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// OpenRun returns a run whose figures hold, without its telemetry. With no policies it need not be signed
// by anyone in particular, only unchanged since it was; otherwise it must satisfy every one of them.
func OpenRun(ctx context.Context, dir string, policies ...signing.Policy) (analysis.Run, error) {
	if err := Run.Check(dir); err != nil {
		return analysis.Run{}, err
	}
	digest, signers, err := CheckSignatures(ctx, dir, policies...)
	if err != nil {
		return analysis.Run{}, err
	}
	rep, err := report.Check(dir)
	if err != nil {
		return analysis.Run{}, err
	}
	run := RunOf(dir, rep)
	run.Digest, run.Signers = digest, signers
	if run.Answers, err = Answers(run); err == nil {
		run.Config, err = setup.Read(dir)
	}
	return run, err
}

// OpenRunToJudge is OpenRun with the summaries of the telemetry, in which the gate looks for disturbance.
func OpenRunToJudge(ctx context.Context, dir string, policies ...signing.Policy) (run analysis.Run, err error) {
	if run, err = OpenRun(ctx, dir, policies...); err == nil {
		run.Telemetry, err = telemetry.Read(dir, 0)
	}
	return run, err
}

// CheckSignatures checks a run's signatures and files, but not its figures. The policies are as for OpenRun.
func CheckSignatures(ctx context.Context, dir string, policies ...signing.Policy) (digest string, signers []analysis.Signer, err error) {
	return Run.checkSignatures(ctx, dir, policies)
}

func (k Kind) checkSignatures(ctx context.Context, dir string, policies []signing.Policy) (digest string, signers []analysis.Signer, err error) {
	if len(policies) == 0 {
		digest, err = signing.Unchanged(ctx, dir, k.Predicate())
	}
	for _, policy := range policies {
		result, err := signing.Verify(ctx, dir, k.Predicate(), policy)
		if err != nil {
			return "", nil, err
		}
		digest = result.Digest
		for _, s := range result.Signatures {
			signer := analysis.Signer{Fingerprint: s.Fingerprint, Subject: s.Subject, Issuer: s.Issuer}
			if !slices.Contains(signers, signer) {
				signers = append(signers, signer)
			}
		}
	}
	return digest, signers, err
}

// ReadRun returns a run's report and records, unverified.
func ReadRun(dir string) (analysis.Run, error) {
	if err := Run.Check(dir); err != nil {
		return analysis.Run{}, err
	}
	rep, err := report.Read(dir)
	if err != nil {
		return analysis.Run{}, err
	}
	return RunOf(dir, rep), nil
}

// diagnosisPoints bounds each series: at a sample a second, a run of half an hour loses nothing.
const diagnosisPoints = 2000

// ReadRunWithEvidence is ReadRun with the telemetry and the configuration, as a diagnosis needs.
func ReadRunWithEvidence(dir string) (run analysis.Run, err error) {
	if run, err = ReadRun(dir); err != nil {
		return run, err
	}
	if run.Telemetry, err = telemetry.Read(dir, diagnosisPoints); err != nil {
		return run, err
	}
	run.Config, err = setup.Read(dir)
	return run, err
}

// RunOf returns the run in dir, whose report is already at hand.
func RunOf(dir string, rep *report.Report) analysis.Run {
	return analysis.Run{Path: dir, Report: rep, Records: report.Records(dir), Splits: report.Splits(dir, rep)}
}

// KeepsAnswers reports whether a run has an agreement phase.
func KeepsAnswers(rep *report.Report) bool {
	return slices.ContainsFunc(rep.Phases, func(p report.Phase) bool { return p.Plan.Agreement })
}

// Answers reads the answers that a run kept, if any.
func Answers(run analysis.Run) (agreement.Answers, error) {
	if !KeepsAnswers(run.Report) && !slices.ContainsFunc(run.Report.Phases, func(p report.Phase) bool { return p.Tokens.Inputs > 0 }) {
		return agreement.Answers{}, nil
	}
	return agreement.Collect(run.Records)
}

func checkRun(dir string) (string, error) {
	rep, err := report.Check(dir)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("a run that is %s; its figures follow from its %d records", rep.Status, rep.Spent.Requests), nil
}
