package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app/recorder"
	"github.com/assay/assay/internal/base/sanitize"
)

func recordCommand() *cobra.Command {
	var o recorder.Options
	cmd := &cobra.Command{
		Use:   "record --url URL --port N --out FILE",
		Short: "Record an application's traffic as a trace, through a proxy",
		Long: `Record an application's traffic as a trace that assay run --trace replays.

Give the application the proxy's URL in place of the server's, work as usual,
and press Ctrl-C. Requests go only to --url, unchanged, with the application's
own key. The file holds sessions, pauses, models, lengths and keyed hashes, and
no text unless you ask for it. The exit status is 3 if any request was lost.`,
		Example: `  assay record --url http://localhost:8000 --port 9000 --out trace.jsonl
  assay record --url http://localhost:8000 --port 9000 --out prompts.jsonl --keep-text`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Path == "" {
				return errors.New("a recording needs a file\nhint: add --out FILE")
			}
			o.Listening = func(url string) {
				fmt.Fprintf(cmd.ErrOrStderr(), "Recording until Ctrl-C. Start the application with one of:\n  OPENAI_BASE_URL=%s/v1\n  ANTHROPIC_BASE_URL=%[1]s\n", url)
				fmt.Fprintln(cmd.OutOrStdout(), url)
			}
			o.Warn = func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "warning:", sanitize.Line(text)) }
			spareRoom.Store(192 << 20) // on one core, a collection holds chunks up for milliseconds
			summary, err := recorder.Run(cmd.Context(), o)
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), summary)
			if summary.Lost() > 0 {
				return exitStatus(exitNoVerdict)
			}
			return nil
		},
	}
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.StringVar(&o.Server.URL, "url", "", "the server's `URL`, with or without /v1")
	fs.IntVar(&o.Port, "port", 0, "listen on port `N` (default: a free one)")
	o.Host = "127.0.0.1"
	fs.Var(notEmpty("ADDR", &o.Host), "host", "the address to listen on (default 127.0.0.1)")
	fs.StringVar(&o.Path, "out", "", "the new `FILE` of the trace")
	fs.BoolVar(&o.KeepText, "keep-text", false, "also store each request's body, and its answer")
	networkFlags(fs, &o.Server)
	return cmd
}
