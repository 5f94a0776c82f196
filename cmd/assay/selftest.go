package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app/selftest"
	"github.com/assay/assay/internal/app/truthserver"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
)

func selftestCommand() *cobra.Command {
	var options selftest.Options
	var format render.Format
	cmd := &cobra.Command{
		Use:   "selftest",
		Short: "Find how much load this machine can time, and how exactly",
		Long: `Find how many streams and requests a second this machine can time, to what error,
and what to change. It sends load only to a server of its own, on loopback, and
takes about a minute. The exit status is 3 if no step held.`,
		Example: "  assay selftest\n  assay selftest --max-streams 256 --max-rate 100 --format json",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.MaxStreams < 1 || options.MaxRate < 1 {
				return errors.New("--max-streams and --max-rate must be at least 1")
			}
			notes := progress.New(cmd.ErrOrStderr())
			result, err := selftest.Run(cmd.Context(), options, func(s selftest.Step) { notes.Note("tried %s", s.Load()) })
			if err != nil {
				return err
			}
			return cmp.Or(render.Write(cmd.OutOrStdout(), format, result, selftest.Document), selftestStatus(result))
		},
	}
	cmd.Flags().IntVar(&options.MaxStreams, "max-streams", 16384, "try no more streams than this")
	cmd.Flags().IntVar(&options.MaxRate, "max-rate", 16000, "try no more requests a second than this")
	cmd.Flags().Var(&format, "format", "text, markdown, json or html")
	return cmd
}

// selftestStatus is that of a run: where no step held, every one was as good as invalid.
func selftestStatus(r *selftest.Result) error {
	if !r.Served() {
		return errors.New("no request succeeded")
	} else if !r.Held() {
		return exitStatus(exitNoVerdict)
	}
	return nil
}

// truthServerCommand is how the self-test starts its server.
func truthServerCommand() *cobra.Command {
	return &cobra.Command{Use: truthserver.Arg, Hidden: true, Args: arguments(1, 1), RunE: func(cmd *cobra.Command, args []string) error {
		return truthserver.Serve(args[0], cmd.InOrStdin(), cmd.OutOrStdout())
	}}
}
