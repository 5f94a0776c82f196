package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
)

func explainCommand() *cobra.Command {
	var (
		baseline string
		options  diagnose.Options
		format   render.Format
	)
	cmd := &cobra.Command{
		Use:   "explain DIR",
		Short: "Say why a run was slow, alone or against a baseline",
		Long: `Say why a run was slow, alone or against a baseline.

It ranks the causes that the evidence supports, and says what was ruled out and
what was not measured. It does not verify the runs, and exits 0 whatever it finds.`,
		Example: `  assay explain after
  assay explain after --baseline before --format json
  assay explain after --weight-bytes 16GB --memory-bandwidth 2TB/s`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("baseline") && baseline == "" {
				return errors.New("--baseline is empty\nhint: give a run's folder, or leave the flag out")
			}
			if (options.WeightBytes > 0) != (options.Bandwidth > 0) {
				return errors.New("the limit of decode needs both --weight-bytes and --memory-bandwidth")
			}
			d, err := app.Explain(args[0], baseline, options)
			if err != nil {
				return err
			}
			return render.Write(cmd.OutOrStdout(), format, d, runview.Diagnosis)
		},
	}
	fs := cmd.Flags()
	fs.StringVar(&baseline, "baseline", "", "the `DIR` of a run to compare with")
	fs.Var((*diagnose.Bytes)(&options.WeightBytes), "weight-bytes", "the weights that one step of decode reads, such as 16GB")
	fs.Var((*diagnose.Bytes)(&options.Bandwidth), "memory-bandwidth", "of all the memory that holds them, such as 2TB/s")
	fs.Var((*diagnose.Bytes)(&options.KVTokenBytes), "kv-token-bytes", "the KV memory of one token, such as 128KiB")
	fs.Var(&format, "format", "text, markdown, json or html")
	return cmd
}
