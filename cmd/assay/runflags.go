package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/scenarios"
)

// runFlags are the flags of every command that sends load.
type runFlags struct {
	planFlags
	sign    keys.SignFlags
	options measure.Options
	// claimed is the folder that was made for want of --out.
	claimed string
}

func (f *runFlags) register(cmd *cobra.Command) {
	fs, o, e := cmd.Flags(), &f.options, &f.options.Endpoint
	fs.SortFlags = false
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		defer func() { releaseFolder(f.claimed) }()
		return run(cmd, args)
	}
	e.KeyEnv, e.KeyOptional, o.Labels = endpoint.DefaultKeyEnv, true, map[string]string{}

	fs.Var(list{setter{"URL", e.AddURL}}, "url", "the server's URL, with or without /v1 or the route; give several for one target of several servers")
	fs.StringVar(&e.Model, "model", "", "the model's `NAME` (default: the one that the server lists)")
	fs.StringVar(&o.Dir, "out", "", "the `DIR` to write, which must be new or empty (default: under assay-runs)")
	f.planFlags.register(fs)
	fs.Var(pairs{setter{"K=V", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return errors.New("write NAME=VALUE")
		}
		o.Labels[name] = value
		return nil
	}}}, "label", "a label for the report (repeatable)")
	durationFlag(fs, &e.Timeout, "timeout", "limit on a whole request (default 10m)")
	durationFlag(fs, &e.StallTimeout, "stall-timeout", "limit on any silence within a request (default 2m if it is streamed)")
	durationFlag(fs, &o.WaitReady, "wait-ready", "wait this long for a server that is starting")
	fs.Var(setter{"NAME", func(name string) error {
		e.KeyEnv, e.KeyOptional = name, false
		return nil
	}}, "api-key-env", "the variable that holds the API key (default OPENAI_API_KEY; on messages, ANTHROPIC_API_KEY first)")
	fs.Var(notEmpty("FILE", &e.KeyFile), "api-key-file", "a file that holds the API key, and is read again")
	fs.Var(notEmpty("CMD", &e.KeyCommand), "api-key-command", "a shell command that prints the API key, and is run again")
	durationFlag(fs, &e.KeyRefresh, "api-key-refresh", "time between those readings (default 1s for a file, 1m for a command)")
	fs.Var(notEmpty("NAME", &e.KeyHeader), "api-key-header", "the header that carries the API key (default Authorization, as a bearer token)")
	fs.StringArrayVar(&e.Headers, "header", nil, "a further header, as `'K: V'` (repeatable)")
	fs.Var(notEmpty("NAME", &e.SessionHeader), "session-header", "a header that names each session, for a sticky router, such as X-Session-ID")
	fs.Var(setter{"JSON", func(text string) error {
		e.ExtraBody = []byte(text)
		return nil
	}}, "extra-body", "an object of further body fields; null removes one")
	networkFlags(fs, e)
	fs.BoolVar(&e.HTTP2, "http2", false, "use HTTP/2, with a connection for each stream")
	fs.BoolVar(&e.Multiplex, "multiplex", false, "use HTTP/2 with shared connections, whose times are taken in user space")
	fs.Var(list{setter{"IP,IP", func(text string) error {
		e.Sources = append(e.Sources, strings.Split(text, ",")...)
		return nil
	}}}, "source-address", "addresses of this machine that connections take in turn, for when one has too few ports")
	fs.BoolVar(&e.UserClock, "user-clock", false, "take times in user space, as on macOS and Windows")
	fs.BoolVar(&o.Timing.Ask, "server-timing", false, "ask the server for each request's own times, which may cost it some")
	fs.BoolVar(&o.AllowCommands, "allow-commands", false, "run the shell commands that a scenario or targets file holds")
	registerTelemetry(fs, o)
	f.sign.Register(fs)
}

