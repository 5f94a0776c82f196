package main

import (
	"cmp"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/merge"
	"github.com/assay/assay/internal/store/show"
)

func mergeCommand() *cobra.Command {
	var sign keys.SignFlags
	var out string
	var format render.Format
	var full bool
	cmd := &cobra.Command{
		Use:   "merge DIR... --out DIR",
		Short: "Join the shards of one run into a signed run",
		Long: `Join the shards of one run into a signed run.

Give every folder that assay run --shard wrote. Each must bear the signature of the
key that signs the result.`,
		Example: "  assay merge shard-0 shard-1 shard-2 shard-3 --out whole --key team.key",
		Args:    arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("--out is missing: name a new folder for the merged run")
			}
			signer, err := resolveSigner(cmd, &sign)
			if err != nil {
				return err
			}
			rep, err := merge.Run(cmd.Context(), args, out, signer)
			if err != nil {
				return err
			}
			progress.New(cmd.ErrOrStderr()).Note("wrote and signed %s", out)
			return cmp.Or(show.Run(cmd.OutOrStdout(), format, out, rep, full), runStatus(rep))
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `DIR` to write, which must be new or empty")
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	cmd.Flags().BoolVar(&full, "full", false, fullUsage)
	sign.Register(cmd.Flags())
	return cmd
}
