// Package bench does from Go what assay run, assay gate and assay verify do: it measures an
// OpenAI-compatible endpoint, judges one run against others, and checks a signed folder.
//
// Keys are named as on the command line: a file, env://VARIABLE or a KMS URI. Where none is named,
// the user's own key is used, which Run makes on first use, in $ASSAY_HOME or the user's
// configuration folder. The password of a private key is read from $ASSAY_KEY_PASSWORD.
package bench

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// An Endpoint says how to reach a server. Only URL is needed. Its fields mean what the flags of
// assay run do:
//
//	Name, URL, Model              string          // Name labels the run's target
//	API                           record.API
//	KeyEnv                        string          // the variable that holds the API key; with none, no key is sent
//	KeyOptional                   bool            // that variable may be unset
//	KeyFile, KeyCommand           string          // give a key that expires, in place of KeyEnv
//	KeyRefresh                    time.Duration
//	KeyHeader                     string
//	Headers                       []string        // such as "X-Team: search"
//	ExtraBody                     json.RawMessage
//	CAFile, ClientCert, ClientKey string          // paths
//	Proxy                         string
//	HTTP2, Multiplex, UserClock   bool
//	Sources                       []string        // IP addresses of this machine
//	Timeout, StallTimeout         time.Duration
type Endpoint = endpoint.Settings

// RunOptions say where a plan is run, and where its folder goes.
type RunOptions struct {
	Endpoint Endpoint
	// Out is the folder to write, which must be new or empty.
	Out string
	// Key is the private key that signs it.
	Key    string
	Labels map[string]string
	// Progress, if set, is told how the run goes.
	Progress io.Writer
}

// Run recognises the engine, sizes the plan's prompts against it, sends the load and writes a signed
// run folder. It runs no shell command that a scenario file holds.
//
// A run that ctx or a cap ended early, or that the client disturbed, is no error: the report's
// Status says so. If no request succeeded, or the folder could not be finished, the report comes
// beside the error.
func Run(ctx context.Context, plan *scenarios.Plan, o RunOptions) (*report.Report, error) {
	if plan == nil || o.Out == "" {
		return nil, errors.New("a run needs a plan from scenarios.Load, and a folder in Out")
	}
	signer, err := (&keys.SignFlags{Key: o.Key}).Resolve(ctx)
	if err != nil {
		return nil, err
	}
	options := measure.Options{Endpoint: o.Endpoint, Dir: o.Out, Labels: o.Labels, Progress: progress.New(cmp.Or(o.Progress, io.Discard))}
	rep, err := app.Measure(ctx, plan, options, signer)
	if err != nil {
		return rep, err
	}
	return rep, app.CheckAnswered(rep)
}

// Verify checks the signatures and files of a run, a comparison or a verdict, and recomputes its
// figures. Every one of the public keys must have signed it.
func Verify(ctx context.Context, dir string, publicKeys ...string) error {
	_, err := app.Verify(ctx, dir, &keys.TrustFlags{Keys: publicKeys})
	return err
}

// NotTrusted reports whether an error of Gate or Verify says that a signature, a digest or a
// recomputation does not hold. The commands then exit with status 4.
func NotTrusted(err error) bool { return folder.NotTrusted(err) }
