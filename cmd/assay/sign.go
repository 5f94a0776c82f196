package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
)

func signCommand() *cobra.Command {
	var flags keys.SignFlags
	cmd := &cobra.Command{
		Use:     "sign DIR",
		Short:   "Check a folder's figures, and add a signature",
		Example: "  assay sign before --key customer.key",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			signer, err := resolveSigner(cmd, &flags)
			if err != nil {
				return err
			}
			bundle, err := folder.Sign(cmd.Context(), args[0], signer)
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), "signed:", sanitize.Line(bundle))
			}
			return err
		},
	}
	flags.Register(cmd.Flags())
	return cmd
}
