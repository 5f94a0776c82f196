package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/store/keys"
)

func verifyCommand() *cobra.Command {
	var flags keys.TrustFlags
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check a folder's signatures and files, and recompute its figures",
		Long: `Check a folder's signatures and files, and recompute its figures.

Every key named must have signed. With none, your own key must have. Exit status 4
says that a signature, a digest or the recomputation does not hold.`,
		Example: `  assay verify before
  assay verify before --key vendor.pub --key customer.pub`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			verified, err := app.Verify(cmd.Context(), args[0], &flags)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), sanitize.Lines(verified.String()))
			}
			return err
		},
	}
	flags.Register(cmd.Flags())
	return cmd
}
