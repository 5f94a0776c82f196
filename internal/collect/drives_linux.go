package collect

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/target/meter"
)

// Each reading sends a drive a command, so they are few, and apart from the other readings.
const (
	heatEvery  = 10 * time.Second
	smartEvery = 30 // readings of the heat
)

type driveFigure struct {
	metric, device string
	value          float64
}

// drives keeps the latest figures of the drives' sensors and SMART logs.
type drives struct{ heat, smart atomic.Pointer[[]driveFigure] }

func (d *drives) follow(ctx context.Context, machine host.Machine) {
	for n := 0; n == 0 || pause(ctx, heatEvery); n++ {
		d.heat.Store(new(driveHeat(machine)))
		if n%smartEvery == 0 {
			d.smart.Store(new(driveLogs(ctx, machine)))
		}
	}
}

func (d *drives) read(m *meter.Meter) {
	for _, figures := range []*[]driveFigure{d.heat.Load(), d.smart.Load()} {
		if figures != nil {
			for _, f := range *figures {
				m.Put(f.metric, f.value, "device", f.device)
			}
		}
	}
}

// driveHeat takes each drive's first sensor, which is the one that its limits are stated for.
func driveHeat(machine host.Machine) (figures []driveFigure) {
	for _, chip := range host.Names(machine.Sys, "class/hwmon") {
		dir := filepath.Join(machine.Sys, "class/hwmon", chip)
		if name := host.Text(dir, "name"); name != "nvme" && name != "drivetemp" {
			continue
		}
		device := host.LinkName(dir, "device")
		if blocks := host.Names(dir, "device/block"); len(blocks) > 0 {
			device = blocks[0]
		}
		if millidegrees, ok := host.Number(dir, "temp1_input"); ok && device != "" {
			figures = append(figures, driveFigure{"nvme_temperature_celsius", device, millidegrees / 1000})
		}
	}
	return figures
}

// driveLogs needs nvme-cli and root. It leaves controllers over a fabric alone, whose logs are made up.
func driveLogs(ctx context.Context, machine host.Machine) (figures []driveFigure) {
	for _, name := range host.Names(machine.Sys, "class/nvme") {
		if os.Geteuid() != 0 || host.Text(machine.Sys, "class/nvme", name, "transport") != "pcie" {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		if out, err := exec.CommandContext(ctx, "nvme", "smart-log", "/dev/"+name, "--output-format=json").Output(); err == nil {
			figures = append(figures, parseSmartLog(name, out)...)
		}
		cancel()
	}
	return figures
}

// parseSmartLog takes a number as nvme-cli's releases write it: bare, quoted, or in an object.
func parseSmartLog(device string, out []byte) (figures []driveFigure) {
	var log map[string]json.RawMessage
	_ = json.Unmarshal(out, &log) // what cannot be read gives no figure
	for _, field := range []struct {
		key, metric string
		scale       float64
	}{
		{"critical_warning", "nvme_critical_warning", 1},
		{"percent_used", "nvme_percentage_used_ratio", 0.01},
		{"media_errors", "nvme_media_errors_total", 1},
	} {
		var wrapped struct{ Value *float64 }
		raw := []byte(strings.Trim(string(log[field.key]), `"`))
		parsed := json.Unmarshal(raw, &wrapped) == nil || json.Unmarshal(raw, &wrapped.Value) == nil
		if parsed && wrapped.Value != nil {
			figures = append(figures, driveFigure{field.metric, device, *wrapped.Value * field.scale})
		}
	}
	return figures
}
