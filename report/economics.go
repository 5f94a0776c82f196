package report

import (
	"math/big"
	"slices"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
)

// Economics relates the throughput of a steady window to the server's GPUs. Total tokens are input and
// output together, cached ones included. Each cost is that of all the GPUs, put on one kind of token.
type Economics struct {
	GPUs               float64  `json:"gpus"`
	OutputTokensPerGPU *float64 `json:"output_tokens_per_s_per_gpu"`
	TotalTokensPerGPU  *float64 `json:"total_tokens_per_s_per_gpu"`
	// The costs are in the currency of the run's gpu_hour_price, and nil without one.
	CostPerMillionOutput *float64 `json:"cost_per_million_output_tokens"`
	CostPerMillionTotal  *float64 `json:"cost_per_million_total_tokens"`
	// Watts is the mean power of the GPUs together. It and the joules are nil unless the samples can carry them.
	Watts           *float64 `json:"gpu_watts"`
	JoulesPerOutput *float64 `json:"joules_per_output_token"`
	JoulesPerTotal  *float64 `json:"joules_per_total_token"`
}

const secondsPerHour = 3600

// addEconomics needs the capacities. A shard has none, since its tokens are only a part of what the GPUs served.
func (t *runTally) addEconomics(rep *Report) {
	if t.run.Shard != nil {
		return
	}
	n := &t.notes
	var gpus fleet
	if t.run.GPUs > 0 || !t.run.Target.SeveralURLs() { // Otherwise the telemetry may show only some of them.
		gpus = readGPUs(t.dir, rep.Phases).serving(t.run.GPUs, n)
	}
	if gpus.count == 0 {
		if t.run.GPUHourPrice > 0 {
			n.add("gpus-unknown", "There is a price for a GPU, but no cost, since the telemetry does not show how many serve the target. Give --gpus N.")
		}
		return
	}
	for i := range rep.Phases {
		p := &rep.Phases[i]
		if p.Throughput.WindowUS <= 0 || p.Plan.Agreement || p.Plan.Cache == record.EngineCold {
			continue
		}
		watts, doubt := gpus.power(p.Rounds)
		if doubt != "" {
			n.phase = p.Name
			n.add("power-unsafe", "No joules are given, since %s.", doubt)
		}
		p.Economics = economicsOf(p.Throughput, gpus.count, t.run.GPUHourPrice, watts)
		for k := range p.Rounds {
			var own *big.Rat
			if watts != nil {
				own = gpus.meanWatts(p.Rounds[k : k+1])
			}
			p.Rounds[k].Economics = economicsOf(p.Rounds[k].Throughput, gpus.count, t.run.GPUHourPrice, own)
		}
	}
	for i, c := range rep.Capacities {
		if k := slices.IndexFunc(rep.Phases, func(p Phase) bool { return p.Name == c.Phase }); k >= 0 {
			rep.Capacities[i].Economics = rep.Phases[k].Economics
		}
	}
}

func economicsOf(t Throughput, gpus, price float64, watts *big.Rat) *Economics {
	count, output, input := rational(&gpus), rational(t.OutputTokens), rational(t.InputTokens)
	total := input
	if input != nil && output != nil {
		total = new(big.Rat).Add(input, output)
	}
	var millionSeconds *big.Rat // what the GPUs cost in that time
	if price > 0 {
		millionSeconds = big.NewRat(million, secondsPerHour)
		millionSeconds.Mul(millionSeconds, count).Mul(millionSeconds, rational(&price))
	}
	return &Economics{
		GPUs: gpus, OutputTokensPerGPU: per(output, count), TotalTokensPerGPU: per(total, count),
		CostPerMillionOutput: per(millionSeconds, output), CostPerMillionTotal: per(millionSeconds, total),
		Watts: per(watts, big.NewRat(1, 1)), JoulesPerOutput: per(watts, output), JoulesPerTotal: per(watts, total),
	}
}

// rational takes a number that JSON can hold, and so a finite one.
func rational(v *float64) *big.Rat {
	if v == nil {
		return nil
	}
	return new(big.Rat).SetFloat64(*v)
}

func per(a, b *big.Rat) *float64 {
	if a == nil || b == nil || b.Sign() == 0 {
		return nil
	}
	return exact.Float(new(big.Rat).Quo(a, b))
}

// A fleet is the GPUs behind a server.
type fleet struct {
	count float64
	// sampled holds each of them, or is empty if the telemetry does not.
	sampled []*gpu
}

// serving picks the server's GPUs from those of its hosts. Where the user gave no number, they are the ones at work.
func (all gpuSet) serving(stated float64, n *notes) fleet {
	working := slices.DeleteFunc(slices.Clone(all), func(g *gpu) bool { return !g.atWork() })
	switch {
	case stated <= 0 && len(working) > 0:
		n.add("gpus-counted", "The server is taken to have %s, since the telemetry shows %d of %d at work. If other work shares the host, give --gpus N.",
			words.Plural(len(working), "GPU"), len(working), len(all))
		return fleet{float64(len(working)), working}
	case stated <= 0:
		return fleet{}
	case stated == float64(len(all)):
		return fleet{stated, all}
	case stated == float64(len(working)):
		return fleet{stated, working}
	case len(all) > 0:
		n.add("power-unsafe", "No joules are given, since --gpus is %g, and the telemetry shows %d of %s at work.", stated, len(working), words.Plural(len(all), "GPU"))
	}
	return fleet{count: stated}
}
