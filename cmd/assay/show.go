package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/output/export"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/show"
)

func showCommand() *cobra.Command {
	const formats = "text, markdown, json, html, csv, vllm, hlog, aisim or vidur"
	var name, phase string
	var full bool
	cmd := &cobra.Command{
		Use:   "show DIR",
		Short: "Print or export a run, a comparison or a verdict",
		Long: `Print a run, a comparison or a verdict. It does not verify them. Of a run that
was killed, it shows the requests that had finished.

A run can also be exported: as CSV with a row for each request, as the result
JSON of vllm bench serve, as an HdrHistogram interval log, or as a trace for the
simulators AISim (with block_size: 16) and Vidur. The CSV of a comparison has a
row for each figure.`,
		Example: `  assay show before --format markdown
  assay show before --format csv > requests.csv
  assay show before --format vllm --phase cold > result.json`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if kind, err := folder.KindOf(args[0]); err == nil && kind == folder.Comparison && strings.EqualFold(name, string(render.CSV)) {
				if phase != "" {
					return errors.New("--phase is for a run; a comparison's CSV has a column for the phase")
				}
				return show.Folder(cmd.OutOrStdout(), render.CSV, args[0], full)
			}
			if write, ok := export.Formats[strings.ToLower(name)]; ok {
				return show.Export(cmd.OutOrStdout(), write, args[0], phase)
			}
			var format render.Format
			if format.Set(name) != nil {
				return fmt.Errorf("no format %q: choose %s", name, formats)
			} else if phase != "" {
				return errors.New("--phase is for the formats csv, vllm, hlog, aisim and vidur")
			}
			return show.Folder(cmd.OutOrStdout(), format, args[0], full)
		},
	}
	cmd.Flags().StringVar(&name, "format", "text", formats)
	cmd.Flags().BoolVar(&full, "full", false, fullUsage)
	cmd.Flags().StringVar(&phase, "phase", "", "export only the phase of this `NAME`")
	return cmd
}
