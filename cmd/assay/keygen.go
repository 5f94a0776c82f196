package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/signing"
)

func keygenCommand() *cobra.Command {
	var prefix string
	cmd := &cobra.Command{
		Use:     "keygen --out PREFIX",
		Short:   "Make a signing key",
		Long:    "Write PREFIX.key and PREFIX.pub. The password is read from ASSAY_KEY_PASSWORD, and may be empty.",
		Example: "  assay keygen --out ci",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if prefix == "" {
				return errors.New("keygen needs --out PREFIX")
			}
			if err := signing.GenerateKeyPair(prefix, keys.Password()); err != nil {
				return err
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "wrote %s.key, to keep secret, and %[1]s.pub, to give to those who verify\n", prefix)
			return err
		},
	}
	cmd.Flags().StringVar(&prefix, "out", "", "the files' path, up to the dot")
	return cmd
}
