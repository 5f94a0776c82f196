package setup

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/evidence/telemetry"
)

const (
	mostSettings = 10_000
	longestValue = 400
)

var (
	urlQuery    = regexp.MustCompile(`(://[^\s?"']*\?)[^\s"']+`)
	mountPrefix = regexp.MustCompile(`^mount\..*\.`)
)

// NewSection makes settings fit to store. It masks secrets by their names and by their forms, and then
// wherever else they appear; redact masks the run's own. A long value, such as a chat template, becomes a digest.
func NewSection(host telemetry.Host, from string, settings map[string]string, redact func(string) string) Section {
	const shortestSought = 8 // A shorter secret could be part of any other value.
	s := maps.Clone(settings)
	var found secret.Set
	for name, value := range s {
		if secret.Holds(mountPrefix.ReplaceAllString(name, ""), value) {
			s[name] = secret.Mask
			if len(value) >= shortestSought {
				found.Add(value)
			}
		}
	}
	cleaned := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		value := found.Redact(redact(s[name]))
		if len(value) > longestValue {
			value = fmt.Sprintf("%d bytes, sha256 %.8x", len(value), sha256.Sum256([]byte(value)))
		}
		cleaned[secret.Scrub(found.Redact(redact(name)))] = strings.ToValidUTF8(secret.MaskText(urlQuery.ReplaceAllString(value, "${1}"+secret.Mask)), "\ufffd")
	}
	return Section{host, from, cleaned}
}
