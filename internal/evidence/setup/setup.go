// Package setup records how an engine and its hosts are configured, and tells what changed between runs.
package setup

import "github.com/assay/assay/internal/evidence/telemetry"

// File is the configuration's name in a run folder, and Schema what it declares.
const (
	File   = "config.json"
	Schema = "assay.config/v1"
)

// A Config is the content of config.json, and what assay config prints. It holds no secret, and
// nothing that changes while a machine is left alone.
type Config struct {
	Schema   string    `json:"schema"`
	Sections []Section `json:"sections"`
}

// A Section is what one witness said of one host.
type Section struct {
	Host telemetry.Host `json:"host"`
	// From is engine (its own routes), local (Assay's machine) or attached (a file that the user gave).
	From string `json:"from"`
	// Settings have dotted names, such as engine.cache.block_size, gpu.0.name or disk.nvme0n1.scheduler.
	Settings map[string]string `json:"settings"`
}

// Of returns all that is known of a host. What a run saw for itself outranks what was attached.
func (c *Config) Of(host telemetry.Host) map[string]string {
	all := map[string]string{}
	if c == nil {
		return all
	}
	for _, s := range c.Sections {
		for name, value := range s.Settings {
			if _, seen := all[name]; s.Host == host && (!seen || s.From != FromAttached) {
				all[name] = value
			}
		}
	}
	return all
}

// The witnesses.
const (
	FromEngine   = "engine"
	FromLocal    = "local"
	FromAttached = "attached"
)
