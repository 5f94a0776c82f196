// Package setup holds the stored configuration of an engine and its hosts, keeps secrets out of it, and
// tells what changed between runs. Package capture reads it from them.
package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/evidence/telemetry"
)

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

// A Section is the settings of one host that came from one place.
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

// Where a section came from.
const (
	FromEngine   = "engine"
	FromLocal    = "local"
	FromAttached = "attached"
)

// EngineName names the engine, and ProcessPrefix starts the settings that say how its process was started.
const (
	EngineName    = "engine.name"
	ProcessPrefix = "process."
)

// The size of the model, as far as its engine tells. A run without one says nothing of it.
const (
	ModelBytes      = "engine.model.bytes"
	ModelParameters = "engine.model.parameters"
)

// New returns a configuration of those sections that hold anything.
func New(sections ...Section) *Config {
	c := &Config{Schema: Schema, Sections: []Section{}}
	for _, s := range sections {
		if len(s.Settings) > 0 {
			c.Sections = append(c.Sections, s)
		}
	}
	return c
}

// Attach adds another configuration's sections. One that was edited by hand is cleaned like any other.
func (c *Config) Attach(other *Config, redact func(string) string) {
	for _, s := range other.Sections {
		c.Sections = append(c.Sections, NewSection(s.Host, FromAttached, s.Settings, redact))
	}
}

// Check reports why a configuration cannot be attached.
func (c *Config) Check() error {
	total := 0
	for i, s := range c.Sections {
		total += len(s.Settings)
		if !s.Host.Serves() && s.Host != telemetry.Client {
			return fmt.Errorf("section %d is of the host %.40q, which is none of server, storage and client", i+1, secret.Scrub(string(s.Host)))
		}
	}
	if total == 0 || total > mostSettings {
		return fmt.Errorf("it holds %d settings, and must hold from 1 to %d", total, mostSettings)
	}
	return nil
}

// Read returns a run's configuration, or nil if it has none.
func Read(dir string) (*Config, error) {
	c, err := Load(filepath.Join(dir, File))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return c, err
}

// Load reads a file that assay config wrote.
func Load(path string) (*Config, error) {
	var c Config
	if err := jsonfile.Load(path, Schema, &c); err != nil {
		return nil, err
	}
	return &c, nil
}
