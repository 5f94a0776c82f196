package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/collect/fio"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/output/view/runview"
)

func probeCommand() *cobra.Command {
	var format render.Format
	var out string
	o := fio.Defaults()
	cmd := &cobra.Command{
		Use:   "probe DIR [DIR]",
		Short: "Time storage with fio, on one path or two side by side",
		Long: `Time small random and large sequential reads with fio, past the page cache.

It writes one scratch file in each folder, which is gone when it ends, and
touches nothing else. The reads compete with whatever else uses that storage.`,
		Example: `  assay probe /mnt/nvme
  assay probe /mnt/nvme /mnt/remote --small 16k --large 2M --depth 8 --out probe.json
  assay run --url http://localhost:8000 --attach probe.json`,
		Args: arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := evidence.CheckOut(out); err != nil {
				return err
			}
			o.Paths, o.Note = args, progress.New(cmd.ErrOrStderr()).Note
			result, err := fio.Run(cmd.Context(), o)
			if err != nil {
				return err
			}
			var saved error
			if out != "" {
				saved = evidence.Save(out, result)
			}
			return cmp.Or(render.Write(cmd.OutOrStdout(), format, result, runview.Probe), saved)
		},
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.Var(&o.Small, "small", "size of each random read")
	fs.Var(&o.Large, "large", "size of each sequential read")
	fs.IntVar(&o.Depth, "depth", o.Depth, "reads outstanding at once")
	fs.DurationVar(&o.Duration, "duration", o.Duration, "length of each test")
	fs.Var(&o.File, "file-size", "size of the scratch file; make it larger than the storage's own cache")
	fs.StringVar(&o.Fio, "fio", o.Fio, "the fio `PROGRAM`")
	fs.StringVar(&out, "out", "", "also write the result to this new `FILE`, for assay run --attach")
	fs.Var(&format, "format", "text, markdown, json or html")
	return cmd
}
