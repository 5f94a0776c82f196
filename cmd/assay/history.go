package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/signing"
)

const byUsage = "also keep runs apart by this `LABEL`, or by url; repeatable"

// historyFlags are those of assay history.
type historyFlags struct {
	by             []string
	format         render.Format
	full           bool
	accept, reason string
	thin           int
	trust          keys.TrustFlags
	sign           keys.SignFlags
}

func historyCommand() *cobra.Command {
	f := historyFlags{trust: keys.TrustFlags{Threshold: 1}, sign: keys.SignFlags{KeyFlag: "sign-key"}}
	cmd := &cobra.Command{
		Use:   "history DIR",
		Short: "Show how a folder of signed runs changed over time",
		Long: `Verify the runs in a folder, and show each series of comparable ones with its changes.

DIR holds run folders at any depth. One that is altered, or lacks a trusted signature,
is named and left out. assay gate --history judges a further run against them.`,
		Example: `  assay history runs --by gpu --key ci.pub
  assay history runs --format html > history.html
  assay history runs --accept after --reason "A larger context costs 15%"
  assay history runs --thin 20`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	fs := cmd.Flags()
	fs.StringSliceVar(&f.by, "by", nil, byUsage)
	fs.Var(&f.format, "format", "text, markdown, json or html")
	fs.BoolVar(&f.full, "full", false, "list every run, and not only the latest")
	fs.StringVar(&f.accept, "accept", "", "make this `RUN` the anchor, by a signed entry; it is copied into DIR if need be")
	fs.StringVar(&f.reason, "reason", "", "why the change is accepted, as `TEXT` for the entry")
	fs.IntVar(&f.thin, "thin", 0, "delete all but the last `N` runs of each series, its anchors and its changes, and keep their signed summaries")
	f.trust.Register(fs)
	f.sign.Register(fs)
	return cmd
}

func (f *historyFlags) check(given func(flag string) bool) error {
	switch {
	case given("accept") && (f.accept == "" || strings.TrimSpace(f.reason) == ""):
		return errors.New("--accept takes a run, and needs a --reason")
	case given("reason") && !given("accept"):
		return errors.New("--reason is for --accept")
	case given("thin") && f.thin < 1:
		return fmt.Errorf("--thin is %d: give the number of runs to keep whole, 1 or more", f.thin)
	case (given("sign-key") || given("fulcio-url")) && !given("accept") && !given("thin"):
		return errors.New("only --accept and --thin sign anything")
	}
	return nil
}

func (f *historyFlags) run(cmd *cobra.Command, dir string) (err error) {
	ctx := cmd.Context()
	if err := f.check(cmd.Flags().Changed); err != nil {
		return err
	}
	var signer *keys.Signer
	if f.accept != "" || f.thin > 0 {
		if signer, err = resolveSigner(cmd, &f.sign); err != nil {
			return err
		}
	}
	trusted, err := f.trust.Resolve(ctx)
	if err != nil {
		return err
	}
	folder := &history.Folder{Dir: dir, Trust: []signing.Policy{trusted}}
	if f.accept != "" {
		entry, err := folder.Accept(ctx, f.accept, f.reason, f.by, signer)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "wrote and signed", sanitize.Line(entry))
	}
	h, err := app.History(ctx, folder, f.by)
	if err == nil && f.thin > 0 {
		var thinned int
		thinned, err = folder.Thin(ctx, h.Spare(f.thin), signer)
		fmt.Fprintln(cmd.ErrOrStderr(), "thinned", words.Plural(thinned, "run"))
		if err == nil {
			h, err = app.History(ctx, folder, f.by)
		}
	}
	if err != nil {
		return err
	}
	return render.History(cmd.OutOrStdout(), f.format, h, f.full, nil)
}
