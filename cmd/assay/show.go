package main

import (
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/folder"
	"github.com/assay/assay/internal/render"
)

func showCommand() *cobra.Command {
	var format render.Format
	cmd := &cobra.Command{
		Use:   "show DIR",
		Short: "Print a run, a comparison or a verdict",
		Long: `Print a run, a comparison or a verdict. It does not verify them.

Of a run that was killed, it shows the requests that had finished.`,
		Example: "  assay show before --format markdown",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return folder.Show(cmd.OutOrStdout(), format, args[0])
		},
	}
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	return cmd
}
