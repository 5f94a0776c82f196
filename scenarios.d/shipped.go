// Package shipped holds the scenarios that are built into Assay.
package shipped

import "embed"

// Files has a NAME.yaml for each scenario.
//
//go:embed *.yaml
var Files embed.FS
