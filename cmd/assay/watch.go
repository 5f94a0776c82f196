package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/app/watch"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/history"
)

func watchCommand() *cobra.Command {
	var flags runFlags
	var trend string
	var format render.Format
	o := watch.Options{Every: 5 * time.Minute}
	cmd := &cobra.Command{
		Use:   "watch [SCENARIO] --url URL --out DIR",
		Short: "Repeat a run on a schedule, and serve the trend to Prometheus",
		Long: `Repeat a run on a schedule, show the trend, and serve Prometheus metrics.

SCENARIO is cold-warm unless given. Each check is a signed run in DIR, and a later
watch goes on with the same history. A server that is down makes a failed check,
and the watch goes on. Caps on tokens and cost are for each check, not for the watch.`,
		Example: `  assay watch --url http://localhost:8000 --out history
  assay watch --url http://localhost:8000 --out history --every 15m --keep 96 --read-probe /mnt/kv
  assay watch --trend history`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch fs := cmd.Flags(); {
			case fs.Changed("trend"):
				return showTrend(cmd, args, format, trend)
			case fs.Changed("format"):
				return errors.New("--format is for --trend")
			case flags.options.Dir == "":
				return errors.New("a watch needs a folder for its history\nhint: add --out DIR")
			case len(args) == 0:
				args = []string{"cold-warm"}
			}
			plan, signer, err := flags.prepare(cmd, args)
			if err != nil {
				return err
			}
			o.Trend = cmd.OutOrStdout()
			last, err := watch.Run(cmd.Context(), plan, flags.options, signer, o)
			if err == nil && cmd.Context().Err() == nil {
				return watchStatus(last)
			}
			return err
		},
	}
	fs := cmd.Flags()
	durationFlag(fs, &o.Every, "every", "time between the starts of checks (default 5m)")
	fs.IntVar(&o.Keep, "keep", 288, "keep the last `N` runs")
	fs.IntVar(&o.Count, "count", 0, "end after `N` checks (default: go on until stopped)")
	fs.StringVar(&o.Listen, "listen", watch.DefaultListen, "serve metrics at this `ADDR`: PORT (on loopback), HOST:PORT or off")
	fs.StringVar(&trend, "trend", "", "only show the trend of the history in `DIR`")
	fs.Var(&format, "format", "text, markdown, json or html, for --trend")
	flags.register(cmd)
	fs.Lookup("out").Usage = "the `DIR` of the history, new or from an earlier watch"
	fs.Lookup("max-total-tokens").Usage = "cap on the tokens of each check, sizing and priming included"
	fs.Lookup("max-cost").Usage = "cap on the cost of each check; needs --price"
	return cmd
}

func showTrend(cmd *cobra.Command, args []string, format render.Format, dir string) error {
	more := len(args) > 0
	cmd.Flags().Visit(func(f *pflag.Flag) { more = more || f.Name != "trend" && f.Name != "format" })
	if more {
		return errors.New("--trend only shows a history, and takes nothing else but --format")
	}
	return watch.ShowTrend(cmd.Context(), cmd.OutOrStdout(), format, dir)
}

// watchStatus ends a watch that reached its count as its last check would end a run.
func watchStatus(last history.Check) error {
	switch last.Outcome {
	case history.OK:
		return nil
	case history.Failed:
		return fmt.Errorf("check %d, the last, failed", last.Number)
	}
	return exitStatus(exitNoVerdict)
}
