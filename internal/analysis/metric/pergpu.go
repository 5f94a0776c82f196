package metric

import "github.com/assay/assay/report"

// The metrics of a run whose GPUs are known. Total tokens are input and output together.
var (
	OutputPerGPU = declare(Metric{Name: "output_tokens_per_s_per_gpu", Word: "output_per_gpu", Label: "output tokens/s per GPU", Heading: "Tokens/s/GPU",
		Unit: TokensPerGPU, HigherIsBetter: true, Economy: func(e *report.Economics) *float64 { return e.OutputTokensPerGPU }})
	TotalPerGPU = declare(Metric{Name: "total_tokens_per_s_per_gpu", Word: "total_per_gpu", Label: "total tokens/s per GPU", Heading: "Total/s/GPU",
		Unit: TokensPerGPU, HigherIsBetter: true, Economy: func(e *report.Economics) *float64 { return e.TotalTokensPerGPU }})
	OutputCost = declare(Metric{Name: "cost_per_million_output_tokens", Word: "cost", Label: "cost per million output tokens", Heading: "Cost/M output",
		Unit: Money, Economy: func(e *report.Economics) *float64 { return e.CostPerMillionOutput }})
	TotalCost = declare(Metric{Name: "cost_per_million_total_tokens", Word: "total_cost", Label: "cost per million total tokens", Heading: "Cost/M total",
		Unit: Money, Economy: func(e *report.Economics) *float64 { return e.CostPerMillionTotal }})
	OutputEnergy = declare(Metric{Name: "joules_per_output_token", Word: "energy", Label: "joules per output token", Heading: "J/output token",
		Unit: Joules, Economy: func(e *report.Economics) *float64 { return e.JoulesPerOutput }})
	TotalEnergy = declare(Metric{Name: "joules_per_total_token", Word: "total_energy", Label: "joules per total token", Heading: "J/total token",
		Unit: Joules, Economy: func(e *report.Economics) *float64 { return e.JoulesPerTotal }})

	// Economics lists them.
	Economics = []*Metric{OutputPerGPU, TotalPerGPU, OutputCost, TotalCost, OutputEnergy, TotalEnergy}
)
