package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app/resume"
)

// resumeFlag adds --resume to a command, and returns what gives its mode once the flags are parsed.
// Work with any of the flags in not cannot be resumed.
func resumeFlag(cmd *cobra.Command, not ...string) func() resume.Mode {
	given := cmd.Flags().Bool("resume", false, "go on with the interrupted work in --out")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *given && !cmd.Flags().Changed("out") {
			return errors.New("--resume needs the folder of the interrupted work\nhint: add --out DIR")
		}
		return nil
	}
	for _, other := range not {
		cmd.MarkFlagsMutuallyExclusive("resume", other)
	}
	return func() resume.Mode {
		switch {
		case *given:
			return resume.GoOn
		case slices.ContainsFunc(not, cmd.Flags().Changed):
			return resume.Never
		}
		return resume.Keep
	}
}
