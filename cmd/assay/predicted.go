package main

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

func predictedCommand() *cobra.Command {
	var (
		phase  string
		format render.Format
	)
	cmd := &cobra.Command{
		Use:   "predicted DIR FILE",
		Short: "Set a run beside a serving simulator's prediction of it",
		Long: `Set a run beside a serving simulator's prediction of it, request by request.

FILE is AISim's requests.jsonl or Vidur's request_metrics.csv, made from the trace
that assay show exports. The gap is split by stage, and nothing is fitted.`,
		Example: `  assay show before --format aisim > trace.jsonl   # simulate with trace and KV blocks of 16
  assay predicted before out/requests.jsonl`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := app.Predicted(cmd.Context(), args[0], phase, args[1])
			if err == nil {
				err = render.Write(cmd.OutOrStdout(), format, r, runview.Predicted)
			}
			if err == nil && (r.OtherWorkload() || r.Coverage.Low() || r.RunStatus != string(report.Complete)) {
				return exitStatus(exitNoVerdict)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&phase, "phase", "", "the `NAME` of the phase that was simulated, if the run has several")
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	return cmd
}
