package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/scenarios"
)

// listedChoices finds the values in a usage that starts as in "text, markdown or json".
var listedChoices = regexp.MustCompile(`^((?:[a-z-]+, )+[a-z-]+ or [a-z-]+)`)

// teachCompletion has the shell complete what each command's help names: scenarios, folders, and
// the values that a flag lists. Help and completion then cannot drift apart.
func teachCompletion(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		cmd.ValidArgsFunction = argumentCompletion(cmd)
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if listed := listedChoices.FindString(f.Usage); listed != "" {
				completeFlag(cmd, f.Name, strings.Fields(strings.NewReplacer(",", "", " or ", " ").Replace(listed)))
			}
		})
	}
}

// completeFlag offers the choices as a flag's value, and in a flag that takes a list after each comma too.
func completeFlag[T ~string](cmd *cobra.Command, name string, choices []T) {
	isList := cmd.Flags().Lookup(name).Value.Type() == "stringSlice"
	_ = cmd.RegisterFlagCompletionFunc(name, func(_ *cobra.Command, _ []string, typed string) (values []cobra.Completion, _ cobra.ShellCompDirective) {
		var earlier string
		if isList {
			earlier = typed[:strings.LastIndex(typed, ",")+1]
		}
		for _, choice := range choices {
			values = append(values, earlier+string(choice))
		}
		return values, cobra.ShellCompDirectiveNoFileComp
	})
}

func argumentCompletion(cmd *cobra.Command) cobra.CompletionFunc {
	switch {
	case strings.Contains(cmd.Use, "SCENARIO") || cmd.Name() == "scenarios":
		return completeScenario
	case strings.HasSuffix(cmd.Use, "FILE"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case strings.Contains(cmd.Use, "DIR") || strings.Contains(cmd.Use, "CANDIDATE"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return cobra.NoFileCompletions
}

// completeScenario offers the shipped scenarios, and files where none of those fits.
func completeScenario(_ *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, s := range scenarios.Shipped() {
		if len(args) == 0 && strings.HasPrefix(s.Name, typed) {
			names = append(names, cobra.CompletionWithDesc(s.Name, s.Description))
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
