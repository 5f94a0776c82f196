package bench

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/save"
)

// GateOptions name the runs to judge, and the rules.
type GateOptions struct {
	// Baselines and Candidate are run folders. A policy with objectives needs no baseline.
	Baselines []string
	Candidate string
	// Policy is a policy file. With none, the default rules apply.
	Policy string
	// Allow names differences between the runs to go on despite, as --allow does.
	Allow []string
	// PublicKeys are those of which each run needs one.
	PublicKeys []string
	// Out, if set, is a new folder for the verdict, which is signed with the private Key.
	Out, Key string
}

// An Outcome is a gate's answer.
type Outcome string

// The outcomes. Inconclusive means that the evidence allows neither of the others.
const (
	Pass         Outcome = "pass"
	Fail         Outcome = "fail"
	Inconclusive Outcome = "inconclusive"
)

// A Verdict is an outcome with its grounds.
type Verdict struct {
	Outcome Outcome
	whole   *gate.Verdict
}

// Gate verifies the runs and judges the candidate. A candidate that fails is no error.
func Gate(ctx context.Context, o GateOptions) (*Verdict, error) {
	g, err := app.NewGate(ctx, o.Policy, o.Allow)
	if err != nil {
		return nil, err
	}
	if err := g.AlsoTrust(ctx, &keys.TrustFlags{Keys: o.PublicKeys, Threshold: 1}); err != nil {
		return nil, err
	}
	dirs := append(slices.Clone(o.Baselines), o.Candidate)
	v, err := g.Judge(ctx, dirs...)
	if err != nil {
		return nil, err
	}
	if o.Out != "" {
		if err := save.CheckOut(o.Out, dirs...); err != nil {
			return nil, err
		}
		signer, err := (&keys.SignFlags{Key: o.Key}).Resolve(ctx)
		if err != nil {
			return nil, err
		}
		if err := save.Verdict(ctx, o.Out, v, signer); err != nil {
			return nil, err
		}
	}
	return &Verdict{Outcome: Outcome(v.Verdict), whole: v}, nil
}

// String returns the verdict as assay gate prints it. The wording may change between releases.
func (v Verdict) String() string {
	if v.whole == nil {
		return string(v.Outcome)
	}
	var text strings.Builder
	_ = render.Verdict(&text, render.Text, v.whole) // a Builder takes any write
	return text.String()
}

// MarshalJSON returns the content of verdict.json.
func (v Verdict) MarshalJSON() ([]byte, error) { return json.Marshal(v.whole) }
