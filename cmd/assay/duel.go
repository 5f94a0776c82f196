package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/app/rollout"
)

func duelCommand() *cobra.Command {
	var (
		flags               runFlags
		judging             gateFlags
		duel                interleave.Duel
		listener            rollout.Options
		baseline, candidate []string
		file, failedIn      string
		mode                func() resume.Mode
	)
	cmd := &cobra.Command{
		Use:   "duel [SCENARIO] (--baseline URL --candidate URL | --targets FILE)",
		Short: "Measure two endpoints in turns until the gate can decide",
		Long: `Measure two endpoints in turns until the gate can decide.

Both get the same requests at the same times. It writes DIR/baseline, DIR/candidate
and DIR/verdict, each signed, and exits as gate does. In a targets file the first
target is the baseline, and start and stop commands let the two share a machine.

With --listen it waits for Argo Rollouts or Flagger to ask about a revision, and
runs one duel for each, in a folder of DIR. Caps are for each duel.`,
		Example: `  assay duel upgrade-gate --baseline http://old:8000 --candidate http://new:8000
  assay duel upgrade-gate --targets targets.yaml --allow-commands --max-time 1h
  assay duel upgrade-gate --baseline http://stable:8000 --candidate http://canary:8000 --listen 9878 --out duels`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := checkListenFlags(cmd); err != nil {
				return err
			}
			if duel.Gate, err = judging.load(cmd); err != nil {
				return err
			}
			if cmd.Flags().Changed("failed-in") {
				if duel.Gate.Policy, err = app.FailedRules(failedIn); err != nil {
					return err
				}
			}
			if len(baseline) > 0 {
				flags.followURL(baseline[0])
			}
			if duel.Plan, duel.Signer, err = flags.prepare(cmd, args); err != nil {
				return err
			}
			out := flags.options.Dir
			if err := duel.SetTargets(flags.options, baseline, candidate, file); err != nil {
				return err
			}
			if err := interleave.CheckShared(flags.options, []interleave.Target{duel.Baseline, duel.Candidate}); err != nil {
				return err
			}
			if cmd.Flags().Changed("listen") {
				listener.Dir, listener.Verdicts = out, cmd.OutOrStdout()
				return rollout.Serve(cmd.Context(), duel, listener)
			}
			duel.Resume = mode()
			duel.Args, _ = cmd.Context().Value(argsKey{}).([]string)
			v, err := duel.Decide(cmd.Context())
			if err != nil {
				return err
			}
			return judging.deliver(cmd, v, filepath.Join(out, interleave.VerdictFolder), duel.Signer)
		},
	}
	fs := cmd.Flags()
	fs.StringArrayVar(&baseline, "baseline", nil, "the `URL` of the server as it is; give several for a target of several servers")
	fs.StringArrayVar(&candidate, "candidate", nil, "the `URL` of the server as it would be, or several")
	fs.StringVar(&file, "targets", "", "a YAML `FILE` with the two targets")
	fs.IntVar(&duel.MaxRounds, "max-rounds", 0, "the most rounds of each phase (default: 60, or enough for 1,000 requests)")
	durationFlag(fs, &duel.MaxTime, "max-time", "add no rounds after this long")
	fs.StringVar(&listener.Listen, "listen", "", "duel when a rollout's controller asks at this `ADDR`: PORT (on loopback) or HOST:PORT")
	fs.IntVar(&listener.Keep, "keep", 20, "with --listen, keep the last `N` duels")
	fs.StringVar(&failedIn, "failed-in", "", "judge only the rules that failed in the verdict in this `DIR`, on its terms")
	judging.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("failed-in", "policy")
	flags.register(cmd)
	mode = resumeFlag(cmd, "listen")
	_ = fs.MarkHidden("url")
	return cmd
}

func checkListenFlags(cmd *cobra.Command) error {
	switch given := cmd.Flags().Changed; {
	case !given("listen") && given("keep"):
		return errors.New("--keep is for --listen")
	case given("listen") && !given("out"):
		return errors.New("--listen needs a folder for its duels\nhint: add --out DIR")
	case given("listen") && (given("format") || given("full")):
		return errors.New("--listen prints a line for each verdict, and takes neither --format nor --full\nhint: assay show prints a stored verdict in any form")
	}
	return nil
}
