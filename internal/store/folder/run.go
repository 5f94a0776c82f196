package folder

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/signing"
)

// SealRun adds the page to a run whose report was just computed, and signs it.
func SealRun(ctx context.Context, dir string, rep *report.Report, signer *keys.Signer) error {
	return SealWatchedRun(ctx, dir, rep, nil, signer)
}

// SealWatchedRun is SealRun for a caller that fed each record to a timeline, which spares reading them again.
func SealWatchedRun(ctx context.Context, dir string, rep *report.Report, seen *timeline.Timeline, signer *keys.Signer) error {
	// A nearly full disk may have room for a signature, and none for the page.
	pageErr := write(dir, pageFile, func(w io.Writer) error { return runPage(w, dir, rep, seen, quickToDiagnose(dir)) })
	if _, err := signer.Sign(ctx, dir, runKind.predicate()); err != nil {
		return fmt.Errorf("the run is not signed, which assay sign can mend: %w", err)
	}
	if pageErr != nil {
		return fmt.Errorf("the run is signed without its page, which assay show --format html can make: %w", pageErr)
	}
	return nil
}

// OpenRun returns a run whose figures hold. With no policies it need not be signed by anyone in
// particular, only unchanged since it was; otherwise it must satisfy every one of them.
func OpenRun(ctx context.Context, dir string, policies ...signing.Policy) (run analysis.Run, err error) {
	if kind, err := KindOf(dir); err != nil {
		return run, err
	} else if kind != &runKind {
		return run, fmt.Errorf("%s holds a %s, not a run", dir, kind.name)
	}
	run.Path = dir
	if len(policies) == 0 {
		if run.Digest, err = signing.Unchanged(ctx, dir, runKind.predicate()); err != nil {
			return run, err
		}
	}
	for _, policy := range policies {
		result, err := signing.Verify(ctx, dir, runKind.predicate(), policy)
		if err != nil {
			return run, err
		}
		run.Digest = result.Digest
		for _, s := range result.Signatures {
			if signer := (analysis.Signer{Fingerprint: s.Fingerprint, Subject: s.Subject, Issuer: s.Issuer}); !slices.Contains(run.Signers, signer) {
				run.Signers = append(run.Signers, signer)
			}
		}
	}
	if run.Report, err = report.Check(dir); err == nil {
		run.Answers, err = Answers(dir, run.Report)
	}
	if err == nil {
		run.Config, err = setup.Read(dir)
	}
	return run, err
}

// Answers reads the answers that a run kept, if it has a phase that keeps any.
func Answers(dir string, rep *report.Report) (agreement.Answers, error) {
	if !keepsAnswers(rep) {
		return agreement.Answers{}, nil
	}
	return agreement.Collect(report.Records(dir))
}

func keepsAnswers(rep *report.Report) bool {
	return slices.ContainsFunc(rep.Phases, func(p report.Phase) bool { return p.Plan.Agreement })
}

func checkRun(_ context.Context, dir string) (string, error) {
	rep, err := report.Check(dir)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("a run that is %s; its figures follow from its %d records", rep.Status, rep.Spent.Requests), nil
}

func showRun(w io.Writer, format render.Format, dir string) error {
	rep, err := report.Read(dir)
	if err != nil {
		return err
	}
	return ShowRun(w, format, dir, rep)
}

// ShowRun renders a run's report, and what its kept answers show.
func ShowRun(w io.Writer, format render.Format, dir string, rep *report.Report) error {
	if format == render.HTML {
		return runPage(w, dir, rep, nil, true)
	}
	if err := showReport(w, format, dir, rep); err != nil || !keepsAnswers(rep) || format == render.JSON {
		return err
	}
	answers, err := Answers(dir, rep)
	if err != nil {
		return err
	}
	fmt.Fprintln(w)
	return render.Answers(w, format, answers.Summary())
}
