package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/assay/assay/scenarios"
)

func scenariosCommand() *cobra.Command {
	var schema bool
	cmd := &cobra.Command{
		Use:   "scenarios [NAME]",
		Short: "List the shipped scenarios, or print one to copy",
		Example: `  assay scenarios
  assay scenarios rag > mine.yaml
  assay scenarios --schema > scenario.schema.json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := scenarios.Schema()
			if len(args) > 0 {
				var ok bool
				if text, ok = scenarios.Source(args[0]); !ok {
					return fmt.Errorf("no shipped scenario is named %q\nhint: assay scenarios lists them", args[0])
				}
			} else if !schema {
				table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
				for _, s := range scenarios.Shipped() {
					fmt.Fprintf(table, "%s\t%s\n", s.Name, s.Description)
				}
				return table.Flush()
			}
			_, err := cmd.OutOrStdout().Write(text)
			return err
		},
	}
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of scenario files")
	return cmd
}
