package main

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app/demo"
	"github.com/assay/assay/internal/store/keys"
)

func demoCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See Assay catch a regression in a simulated engine",
		Long: `See Assay catch a regression in a simulated engine: a baseline, an upgrade whose
cold tail is slower, the gate's verdict, and a report that was tampered with.`,
		Example: "  assay demo\n  assay demo --out demo && assay verify demo/baseline",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			signer, err := resolveSigner(cmd, new(keys.SignFlags))
			if err != nil {
				return err
			}
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr(), out, signer)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "keep the runs in this new `DIR`")
	return cmd
}
