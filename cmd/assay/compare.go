package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/show"
	"github.com/assay/assay/report"
)

type compareFlags struct {
	runFlags
	targets string
	publish bool
	goal    compare.Goal
	mode    func() resume.Mode
	trust   keys.TrustFlags
	format  render.ComparisonFormat
	full    bool
}

func compareCommand() *cobra.Command {
	f := compareFlags{trust: keys.TrustFlags{Threshold: 1}}
	cmd := &cobra.Command{
		Use:   "compare (DIR DIR... | [SCENARIO] --targets FILE)",
		Short: "Set runs side by side, or make them in turns",
		Long: `Set runs side by side at matched load, with intervals and the settings that differ.

It recomputes each run's figures. With --trust, each also needs one of those keys.
--publish signs the runs anew, so without --trust they must be your own.
With --targets it makes the runs itself, in turns.`,
		Example: `  assay compare vllm sglang
  assay compare concurrency-sweep --targets targets.yaml --out engines --publish`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.targets != "" {
				return f.measure(cmd, args)
			}
			if out := f.options.Dir; out != "" && !cmd.Flags().Changed("resume") {
				if err := report.CheckFree(out); err != nil {
					return err
				}
			}
			return f.compareFolders(cmd, args)
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&f.targets, "targets", "", "a YAML `FILE` of targets to measure")
	fs.Var(setter{"METRIC", func(text string) (err error) {
		f.goal, err = compare.ParseGoal(text)
		return err
	}}, "goal", "rank by this, such as throughput or ttft.p95 (default: goodput)")
	fs.BoolVar(&f.publish, "publish", false, "leave host names and server messages out before signing")
	fs.StringArrayVar(&f.trust.Keys, "trust", nil, "a public `KEY` of which each run needs one (repeatable)")
	fs.Var(&f.format, "format", "text, markdown, json, csv or html")
	fs.BoolVar(&f.full, "full", false, fullUsage)
	f.register(cmd)
	f.mode = resumeFlag(cmd)
	_ = fs.MarkHidden("url")
	return cmd
}

func (f *compareFlags) measure(cmd *cobra.Command, args []string) error {
	if len(args) > 1 || len(f.trust.Keys) > 0 {
		return errors.New("--targets makes new runs, and takes one scenario at most, and no folders or --trust")
	}
	plan, signer, err := f.prepare(cmd, args)
	if err != nil {
		return err
	}
	targets, err := interleave.LoadTargets(f.targets, f.options, plan.Limits)
	if err != nil {
		return err
	}
	o := app.CompareOptions{Given: compare.Given{Goal: f.goal}, Out: f.options.Dir, Publish: f.publish, Signer: signer, Resume: f.mode()}
	c, reports, err := interleave.Compare(cmd.Context(), plan, targets, o)
	if errors.Is(err, interleave.ErrUnfinished) {
		f.options.Progress.Note("%v", err)
		return exitStatus(exitNoVerdict)
	} else if err != nil {
		return err
	}
	f.options.Progress.Note("wrote and signed %s", f.options.Dir)
	return cmp.Or(show.Comparison(cmd.OutOrStdout(), f.format.Format, f.options.Dir, c, f.full), runStatus(reports...))
}

func (f *compareFlags) compareFolders(cmd *cobra.Command, args []string) (err error) {
	signingFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(keys.SignFlags).Register(signingFlags)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		stores := flag.Name == "publish" || signingFlags.Lookup(flag.Name) != nil
		if stores && f.options.Dir == "" {
			err = fmt.Errorf("--%s is for a comparison that is stored\nhint: give --out DIR; --trust names the keys that the runs need", flag.Name)
		} else if !stores && !slices.Contains([]string{"out", "trust", "format", "full", "goal"}, flag.Name) {
			err = fmt.Errorf("--%s has no effect on runs that are already made", flag.Name)
		}
	})
	if err = cmp.Or(err, cobra.MinimumNArgs(2)(cmd, args)); err != nil {
		return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
	}
	o := app.CompareOptions{Given: compare.Given{Goal: f.goal}, Out: f.options.Dir, Publish: f.publish, Progress: progress.New(cmd.ErrOrStderr())}
	if len(f.trust.Keys) > 0 {
		policy, err := f.trust.Resolve(cmd.Context())
		if err != nil {
			return err
		}
		o.Trust = append(o.Trust, policy)
	}
	if o.Out != "" {
		if o.Signer, err = resolveSigner(cmd, &f.sign); err != nil {
			return err
		}
	}
	c, err := app.Compare(cmd.Context(), args, o)
	if err != nil {
		return err
	}
	return show.Comparison(cmd.OutOrStdout(), f.format.Format, f.options.Dir, c, f.full)
}
