package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeats holds every command to one rule: a flag is either a list, which takes each of its values,
// or may have only one. It quotes no value, since that may be a key.
func refuseRepeats(cmd *cobra.Command, args []string) error {
	if cmd.DisableFlagParsing {
		return nil
	}
	again := pflag.NewFlagSet("", pflag.ContinueOnError)
	again.AddFlagSet(cmd.Flags())
	given := map[string]string{}
	var repeated error
	_ = again.ParseAll(args, func(flag *pflag.Flag, value string) error { // Any other fault has been reported.
		name := "--" + flag.Name
		switch flag.Value.(type) {
		case pflag.SliceValue, list:
			return nil
		case pairs:
			key, rest, _ := strings.Cut(value, "=")
			name, value = name+" "+strings.TrimSpace(key), rest
		}
		switch earlier, ok := given[name]; {
		case !ok || earlier == value:
		case slices.Contains(overridable, flag.Name):
			fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s is given twice, and the last holds\n", name)
		default:
			repeated = fmt.Errorf("%s is given twice, with different values\nhint: %s", name, repeatHint(flag))
		}
		given[name] = value
		return repeated
	})
	return repeated
}

// overridable lists the flags that only say how long a run is. Scripts give them a default that their
// callers override, and what is measured stays the same.
var overridable = []string{"requests", "rounds"}

// list is a repeatable flag that takes each of its values.
type list struct{ setter }

// pairs is a repeatable flag of the form KEY=VALUE, which takes one value for each key.
type pairs struct{ setter }

func repeatHint(flag *pflag.Flag) string {
	switch {
	case strings.Contains(flag.Usage, "a list makes a sweep"):
		return "keep one, or for a sweep write them with commas, as in 1,2,4"
	case flag.Name == "slo" || flag.Name == "price":
		return "write them as one, with commas"
	}
	return "keep one"
}
