package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/show"
	"github.com/assay/assay/report"
)

func runCommand() *cobra.Command {
	var flags runFlags
	var shard shardFlags
	var mode func() resume.Mode
	var evidence stageFlags
	var format render.Format
	var full bool
	cmd := &cobra.Command{
		Use:   "run [SCENARIO] --url URL",
		Short: "Measure an endpoint and write a signed run folder",
		Long: `Measure an endpoint and write a signed run folder.

SCENARIO is a YAML file or a shipped scenario (see assay scenarios). Flags override
it. The API key is read from OPENAI_API_KEY. Ctrl-C leaves a signed partial report.`,
		Example: `  assay run --url http://localhost:8000
  assay run --url http://localhost:8000 --concurrency 32 --input-tokens 2048 --duration 60s
  assay run --url http://localhost:8000 --rate 10 --slo ttft=500ms,itl=50ms
  assay run cold-warm --url http://localhost:8000 --out before
  assay run --url http://localhost:8000 --trace trace.jsonl --speedup 2`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, signer, err := flags.prepare(cmd, args)
			if err != nil {
				return err
			}
			if plan, err = shard.narrow(cmd.Context(), plan); err != nil {
				return err
			}
			flags.options.Start = shard.start
			if flags.options.Timing.Collector, err = evidence.open(cmd.Context()); err != nil {
				return err
			}
			defer flags.options.Timing.Collector.Close()
			rep, err := app.MeasureResumably(cmd.Context(), plan, flags.options, signer, mode())
			if rep == nil {
				return err
			}
			return cmp.Or(show.Run(cmd.OutOrStdout(), format, flags.options.Dir, rep, full), err, runStatus(rep))
		},
	}
	flags.register(cmd)
	shard.register(cmd.Flags())
	evidence.register(cmd.Flags())
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	cmd.Flags().BoolVar(&full, "full", false, fullUsage)
	mode = resumeFlag(cmd, "shard", "start-at")
	return cmd
}

// runStatus gives the error with which some finished runs end a command, or nil.
func runStatus(reports ...*report.Report) error {
	var status error
	for _, rep := range reports {
		if err := app.CheckAnswered(rep); err != nil {
			return err
		}
		if rep.Status != report.Complete {
			status = exitStatus(exitNoVerdict)
		}
	}
	return status
}
