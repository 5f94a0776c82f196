// Package evidence reads, stores and publishes the files of a run that are signed and not recomputed: its
// telemetry, its configuration and the storage probes attached to it.
package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/evidence/probe"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
)

// Evidence is those files, read. What a run lacks is nil.
type Evidence struct {
	Telemetry *telemetry.Timeline
	Config    *setup.Config
	Probes    []*probe.Result
}

// Read reads a run's evidence, with at most so many points to a series. Beside an error it returns
// the parts that could be read.
func Read(dir string, points int) (e Evidence, err error) {
	var errs [3]error
	e.Telemetry, errs[0] = telemetry.Read(dir, points)
	e.Config, errs[1] = setup.Read(dir)
	e.Probes, errs[2] = probe.Read(dir)
	return e, errors.Join(errs[:]...)
}

// Attachments are files of assay config and assay probe, read and checked.
type Attachments struct {
	configs []*setup.Config
	probes  []*probe.Result
}

// LoadAttachments tells each file by its schema.
func LoadAttachments(paths []string) (a Attachments, err error) {
	if len(paths) > probe.Most {
		return a, fmt.Errorf("--attach may be given %d times at most", probe.Most)
	}
	for _, path := range paths {
		if err := a.load(path); err != nil {
			return a, fmt.Errorf("--attach: %w\nhint: attach what assay config or assay probe --out wrote", err)
		}
	}
	return a, nil
}

func (a *Attachments) load(path string) error {
	schema, err := jsonfile.SchemaOf(path)
	if err != nil {
		return err
	}
	if schema == probe.Schema {
		result, err := probe.Load(path)
		a.probes = append(a.probes, result)
		return err
	} else if schema != setup.Schema {
		return fmt.Errorf("%s: the schema is %.64q, and this release reads %q and %q", path, schema, setup.Schema, probe.Schema)
	}
	config, err := setup.Load(path)
	if err != nil {
		return err
	} else if err := config.Check(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	a.configs = append(a.configs, config)
	return nil
}

// Store writes a run's configuration and probes, with the attachments added, into a folder that has
// neither. redact masks the run's secrets.
func (e Evidence) Store(dir string, a Attachments, redact func(string) string) error {
	config := setup.New(cmp.Or(e.Config, setup.New()).Sections...)
	for _, attached := range a.configs {
		config.Attach(attached, redact)
	}
	probes := slices.Concat(e.Probes, a.probes)
	if len(probes) > probe.Most {
		return fmt.Errorf("a run holds %d probes at most", probe.Most)
	}
	for i, result := range probes {
		if err := Save(filepath.Join(dir, probe.FileName(i+1)), result); err != nil {
			return err
		}
	}
	if len(config.Sections) == 0 {
		return nil
	}
	return Save(filepath.Join(dir, setup.File), config)
}

// CheckOut reports, before a long probe, why Save would not write to the path of --out.
func CheckOut(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("--out: %s already exists, and is never overwritten", path)
	} else if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// Save writes a configuration or a probe to a new file, whole or not at all.
func Save(path string, document any) error {
	data, err := jsonfile.Marshal(document)
	if err != nil {
		return err
	} else if len(data) > jsonfile.MaxSize {
		return fmt.Errorf("%s would be larger than %d MiB", path, jsonfile.MaxSize>>20)
	}
	return textfile.Create(path, data, 0o666)
}

// Publish copies a run's evidence without host names or paths. scrub hides a text that holds a known host.
func Publish(from, to string, scrub func(string) string) error {
	e, err := Read(from, 0)
	if err != nil {
		return err
	}
	if e.Config != nil {
		e.Config = e.Config.ForPublication(scrub)
	}
	for _, result := range e.Probes {
		for i := range result.Paths {
			result.Paths[i].Path = fmt.Sprint("path ", i+1)
		}
	}
	if err := e.Store(to, Attachments{}, nil); err != nil || e.Telemetry == nil {
		return err
	}
	return telemetry.Publish(from, to)
}
