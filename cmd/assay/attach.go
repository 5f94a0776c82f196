package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/attach"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/show"
)

func attachCommand() *cobra.Command {
	var (
		evidence attach.Files
		sign     keys.SignFlags
		out      string
		format   render.Format
	)
	cmd := &cobra.Command{
		Use:   "attach DIR --out NEW",
		Short: "Add evidence to a finished run, as a new signed run",
		Long: `Add evidence to a finished run. DIR stays as it was signed: the result is a new
run that names it. DIR must be signed by the key that signs the new run.`,
		Example: `  assay attach before --otlp-file traces.json --out before-traced
  assay attach before --stages-file stages.jsonl --out before-staged
  assay attach before --attach server.json --out before-described`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" || evidence.Stages.Empty() && len(evidence.Environment) == 0 {
				return errors.New("give the evidence to attach, and --out\nhint: assay attach DIR --otlp-file FILE --out NEW")
			}
			signer, err := resolveSigner(cmd, &sign)
			if err != nil {
				return err
			}
			rep, err := attach.Run(cmd.Context(), args[0], out, signer, evidence)
			if err != nil {
				return err
			}
			progress.New(cmd.ErrOrStderr()).Note("wrote and signed %s", out)
			return show.Run(cmd.OutOrStdout(), format, out, rep, true)
		},
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.StringVar(&out, "out", "", "the `DIR` to write, which must be new or empty")
	evidenceFileFlags(fs, &evidence.Stages)
	fs.StringArrayVar(&evidence.Environment, "attach", nil, "a `FILE` of assay config or assay probe (repeatable)")
	fs.Var(&format, "format", "text, markdown, json or html")
	sign.Register(fs)
	return cmd
}
