package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/collect/capture"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/internal/store/show"
)

func configCommand() *cobra.Command {
	var (
		format render.Format
		role   string
		port   int
	)
	cmd := &cobra.Command{
		Use:   "config [DIR]",
		Short: "Capture this machine's configuration, or show a run's",
		Long: `Print this machine's configuration as JSON, without secrets: kernel, drivers,
GPUs, network interfaces, disks and mounts. Run it on the server, and give the
file to assay run --attach. With DIR, show the configuration of that run.`,
		Example: `  ssh gpu7 assay config --engine-port 8000 > server.json
  assay run --url http://gpu7:8000 --attach server.json --out before
  assay config before`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				if cmd.Flags().Changed("host") || port != 0 {
					return errors.New("--host and --engine-port are for capturing this machine, and DIR for showing a run; give one or the other")
				}
				return show.Config(cmd.OutOrStdout(), format, args[0])
			}
			c, err := capture.ThisMachine(cmd.Context(), role, port)
			if err != nil {
				return err
			}
			return render.Write(cmd.OutOrStdout(), cmp.Or(format, render.JSON), c, runview.Config)
		},
	}
	cmd.Flags().StringVar(&role, "host", "server", "what this machine is: `server or storage`")
	cmd.Flags().IntVar(&port, "engine-port", 0, "also record the command line of the engine that listens on this `PORT`")
	cmd.Flags().Var(&format, "format", "text, markdown, json or html (default json, and text for DIR)")
	return cmd
}
