package collect

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// Newer drivers call the last field clocks_event_reasons.active. Most still take the old name.
var (
	gpuFields = []string{
		"index", "utilization.gpu", "utilization.memory", "memory.used", "clocks.sm", "clocks.mem",
		"power.draw", "temperature.gpu", "clocks_throttle_reasons.active",
	}
	gpuMetrics = []string{
		"", "DCGM_FI_DEV_GPU_UTIL", "DCGM_FI_DEV_MEM_COPY_UTIL", "DCGM_FI_DEV_FB_USED", "DCGM_FI_DEV_SM_CLOCK", "DCGM_FI_DEV_MEM_CLOCK",
		"DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_CLOCKS_EVENT_REASONS",
	}
)

func (r *Recorder) addNvidia(place Place) {
	if _, err := exec.LookPath(host.NvidiaSMI); err == nil {
		about := telemetry.Source{Name: "nvidia-smi", Kind: "nvidia-smi", Host: place.Host, Basis: place.Basis}
		r.add(about, gpuRules, readNvidia(host.QueryGPUs)).run()
	}
}

func readNvidia(query func(context.Context, []string) ([][]string, error)) func(context.Context, *meter.Meter) error {
	last := len(gpuFields) - 1
	choices := [][]string{gpuFields, append(gpuFields[:last:last], "clocks_event_reasons.active")}
	return func(ctx context.Context, m *meter.Meter) error {
		rows, err := query(ctx, choices[0])
		if err != nil && len(choices) > 1 && ctx.Err() == nil {
			choices = choices[1:]
			rows, err = query(ctx, choices[0])
		}
		if errors.As(err, new(*exec.ExitError)) && ctx.Err() == nil {
			return fmt.Errorf("%w: %w", errAbsent, err) // the program is there, and no GPU or driver
		} else if err != nil {
			return err
		}
		choices = choices[:1]
		for _, row := range rows {
			for i, text := range row[1:] {
				// What a card lacks reads [N/A] or [Not Supported].
				if bits, err := strconv.ParseUint(text, 0, 64); i+1 == last && err == nil { // the reasons, in hex
					m.Put(gpuMetrics[last], float64(bits), "gpu", row[0])
				} else if value, err := strconv.ParseFloat(text, 64); err == nil {
					m.Put(gpuMetrics[i+1], value, "gpu", row[0])
				}
			}
		}
		return nil
	}
}
