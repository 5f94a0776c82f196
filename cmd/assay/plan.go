package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/scenarios"
)

func planCommand() *cobra.Command {
	var flags runFlags
	var shard shardFlags
	var format render.Format
	var bodies int
	cmd := &cobra.Command{
		Use:   "plan [SCENARIO]",
		Short: "Show what a run would send, take and cost, without a server",
		Example: `  assay plan cold-warm
  assay plan mine.yaml --price input=0.5,output=1.5
  assay plan --trace trace.jsonl --format json
  assay plan --dataset prompts.jsonl --bodies 3`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.followURL(flags.options.Endpoint.URL)
			plan, err := flags.load(cmd.Context(), args)
			if err == nil {
				plan, err = shard.narrow(cmd.Context(), plan)
			}
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("bodies") {
				return printBodies(cmd, plan, flags.options, bodies)
			}
			return render.Write(cmd.OutOrStdout(), format, runview.SummarisePlan(plan), runview.Plan)
		},
	}
	flags.register(cmd)
	shard.register(cmd.Flags())
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	cmd.Flags().IntVar(&bodies, "bodies", 0, "print the first `N` request bodies instead; with --url, a trial request first asks that server what it takes")
	cmd.MarkFlagsMutuallyExclusive("bodies", "format")
	return cmd
}

func printBodies(cmd *cobra.Command, plan *scenarios.Plan, o measure.Options, n int) error {
	if n < 1 {
		return errors.New("--bodies must be 1 or more")
	}
	o.Progress = progress.New(cmd.ErrOrStderr())
	for _, warning := range plan.Warnings {
		o.Progress.Note("warning: %s", warning)
	}
	if o.Endpoint.URL == "" {
		o.Progress.Note("these are for an unknown engine, with a word for each token; add --url for those that one server would get")
	}
	return measure.Preview(cmd.Context(), plan, o, n, cmd.OutOrStdout())
}
