package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/report"
)

func duelCommand() *cobra.Command {
	var (
		flags                     runFlags
		judging                   gateFlags
		duel                      interleave.Duel
		baseline, candidate, file string
	)
	cmd := &cobra.Command{
		Use:   "duel [SCENARIO] (--baseline URL --candidate URL | --targets FILE)",
		Short: "Measure two endpoints in turns until the gate can decide",
		Long: `Measure two endpoints in turns until the gate can decide.

Both get the same requests at the same times. It writes DIR/baseline, DIR/candidate
and DIR/verdict, each signed, and exits as gate does. In a targets file the first
target is the baseline, and start and stop commands let the two share a machine.`,
		Example: `  assay duel upgrade-gate --baseline http://old:8000 --candidate http://new:8000
  assay duel upgrade-gate --targets targets.yaml --allow-commands --max-time 1h`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if duel.Gate, err = judging.load(cmd); err != nil {
				return err
			}
			if duel.Plan, duel.Signer, err = flags.prepare(cmd, args); err != nil {
				return err
			}
			out := flags.options.Dir
			if err := report.CheckFree(out); err != nil {
				return err
			}
			if err := duel.SetTargets(flags.options, baseline, candidate, file); err != nil {
				return err
			}
			if err := interleave.CheckShared(flags.options, []interleave.Target{duel.Baseline, duel.Candidate}); err != nil {
				return err
			}
			duel.Args, _ = cmd.Context().Value(argsKey{}).([]string)
			reports, err := duel.Run(cmd.Context())
			if err != nil {
				return err
			}
			// A candidate that answered nothing fails the gate. Without a baseline there is nothing to judge by.
			if err := app.CheckAnswered(reports[0]); err != nil {
				return err
			}
			v, err := duel.Judge(cmd.Context())
			if err != nil {
				return err
			}
			return judging.deliver(cmd, v, filepath.Join(out, "verdict"), duel.Signer)
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&baseline, "baseline", "", "the `URL` of the server as it is")
	fs.StringVar(&candidate, "candidate", "", "the `URL` of the server as it would be")
	fs.StringVar(&file, "targets", "", "a YAML `FILE` with the two targets")
	fs.IntVar(&duel.MaxRounds, "max-rounds", 0, "the most rounds of each phase (default: 60, or enough for 1,000 requests)")
	durationFlag(fs, &duel.MaxTime, "max-time", "add no rounds after this long")
	judging.register(cmd)
	flags.register(cmd)
	_ = fs.MarkHidden("url")
	return cmd
}
