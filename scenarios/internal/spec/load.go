package spec

import "errors"

// An Override sets one key from outside the file.
type Override struct {
	// Key is a dotted path: a top-level key (seed, limits.total_cost), a key of every phase
	// (requests, arrival.concurrency, workload.input_tokens, cache.state), or phases.NAME.KEY.
	Key string
	// Value is YAML, except for paths and commands, which are taken as they are. A sweepable setting
	// also takes "1,2,4", workload.window takes "FROM..TO", and objectives and price take "k=v,k=v".
	Value string
	// Source names the override in errors, such as "--concurrency".
	Source string
}

// Load reads a scenario file, a shipped scenario, or with "" a single phase of defaults.
func Load(nameOrPath string, overrides []Override) (*Scenario, error) {
	return nil, errors.New("reading scenarios is not built yet")
}
