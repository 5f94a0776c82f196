package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/show"
)

func telemetryCommand() *cobra.Command {
	var format render.Format
	var points int
	cmd := &cobra.Command{
		Use:   "telemetry DIR",
		Short: "Show what the engine and its hosts were doing during a run",
		Example: `  assay telemetry before
  assay telemetry before --format json | jq '.series[] | select(.signal == "disk_read_latency")'`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if points < 0 || points > 10_000 {
				return errors.New("--points must be from 0 to 10000; telemetry.jsonl has every sample")
			}
			return show.Telemetry(cmd.OutOrStdout(), format, args[0], points)
		},
	}
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	cmd.Flags().IntVar(&points, "points", 600, "in JSON, merge samples until no series has more than `N` points")
	return cmd
}
