package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/output/text"
)

const helpWidth = 80

// addCommands lists commands under a heading.
func addCommands(root *cobra.Command, heading string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: heading, Title: " " + heading})
	for _, cmd := range commands {
		cmd.GroupID = heading
	}
	root.AddCommand(commands...)
}

// A flagGroup is a heading in the help of a command that has many flags. A flag of no group comes first.
type flagGroup struct{ heading, flags string }

var flagGroups = []flagGroup{
	{"Server", "url model models session-header api no-stream api-key-env api-key-file api-key-command api-key-refresh api-key-header header extra-body wait-ready timeout stall-timeout"},
	{"Load", "concurrency rate arrival burstiness together think-time requests sessions duration drain warmup rounds seed slo set"},
	{"Prompts and answers", "input-tokens batch output-tokens natural-stop turns temperature too-long"},
	{"Images and audio", "images image-size image-files audio audio-files media-root"},
	{"System prompt, tools and schemas", "system system-file tools tool-choice json-schema new-schemas"},
	{"Datasets and traces", "dataset trace encoding ignore-columns speedup max-idle scale window time-unit block-size"},
	{"Cache state", "cache pool shared-prefix working-set reset-cache restart allow-commands"},
	{"Costs and caps", "gpus price max-rpm max-tpm max-total-tokens max-cost"},
	{"Network", "ca-file client-cert client-key proxy http2 multiplex source-address user-clock"},
	{"Stages of the first token", "server-timing otlp-listen otlp-wait otlp-file stages-file"},
	{"Telemetry", "attach scrape scrape-metric local-host read-probe rtt events telemetry-interval no-telemetry"},
	{"Several machines", "shard start-at phase-gap"},
	{"Signing and trust", "key sign-key fulcio-url identity-token timestamp-url rekor-url rekor-version " +
		"threshold identity identity-regexp issuer issuer-regexp trusted-root require-log require-timestamp"},
}

var simFlagGroups = []flagGroup{
	{"Model", "model variant engine-version max-model-len answer-tokens preamble api-key seed"},
	{"Speed", "slots queue-limit replicas first-token schema-compile prefill-per-token encode-per-token decode-per-token decode-per-sequence jitter " +
		"slow-share slow-factor slow-misses-only tokens-per-chunk loading model-load"},
	{"Stages of the first token", "outside tokenize admission queued delivery spike timings timing-cost stages-log " +
		"otlp-endpoint otlp-shape otlp-drop otlp-every clock-skew"},
	{"Cache", "no-cache cache-tokens block-tokens tier tier-dir tier-block-bytes kv-tokens cached media-cache"},
	{"Faults and quirks", "fault rate-limit strict refuse no-ignore-eos truncate early-role transcript-events reset-lies no-reset no-tokenize no-metrics"},
}

// mostUngrouped is the number of flags that can be read as one list.
const mostUngrouped = 15

func flagUsages(cmd *cobra.Command) string {
	var flags []*pflag.Flag
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { flags = append(flags, f) })
	groups := flagGroups
	if len(flags) <= mostUngrouped {
		groups = nil
	} else if cmd.Name() == "sim" {
		groups = simFlagGroups
	}
	usages := func(group int) string {
		fs := pflag.NewFlagSet("", pflag.ContinueOnError)
		fs.SortFlags = false
		for _, f := range flags {
			if group == slices.IndexFunc(groups, func(g flagGroup) bool { return slices.Contains(strings.Fields(g.flags), f.Name) }) {
				fs.AddFlag(f)
			}
		}
		return fs.FlagUsagesWrapped(helpWidth)
	}
	all := usages(-1)
	for i, g := range groups {
		if listed := usages(i); listed != "" {
			all += fmt.Sprintf("\n%s:\n%s", g.heading, listed)
		}
	}
	return all
}

func init() {
	cobra.EnableCommandSorting = false
	cobra.AddTemplateFunc("flagUsages", flagUsages)
}

// layOutHelp puts commands and flags under their headings, and has all text fit the screen.
func layOutHelp(root *cobra.Command) {
	root.SetUsageTemplate(strings.NewReplacer(
		".LocalFlags.FlagUsages |", "flagUsages . |",
		"{{range $group := .Groups}}", "\n\nAvailable Commands:{{range $group := .Groups}}",
	).Replace(root.UsageTemplate()))
	for _, cmd := range root.Commands() {
		paragraphs := strings.Split(cmd.Long, "\n\n")
		for i, p := range paragraphs {
			paragraphs[i] = strings.Join(text.Wrap(strings.ReplaceAll(p, "\n", " "), helpWidth), "\n")
		}
		cmd.Long = strings.Join(paragraphs, "\n\n")
	}
}
