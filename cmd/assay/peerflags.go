package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
)

// peerFlags says what to type in place of the flags of vllm bench serve and AIPerf.
var peerFlags = []struct{ theirs, ours string }{
	{"base-url host port u", "use --url, as in --url http://localhost:8000"},
	{"backend endpoint endpoint-type custom-endpoint", "use --api " + words.List(protocol.Names(), "or")},
	{"streaming", "replies are streamed unless --no-stream is given; --api chooses the route"},
	{"m model-names served-model-name", "use --model"},
	{"max-concurrency", "use --concurrency"},
	{"request-rate", "use --rate, with --arrival poisson, constant or gamma"},
	{"arrival-pattern request-rate-mode", "use --arrival, with --rate"},
	{"num-prompts request-count num-requests", "use --requests"},
	{"benchmark-duration", "use --duration, with a unit, as in 60s"},
	{"benchmark-grace-period", "use --drain, with a unit, as in 60s"},
	{"input-len random-input-len isl synthetic-input-tokens-mean", "use --input-tokens"},
	{"output-len random-output-len osl output-tokens-mean", "use --output-tokens"},
	{"batch-size batch-size-text random-batch-size", "use --batch"},
	{"ignore-eos", "--output-tokens already forces the length; --natural-stop turns that off"},
	{"dataset-name dataset-path input-file custom-dataset-type", "use --dataset FILE, or --trace FILE for timed replay; without them prompts are synthetic"},
	{"random-prefix-len", "use --cache warm with --shared-prefix"},
	{"num-warmups warmup-request-count", "use --warmup"},
	{"random-seed", "use --seed"},
	{"save-result save-detailed result-dir result-filename artifact-dir", "use --out DIR; every run is saved"},
	{"ready-check-timeout-sec", "use --wait-ready, with a unit, as in 10m"},
	{"request-timeout-seconds", "use --timeout, with a unit, as in 10m"},
	{"goodput", "use --slo, as in --slo ttft=500ms,itl=50ms"},
	{"metadata", "use --label KEY=VALUE"},
	{"extra-inputs", "use --extra-body JSON"},
	{"H", "use --header"},
	{"tokenizer trust-remote-code use-server-token-count", "no tokenizer is needed: the server's own counts are used"},
	{"insecure k", "certificates are always checked: give the server's own, or its CA's, with --ca-file"},
	{"api-key", "put the key in OPENAI_API_KEY, where other users of the machine cannot see it"},
}

// explainFlagError quotes only a flag's name, since what follows it may be a key.
func explainFlagError(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if _, malformed := errors.AsType[*pflag.InvalidSyntaxError](err); malformed {
		err = errors.New("a flag is not of the form --name or --name=value")
	}
	if !ok {
		return fmt.Errorf("%w\nhint: see %s --help", err, cmd.CommandPath())
	}
	name, dashes := unknown.GetSpecifiedName(), "--"
	if unknown.GetSpecifiedShortnames() != "" {
		dashes = "-"
	}
	var flags []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { flags = append(flags, f.Name) })
	hint := "see " + cmd.CommandPath() + " --help"
	if nearest := words.Nearest(name, flags); nearest != "" {
		hint = words.DidYouMean("--" + nearest)
	}
	for _, peer := range peerFlags {
		if cmd.Flags().Lookup("input-tokens") != nil && slices.Contains(strings.Fields(peer.theirs), strings.ReplaceAll(name, "_", "-")) {
			hint = peer.ours
		}
	}
	return fmt.Errorf("unknown flag %s%s\nhint: %s", dashes, name, hint)
}
