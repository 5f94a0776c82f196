// Assay is a load generator and benchmark harness for OpenAI-compatible LLM endpoints.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/version"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/target/endpoint"
)

func main() {
	tuneCollector()
	os.Exit(assay(untilSignalled(), os.Args[1:], os.Stdout, os.Stderr))
}

// The exit statuses. Where several apply, the order is 4, 2, 1, 3.
const (
	exitDone       = 0
	exitGateFailed = 1
	exitCannot     = 2
	exitNoVerdict  = 3
	exitNotTrusted = 4
)

// shortestRealKey spares messages that have a placeholder such as "none" among their own words.
const shortestRealKey = 8

// An exitStatus ends a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// argsKey finds the command line in a command's context.
type argsKey struct{}

func rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:     "assay",
		Short:   "Benchmark an OpenAI-compatible LLM endpoint, and sign the result",
		Version: version.String(),
		Example: `  assay demo
  assay run --url http://localhost:8000 --concurrency 8
  assay run cold-warm --url http://localhost:8000 --out before
  assay duel upgrade-gate --baseline http://old:8000 --candidate http://new:8000`,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return refuseRepeats(cmd, args) },
	}
	addCommands(root, "Get started", demoCommand(), scenariosCommand(), planCommand())
	addCommands(root, "Measure", runCommand(), recordCommand(), watchCommand(), mergeCommand())
	addCommands(root, "Judge and compare", duelCommand(), gateCommand(), historyCommand(), compareCommand(), overheadCommand(), predictedCommand())
	addCommands(root, "Read a run, and find causes", showCommand(), explainCommand(), telemetryCommand(), configCommand(), probeCommand(), attachCommand())
	addCommands(root, "Sign and verify", verifyCommand(), signCommand(), keygenCommand())
	addCommands(root, "Assay itself", simCommand(), selftestCommand(), truthServerCommand(), versionCommand())
	root.SetHelpCommandGroupID("Assay itself")
	root.SetCompletionCommandGroupID("Assay itself")
	teachCompletion(root)
	layOutHelp(root)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetArgs(args)
	return root
}

func assay(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(context.WithValue(ctx, argsKey{}, args))
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err == nil {
		return exitDone
	}
	var known secret.Set // a message may quote an argument that was a key in the wrong place
	for _, name := range append(protocol.KeyEnvs(), endpoint.DefaultKeyEnv) {
		if key := os.Getenv(name); len(key) >= shortestRealKey {
			known.Add(key)
		}
	}
	fmt.Fprintln(stderr, "assay:", sanitize.Lines(secret.Scrub(known.Redact(err.Error()))))
	if folder.NotTrusted(err) {
		return exitNotTrusted
	}
	return exitCannot
}

// arguments accepts from least to most arguments, which it never quotes: a stray one may be a key.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return fmt.Errorf("an argument is missing\nusage: %s", cmd.UseLine())
		} else if len(args) > most {
			return fmt.Errorf("too many arguments; quote a value that has spaces\nusage: %s", cmd.UseLine())
		}
		return nil
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, as --version does",
		Example: "  assay version",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "assay version", cmd.Root().Version)
			return err
		},
	}
}
