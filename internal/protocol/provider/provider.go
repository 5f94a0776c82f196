// Package provider holds the habits of model providers and gateways as data, in a file for each.
//
// A gateway passes on the words of whatever is behind it, so what a provider writes in a reply is
// understood in every reply. Only the way to reach one depends on the address.
package provider

import (
	"slices"
	"strings"
)

// Habits are the ways in which one provider differs from OpenAI's API.
type Habits struct {
	// Endings gives the meaning of its finish reasons, in lower case.
	Endings map[string]Ending
	// Envelopes are the objects of a frame in which it puts usage and errors.
	Envelopes []string
	// Repeats are the fields of a delta that say again what earlier frames said.
	Repeats []string
	// Counts gives the meaning of the fields of its usage, at any depth.
	Counts map[string]Count
	// Cause is the path, within an error, to what went wrong behind the gateway.
	Cause []string

	// Hosts end the names of its servers, which refuse fields that OpenAI's API does not have.
	Hosts []string
	// Under a path that holds KeyPath the routes have no /v1, and an API key goes bare in KeyHeader.
	KeyPath, KeyHeader string
	// Prefix comes before /v1 in the API's routes, and not before the server's others.
	Prefix string
	// ModelPrefix comes before each name in its list of models.
	ModelPrefix string
}

// A Count is what a field of usage counts.
type Count int

// The counts of tokens.
const (
	Input Count = iota + 1
	Output
	Total
	Cached
	Reasoning
	// CacheRead and CacheWritten are counts of input that Input may leave out.
	CacheRead
	CacheWritten
)

var (
	all     []Habits
	endings = map[string]Ending{}
	// counts is by the length of the name, which is quicker than a map for a server that sends usage with each token.
	counts [64][]namedCount

	envelopes, repeats []string
)

type namedCount struct {
	name  string
	count Count
}

func register(h Habits) {
	all = append(all, h)
	for reason, ending := range h.Endings {
		if known, ok := endings[reason]; ok && known != ending {
			panic("two providers differ on the meaning of " + reason)
		}
		endings[reason] = ending
	}
	for name, count := range h.Counts {
		counts[len(name)] = append(counts[len(name)], namedCount{name, count})
	}
	envelopes, repeats = append(envelopes, h.Envelopes...), append(repeats, h.Repeats...)
}

// All returns the habits of every provider.
func All() []Habits { return all }

// CountOf returns what a field of usage counts, or 0.
func CountOf(field []byte) Count {
	for _, c := range counts[len(field)%len(counts)] {
		if c.name == string(field) {
			return c.count
		}
	}
	return 0
}

// IsEnvelope reports whether a frame's field is one of any provider's Envelopes.
func IsEnvelope(field []byte) bool { return holds(envelopes, field) }

// IsRepeat reports whether a delta's field is one of any provider's Repeats.
func IsRepeat(field []byte) bool { return holds(repeats, field) }

func holds(names []string, field []byte) bool {
	for _, name := range names {
		if name == string(field) {
			return true
		}
	}
	return false
}

// IsStrictHost reports whether a host is one of any provider's Hosts.
func IsStrictHost(host string) bool {
	return slices.ContainsFunc(all, func(h Habits) bool {
		return slices.ContainsFunc(h.Hosts, func(end string) bool { return strings.HasSuffix("."+strings.ToLower(host), "."+end) })
	})
}

// KeyHeaderAt returns the KeyHeader that goes with a path, or "".
func KeyHeaderAt(path string) string {
	for _, h := range all {
		if h.KeyPath != "" && strings.Contains(path, h.KeyPath) {
			return h.KeyHeader
		}
	}
	return ""
}

// Prefixes returns every provider's Prefix.
func Prefixes() (prefixes []string) {
	for _, h := range all {
		if h.Prefix != "" {
			prefixes = append(prefixes, h.Prefix)
		}
	}
	return prefixes
}

// ListsAs reports whether an entry in a list of models stands for the named model.
func ListsAs(entry, name string) bool {
	return slices.ContainsFunc(all, func(h Habits) bool { return entry == h.ModelPrefix+name })
}
