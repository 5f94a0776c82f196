package compare

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/disturbance"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

// A Setup is what a reader needs to know of a server, whatever its engine. What was not recorded is empty.
type Setup struct {
	Weights      string `json:"weights,omitempty"`
	Quantization string `json:"quantization,omitempty"`
	// Parameters is as the engine gives it: a count, or a text such as 8.0B.
	Parameters string `json:"parameters,omitempty"`
	Bytes      int64  `json:"bytes,omitempty"`
	// Flags holds those of the engine's process, and its variables.
	Flags     []string `json:"flags,omitempty"`
	GPUs      []string `json:"gpus,omitempty"`
	Processor string   `json:"processor,omitempty"`
}

// addSetups is a step of the second method, and so are the others of this file.
func (c *Comparison) addSetups(runs []analysis.Run, _ Given) error {
	for i, run := range runs {
		known := run.Config.Of(telemetry.Server)
		s := &Setup{Weights: run.Report.Run.Engine.Weights, Processor: known["cpu.model"],
			Quantization: cmp.Or(known["engine.model.quantization_level"], known["engine.quantization"], known["process.--quantization"], known["engine.quantization_by_name"]),
			Parameters:   cmp.Or(known[setup.ModelParameters], known["engine.model.parameter_size"])}
		s.Bytes, _ = strconv.ParseInt(known[setup.ModelBytes], 10, 64) // 0 is unknown
		for _, name := range slices.Sorted(maps.Keys(known)) {
			if variable, ok := strings.CutPrefix(name, setup.ProcessPrefix+"env."); ok {
				s.Flags = append(s.Flags, variable+"="+known[name])
			} else if flag, ok := strings.CutPrefix(name, setup.ProcessPrefix); ok && flag != "command" {
				s.Flags = append(s.Flags, strings.TrimSuffix(flag+" "+known[name], " true"))
			} else if strings.HasPrefix(name, "gpu.") && strings.HasSuffix(name, ".name") {
				s.GPUs = append(s.GPUs, known[name])
			}
		}
		c.Runs[i].Setup = s
		_, c.Runs[i].Hindrance = disturbance.Worst(run.Telemetry)
	}
	return nil
}

// addEconomics gives the figures per GPU to the matches, to the steps and to the ranking.
func (c *Comparison) addEconomics(runs []analysis.Run, _ Given) error {
	groups, _ := matchPhases(runs)
	var keys []figureKey
	for _, m := range []*metric.Metric{metric.OutputPerGPU, metric.TotalPerGPU, metric.OutputCost, metric.TotalCost, metric.OutputEnergy, metric.TotalEnergy} {
		keys = append(keys, figureKey{m, ""})
	}
	for i, g := range groups {
		if err := c.Matches[i].addFigures(keys, sidePhases(runs, g)); err != nil {
			return err
		}
	}
	phases := map[[2]string]*report.Phase{}
	for _, run := range runs {
		for i, p := range run.Report.Phases {
			phases[[2]string{run.Name, p.Name}] = &run.Report.Phases[i]
		}
	}
	for _, s := range c.Sweeps {
		for i, at := range s.Points {
			p := phases[[2]string{at.Run, at.Phase}]
			s.Points[i].Economics, s.Points[i].TPOT, s.Points[i].Invalid = p.Economics, p.TPOT.P50, p.Timing.Invalid
		}
	}
	for _, rank := range c.Ranking {
		for i, at := range rank.At {
			rank.At[i].Economics = phases[[2]string{rank.Name, at.Phase}].Economics
		}
	}
	return nil
}

func (c *Comparison) addUnknowns(runs []analysis.Run, _ Given) error {
	c.Differences = TellUnknowns(c.Differences, func(run int) bool { return countsChunks(runs[run]) })
	return nil
}

// TellUnknowns returns the differences with the kind Unknown for each in which the runs agree as far as they
// are known. chunked says whose output is a count of chunks.
func TellUnknowns(all []Difference, chunked func(run int) bool) []Difference {
	return mapped(all, func(d Difference) Difference {
		var known []string
		for run, v := range d.Values {
			if v != nil && !slices.Contains([]string{"unknown", "not recorded", string(report.Unverified)}, *v) && (d.Setting != "output_tokens" || !chunked(run)) {
				known = append(known, *v)
			}
		}
		agree := false
		switch _, part, _ := strings.Cut(d.Setting, "."); {
		case d.Setting == "input_tokens" || d.Setting == "output_tokens":
			agree = len(known) == 0 || !beyondTolerance(mapped(known, func(text string) *float64 {
				mean, _ := strconv.ParseFloat(text, 64) // as decimal wrote it
				return &mean
			}))
		case slices.Contains(toldByTheServer, d.Setting), slices.Contains(known, "recorded") && slices.Contains([]string{"engine", "process", "machine"}, part):
			agree = allSame(known)
		}
		if agree {
			d.Kind = Unknown
		}
		return d
	})
}

// toldByTheServer lists the settings that a run lacks only because its server does not tell.
var toldByTheServer = []string{"cache_verdict", "temperature", "engine", "engine_version", "weights", "slots", "context_tokens"}
