package scenarios

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/assay/assay/loadgen/record"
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
		Unstreamed  bool         `json:"unstreamed,omitempty"`
		InputsAPI   record.API   `json:"inputs_api,omitempty"`
		Speech      bool         `json:"speech,omitempty"`
		Phases      []spec.Phase `json:"phases"`
	}{Generator: generatorVersion, Seed: p.seed, Temperature: p.Temperature, Unstreamed: p.Unstreamed}
	for _, phase := range p.Phases {
		s := phase.design.normalised()
		s.Name, form.InputsAPI, form.Speech = phase.Name, s.Workload.InputsAPI, s.Workload.Speech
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
		w.TimeUnit, w.Encoding, w.IgnoreColumns = "", "", "" // The rows show what these did.
		w.BlockSize = d.input.BlockSize
		if w.Trace != "" {
			w.Trace = d.rowsDigest()
		} else {
			w.Dataset = d.rowsDigest()
		}
	}
	if !d.scaled() {
		w.Scale = 0
	}
	hashGalleries(w)
	hashOffer(w)
	if e := s.Engine; e != nil {
		s.Engine = &spec.Engine{Unload: e.Unload, Times: e.Times, DropPageCache: e.DropPageCache}
	}
	return s
}

// A reading is a part of a file that its ContentSHA256 does not cover. It enters the digest only of a phase
// whose requests it changes, so that the others keep the digest that the first release gave them.
type reading struct{ what, hash string }

func (d *design) readings() (all []reading) {
	in := d.input
	add := func(applies bool, what, hash string) {
		if applies {
			all = append(all, reading{what, hash})
		}
	}
	forced := !d.Workload.NaturalStop
	add(d.usesRecordedLengths(), "a recorded answer sets the length", "lengths="+in.LengthsSHA256)
	add(forced && !d.lengthAsked && in.Capped > 0, "a recorded max_tokens is only a cap", "caps="+in.LengthsSHA256)
	add(forced && len(in.Grammars) > 0, "no length is forced beside a grammar", "grammars")
	add(d.usesOwnTemperatures() && in.Sampled > 0, "a row's temperature is sent", "temperatures")
	add(in.severalModels(), "a row goes to its model", "models="+in.ModelsSHA256)
	add(in.Mixed, "a row goes to its route", "routes="+in.APIsSHA256)
	return all
}

func (d *design) rowsDigest() string {
	digest := d.input.ContentSHA256
	for _, r := range d.readings() {
		digest += " " + r.hash
	}
	return digest
}

// usesRecordedLengths reports whether answers are as long as those that the file recorded. An agreement
// phase does not cut its answers to the length of a text.
func (d *design) usesRecordedLengths() bool {
	return !d.lengthAsked && (d.input.Recorded > 0 || d.input.Estimated > 0 && d.Agreement == nil)
}

func (d *design) usesOwnTemperatures() bool {
	return d.input != nil && d.input.Temperatures > 0 && !d.input.planTemperature && d.Agreement == nil
}
