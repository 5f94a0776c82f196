package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/assay/assay/internal/analysis/gate"
)

// A VerdictFormat is a Format, or JUnit, which only a verdict has.
type VerdictFormat struct{ Format }

// JUnit is the XML that CI systems show as test results.
const JUnit Format = "junit"

// Set takes a format's name in any case.
func (f *VerdictFormat) Set(name string) error {
	if Format(strings.ToLower(name)) == JUnit {
		f.Format = JUnit
	} else if f.Format.Set(name) != nil {
		return fmt.Errorf("no format %q: choose text, markdown, json, junit or html", name)
	}
	return nil
}

// Write writes a verdict in the format.
func (f VerdictFormat) Write(w io.Writer, v *gate.Verdict) error {
	if f.Format == JUnit {
		return VerdictJUnit(w, v)
	}
	return Verdict(w, f.Format, v)
}