// notEmpty keeps a variable that is not set from passing for a flag that was left out.
func notEmpty(kind string, to *string) setter {
	return setter{kind, func(text string) error {
		if *to = text; text == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

func networkFlags(fs *pflag.FlagSet, e *endpoint.Settings) {
	fs.StringVar(&e.CAFile, "ca-file", "", "a `PEM` file of further certificate authorities to trust")
	fs.StringVar(&e.ClientCert, "client-cert", "", "a `PEM` file with the client's certificate")
	fs.StringVar(&e.ClientKey, "client-key", "", "a `PEM` file with that certificate's key")
	fs.StringVar(&e.Proxy, "proxy", "", "an http, https or socks5 proxy's `URL`, or none (default: from the environment)")
}

func durationFlag(fs *pflag.FlagSet, to *time.Duration, name, usage string) {
	fs.Var(setter{"D", func(text string) (err error) {
		if *to, err = time.ParseDuration(text); err != nil || *to <= 0 {
			return errors.New("give a time above zero with its unit, such as 30s or 5m")
		}
		return nil
	}}, name, usage)
}

// prepare plans the scenario and readies the signer, so that a fault in either shows before any load.
func (f *runFlags) prepare(cmd *cobra.Command, args []string) (*scenarios.Plan, *keys.Signer, error) {
	f.options.Progress = progress.New(cmd.ErrOrStderr())
	f.followURL(f.options.Endpoint.URL)
	plan, err := f.load(cmd.Context(), args)
	if err != nil {
		return nil, nil, err
	}
	signer, err := resolveSigner(cmd, &f.sign)
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range plan.Warnings {
		f.options.Progress.Note("warning: %s", warning)
	}
	if f.options.Dir == "" {
		f.claimed, err = claimFolder(cmd.Name())
		f.options.Dir = f.claimed
	}
	return plan, signer, err
}

func resolveSigner(cmd *cobra.Command, flags *keys.SignFlags) (*keys.Signer, error) {
	signer, err := flags.Resolve(cmd.Context())
	if errors.Is(err, os.ErrNotExist) && flags.Key != "" && !strings.ContainsAny(flags.Key, `./\`) {
		return nil, errors.New("the signing key's file does not exist\nhint: this key signs the report; an API key goes in " + endpoint.DefaultKeyEnv)
	} else if err != nil {
		return nil, err
	}
	notes := progress.New(cmd.ErrOrStderr())
	if signer.Created {
		notes.Note("made your signing key; others verify with %s", signer.PublicKeyPath)
	}
	if signer.Warning != "" {
		notes.Note("warning: %s", signer.Warning)
	}
	return signer, nil
}

func registerTelemetry(fs *pflag.FlagSet, o *measure.Options) {
	t := &o.Telemetry
	fs.StringArrayVar(&o.Attach, "attach", nil, "add a `FILE` of assay config or assay probe to the run (repeatable)")
	fs.StringArrayVar(&t.Scrape, "scrape", nil, "also sample a Prometheus exporter, as `[NAME=]URL`; the name server, client or storage says whose it is (repeatable)")
	fs.StringSliceVar(&t.Metrics, "scrape-metric", nil, "also keep an exporter's metric of this `NAME`, which Assay does not know; it may end in * (repeatable)")
	fs.StringVar(&t.LocalHost, "local-host", "", "what this machine is: `server or client` (default: server if the URL is loopback)")
	fs.StringVar(&t.ReadProbe, "read-probe", "", "time small direct reads of this `PATH`: a file, or a folder for a scratch file")
	fs.StringArrayVar(&t.Peers, "rtt", nil, "time the round trip to this `HOST:PORT`, such as a storage target (repeatable)")
	fs.StringVar(&t.Events, "events", "", "a `FILE` of your own timed events, a line each: START [END] NAME")
	durationFlag(fs, &t.Interval, "telemetry-interval", "time between samples (default 1s)")
	fs.BoolVar(&t.Off, "no-telemetry", false, "sample nothing during the load")
}

// stageFlags say where stage evidence comes from, apart from the replies.
type stageFlags struct{ options stages.Options }

func (f *stageFlags) register(fs *pflag.FlagSet) {
	fs.StringVar(&f.options.Listen, "otlp-listen", "", "receive the server's spans, by gRPC or HTTP, at `[HOST:]PORT` (default host: 127.0.0.1)")
	durationFlag(fs, &f.options.Wait, "otlp-wait", "limit on the wait for late spans (default 10s)")
	evidenceFileFlags(fs, &f.options.Files)
}

func evidenceFileFlags(fs *pflag.FlagSet, files *stages.Files) {
	fs.StringArrayVar(&files.Spans, "otlp-file", nil, "join the spans in a collector's `FILE` (repeatable)")
	fs.StringArrayVar(&files.Stages, "stages-file", nil, "join the stage times in a JSONL `FILE` (repeatable)")
}

// open starts the receiver, so that a port that is taken shows before any load. The collector, which
// may be nil, is the caller's to close.
func (f *stageFlags) open(ctx context.Context) (*stages.Collector, error) {
	o := f.options
	if o.Wait == 0 {
		o.Wait = stages.DefaultWait
	} else if o.Listen == "" && len(o.Files.Spans) == 0 {
		return nil, errors.New("--otlp-wait has nothing to wait for\nhint: add --otlp-listen or --otlp-file")
	}
	return stages.Open(ctx, o)
}
