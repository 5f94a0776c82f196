package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/compareview"
)

func overheadCommand() *cobra.Command {
	var (
		flags    runFlags
		evidence stageFlags
		twin     string
		format   render.Format
	)
	cmd := &cobra.Command{
		Use:   "overhead [SCENARIO] --url URL [--twin URL]",
		Short: "Measure what a server's instrumentation costs",
		Long: `Measure what a server's instrumentation costs, from matched rounds in turns.

On one server it switches per-request timing on and off. What is a setting of the
server needs a twin without it. It stores a signed comparison of the two sides.`,
		Example: `  assay overhead --url http://localhost:8080 --concurrency 4
  assay overhead --url http://traced:8000 --twin http://plain:8000 --otlp-listen 4317`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, signer, err := flags.prepare(cmd, args)
			if err != nil {
				return err
			}
			o := flags.options
			if o.Timing.Collector, err = evidence.open(cmd.Context()); err != nil {
				return err
			}
			defer o.Timing.Collector.Close()
			result, reports, err := interleave.Overhead(cmd.Context(), plan, o, twin, signer)
			if err != nil {
				return err
			}
			o.Progress.Note("wrote and signed %s", o.Dir)
			return cmp.Or(render.Write(cmd.OutOrStdout(), format, result, compareview.Overhead), runStatus(reports...))
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&twin, "twin", "", "the `URL` of a server that is the same, but without instrumentation")
	fs.Var(&format, "format", "text, markdown, json or html")
	flags.register(cmd)
	evidence.register(fs)
	return cmd
}
