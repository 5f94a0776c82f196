package main

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
)

func planCommand() *cobra.Command {
	var flags runFlags
	var shard shardFlags
	var format render.Format
	cmd := &cobra.Command{
		Use:   "plan [SCENARIO]",
		Short: "Show what a run would send, take and cost, without a server",
		Example: `  assay plan cold-warm
  assay plan mine.yaml --price input=0.5,output=1.5
  assay plan --trace trace.jsonl --format json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := flags.load(cmd.Context(), args)
			if err == nil {
				plan, err = shard.narrow(cmd.Context(), plan)
			}
			if err != nil {
				return err
			}
			return render.Write(cmd.OutOrStdout(), format, runview.SummarisePlan(plan), runview.Plan)
		},
	}
	flags.register(cmd)
	shard.register(cmd.Flags())
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	return cmd
}
