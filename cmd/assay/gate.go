package main

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
)

// gateFlags are the flags of every command that gives a verdict.
type gateFlags struct {
	path   string
	allow  []string
	format render.VerdictFormat
	full   bool
}

const fullUsage = "print every figure and note, and not only the answer"

func (f *gateFlags) register(cmd *cobra.Command) {
	fs := cmd.Flags()
	fs.StringVar(&f.path, "policy", "", "a policy `FILE` (default: typical latency within 10%, and few more slow requests)")
	fs.StringSliceVar(&f.allow, "allow", nil, "go on despite this `DIFFERENCE`: "+strings.Join(policy.Allowable, ", "))
	fs.Var(&f.format, "format", "text, markdown, json, junit or html")
	fs.BoolVar(&f.full, "full", false, fullUsage)
	completeFlag(cmd, "allow", policy.Allowable)
}

func (f *gateFlags) load(cmd *cobra.Command) (app.Gate, error) {
	if cmd.Flags().Changed("policy") && f.path == "" {
		return app.Gate{}, errors.New("--policy is empty: is a variable unset?")
	}
	return app.NewGate(cmd.Context(), f.path, f.allow)
}

// deliver prints a verdict, stores it if there is a folder for it, and gives its exit status.
func (f *gateFlags) deliver(cmd *cobra.Command, v *gate.Verdict, dir string, signer *keys.Signer) error {
	err := render.VerdictOptions{Full: f.full, Dir: dir}.Write(cmd.OutOrStdout(), f.format.Format, v)
	if dir != "" {
		err = errors.Join(err, save.Verdict(context.WithoutCancel(cmd.Context()), dir, v, signer))
	}
	if err != nil {
		return err
	}
	return exitStatus(v.ExitStatus())
}

// A historyChoice holds the flags that take the gate's baseline from a history.
type historyChoice struct {
	dir string
	series.Choice
}

func (h *historyChoice) register(cmd *cobra.Command) {
	fs := cmd.Flags()
	fs.StringVar(&h.dir, "history", "", "take the baseline, the drift and the anchor from the runs in this `DIR`")
	fs.StringSliceVar(&h.By, "by", nil, "with --history, "+byUsage)
	fs.StringArrayVar(&h.Until, "until", nil, "end the history at the latest run with this `LABEL=VALUE`; of several, the first that a run has")
}

func (h *historyChoice) judge(cmd *cobra.Command, g app.Gate, runs []string) (*gate.Verdict, error) {
	switch given := cmd.Flags().Changed; {
	case !given("history") && (given("by") || given("until")):
		return nil, errors.New("--by and --until are for --history")
	case !given("history"):
		return g.Judge(cmd.Context(), runs...)
	case h.dir == "":
		return nil, errors.New("--history is empty: is a variable unset?")
	case len(runs) > 1:
		return nil, errors.New("--history gives the baseline, so name only the candidate")
	}
	return g.JudgeByHistory(cmd.Context(), h.dir, h.Choice, runs[0])
}

func gateCommand() *cobra.Command {
	var (
		flags gateFlags
		out   string
		past  historyChoice
		trust = keys.TrustFlags{Threshold: 1}
		sign  = keys.SignFlags{KeyFlag: "sign-key"}
	)
	cmd := &cobra.Command{
		Use:   "gate ([BASELINE]... | --history DIR) CANDIDATE",
		Short: "Verify runs and judge a candidate: pass, fail or inconclusive",
		Long: `Verify runs and judge a candidate against baselines or a history, objectives, or both.

Each run needs one of the keys named, and the signers that the policy requires.
Exit status: 0 pass, 1 fail, 2 could not judge, 3 no verdict, 4 not trusted.`,
		Example: `  assay gate before after
  assay gate --history runs after --policy policy.yaml --key ci.pub
  assay gate before after --format markdown --out verdict --sign-key ci.key`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if err := g.AlsoTrust(cmd.Context(), &trust); err != nil {
				return err
			}
			v, err := past.judge(cmd, g, args)
			if err != nil {
				return err
			}
			var signer *keys.Signer
			if out != "" {
				if err = save.CheckOut(out, args...); err == nil {
					signer, err = resolveSigner(cmd, &sign)
				}
			} else if sign.Key != "" || sign.FulcioURL != "" {
				err = errors.New("a verdict is signed where it is stored\nhint: give --out DIR")
			}
			if err != nil {
				return err
			}
			return flags.deliver(cmd, v, out, signer)
		},
	}
	flags.register(cmd)
	past.register(cmd)
	trust.Register(cmd.Flags())
	cmd.Flags().StringVar(&out, "out", "", "write the verdict, signed, into this new `DIR`")
	sign.Register(cmd.Flags())
	return cmd
}
