package scenarios

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/assay/assay/scenarios/internal/spec"
)

// generatorVersion goes up whenever the same settings would give other requests or times, so that
// runs from before and after are not taken for the same plan.
const generatorVersion = 1

// digest hashes what decides the measured requests. Phases' names are part of it, because runs
// with one digest are compared phase by phase.
func (p *Plan) digest() (string, error) {
	form := struct {
		Generator   int          `json:"generator"`
		Seed        uint64       `json:"seed"`
		Temperature float64      `json:"temperature"`
		Phases      []spec.Phase `json:"phases"`
	}{Generator: generatorVersion, Seed: p.seed, Temperature: p.Temperature}
	for _, phase := range p.Phases {
		s := phase.design.normalised()
		s.Name = phase.Name
		form.Phases = append(form.Phases, s)
	}
	text, err := json.Marshal(form)
	if err != nil {
		return "", fmt.Errorf("making the plan's digest: %w", err)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:]), nil
}

// normalised returns the phase with every default spelled out, its file replaced by the hash of the
// rows, and nothing that belongs to one machine.
func (d *design) normalised() spec.Phase {
	s := d.Phase
	if d.search != nil {
		// The other defaults follow the value that is searched for.
		s.Search = d.search.Search
	} else {
		described := d.describe(d.pass)
		s.Cache.Pool = len(d.pass.pool)
		s.Rounds = described.Load.Rounds
		if d.Duration == 0 {
			s.Requests = *described.Requests
		}
		if s.Warmup == nil && !d.Scheduled() && d.warmupLeads() {
			s.Warmup = new(d.concurrency())
		}
	}
	w := &s.Workload
	if d.input != nil {
		w.TimeUnit, w.Encoding = "", "" // The rows show what these did.
		w.BlockSize = d.input.BlockSize
		if d.traced() {
			w.Trace = d.input.ContentSHA256
		} else {
			w.Dataset = d.input.ContentSHA256
		}
	}
	if e := s.Engine; e != nil {
		s.Engine = &spec.Engine{Unload: e.Unload, Times: e.Times, DropPageCache: e.DropPageCache}
	}
	return s
}
