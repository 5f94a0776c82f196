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

var (
	namesPlace = regexp.MustCompile(`(?i)host|addr|url|uri|endpoint|server|node|master|rpc|(^|[^a-z])ip($|[^a-z])|path|dir|file|alias|label|command|origin|hub|remote|name.`)
	plainValue = regexp.MustCompile(`^(-?[\d]*\.?\d+(e-?\d+)?|[\w-]*|\d+ bytes, sha256 \w+|\[redacted\])$`)
	wordOption = regexp.MustCompile(`=.*[^\d.]`)
)

// ForPublication returns a copy with no path or host name. Of the engine's settings, and of any that
// were added by hand, it keeps numbers and plain words. scrub hides a text that holds a known host.
func (c *Config) ForPublication(scrub func(string) string) *Config {
	const leftOut = "(redacted)"
	public := New()
	for _, section := range c.Sections {
		s, mounts := map[string]string{}, map[string]int{}
		for _, name := range slices.Sorted(maps.Keys(section.Settings)) {
			value := section.Settings[name]
			switch group, _, _ := strings.Cut(name, "."); {
			case mountPrefix.MatchString(name):
				point := mountPrefix.FindString(name)
				if mounts[point] == 0 {
					mounts[point] = len(mounts) + 1
				}
				name = fmt.Sprintf("mount.%d.%s", mounts[point], name[len(point):])
				value = strings.Join(slices.DeleteFunc(strings.Split(value, ","), wordOption.MatchString), ",")
			case slices.Contains(machineGroups, group) || name == EngineName:
			case namesPlace.MatchString(name) || !plainValue.MatchString(value):
				value = leftOut
			}
			if scrub(name) == name && scrub(value) != "" {
				s[name] = scrub(value)
			}
		}
		public.Sections = append(public.Sections, Section{section.Host, section.From, s})
	}
	return public
}

var machineGroups = []string{"os", "kernel", "cpu", "memory", "driver", "gpu", "nic", "rdma", "disk", "nvme"}
