package collect

import (
	"regexp"

	"github.com/assay/assay/internal/base/host"
	t "github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

func one(float64) float64 { return 1 }

func nonzero(v float64) float64 { return min(1, max(0, v)) }

func anyBit(mask uint64) func(float64) float64 {
	return func(v float64) float64 { return nonzero(float64(uint64(max(0, v)) & mask)) }
}

func disk(signal t.Signal, of, over string, scale float64) meter.Rule {
	return meter.Rule{Signal: signal, Of: of, Over: over, Scale: scale, By: "device", Skip: host.VirtualDisk}
}

// The kernel's count of iowait can fall a little.
func cpuShare(signal t.Signal, condition string) meter.Rule {
	return meter.Rule{Signal: signal, Of: "node_cpu_seconds_total{" + condition + "}", Over: "node_cpu_seconds_total", Slack: 3}
}

// hostRules use node_exporter's names, which the local source gives its own readings too.
var hostRules = []meter.Rule{
	{Signal: t.CPUCount, Of: "node_cpu_seconds_total{mode=idle}", Map: one},
	cpuShare(t.CPUBusy, "mode!=idle|iowait|steal"),
	cpuShare(t.CPUIOWait, "mode=iowait"),
	cpuShare(t.CPUSteal, "mode=steal"),
	{Signal: t.PressureCPU, Of: "node_pressure_cpu_waiting_seconds_total"},
	{Signal: t.PressureIO, Of: "node_pressure_io_waiting_seconds_total"},
	{Signal: t.PressureMemory, Of: "node_pressure_memory_waiting_seconds_total"},
	{Signal: t.MemoryAvailable, Of: "node_memory_MemAvailable_bytes"},

	disk(t.DiskReads, "node_disk_reads_completed_total", "", 1),
	disk(t.DiskWrites, "node_disk_writes_completed_total", "", 1),
	disk(t.DiskReadBytes, "node_disk_read_bytes_total", "", 1),
	disk(t.DiskWriteBytes, "node_disk_written_bytes_total", "", 1),
	disk(t.DiskReadSize, "node_disk_read_bytes_total", "node_disk_reads_completed_total", 1),
	disk(t.DiskQueue, "node_disk_io_time_weighted_seconds_total", "", 1),
	disk(t.DiskBusy, "node_disk_io_time_seconds_total", "", 1),
	disk(t.DiskReadLatency, "node_disk_read_time_seconds_total", "node_disk_reads_completed_total", 1000),
	disk(t.DiskWriteLatency, "node_disk_write_time_seconds_total", "node_disk_writes_completed_total", 1000),
	disk(t.ReadLatency, "ebpf_exporter_bio_latency_seconds{operation=read} ebpf_exporter_bio_latency_seconds{ops=read}", "", 1000),

	{Signal: t.RAIDRebuild, Of: "node_md_state{state=recovering|resync|reshaping}", By: "device", Max: true},
	{Signal: t.RAIDScrub, Of: "node_md_state{state=check}", By: "device"},
	{Signal: t.RAIDDegraded, Of: "node_md_degraded", By: "device"},
	{Signal: t.RAIDDegraded, Of: "node_md_disks{state=failed}", By: "device"},

	// These are smartctl_exporter's names, and those of node_exporter's NVMe script.
	{Signal: t.DriveTemperature, Of: "smartctl_device_temperature{temperature_type=current} nvme_temperature_celsius", By: "device", Max: true},
	{Signal: t.DriveTemperature, Of: "node_hwmon_temp_celsius", By: "chip", Only: regexp.MustCompile(`nvme|^target\d`), Max: true},
	{Signal: t.DriveWear, Of: "nvme_percentage_used_ratio", By: "device", Max: true},
	{Signal: t.DriveWear, Of: "smartctl_device_percentage_used", By: "device", Scale: 0.01, Max: true},
	{Signal: t.DriveWarning, Of: "smartctl_device_critical_warning nvme_critical_warning nvme_critical_warning_total", By: "device", Map: nonzero, Max: true},
	{Signal: t.DriveWarning, Of: "smartctl_device_smart_status", By: "device", Map: func(passed float64) float64 { return 1 - nonzero(passed) }},
	{Signal: t.DriveMediaErrors, Of: "smartctl_device_media_errors nvme_media_errors_total", By: "device", Max: true},

	{Signal: t.TCPRetransmits, Of: "node_netstat_Tcp_RetransSegs"},
	{Signal: t.TCPRetransmitShare, Of: "node_netstat_Tcp_RetransSegs", Over: "node_netstat_Tcp_OutSegs"},
	{Signal: t.TCPErrors, Of: "node_netstat_Tcp_InErrs node_netstat_TcpExt_TCPTimeouts node_netstat_TcpExt_ListenOverflows"},
	{Signal: t.NetErrors, By: "device", Skip: host.VirtualInterface, Of: "node_network_receive_errs_total node_network_receive_drop_total " +
		"node_network_transmit_errs_total node_network_transmit_drop_total"},
	{Signal: t.RDMARetransmits, By: "device", Of: "node_infiniband_packet_sequence_errors_total " +
		"node_infiniband_local_ack_timeout_errors_total node_infiniband_roce_adp_retransmits_total"},
	{Signal: t.RDMAErrors, By: "device", Of: "node_infiniband_symbol_error_total node_infiniband_link_downed_total " +
		"node_infiniband_link_error_recovery_total node_infiniband_port_errors_received_total " +
		"node_infiniband_port_discards_transmitted_total node_infiniband_out_of_buffer_drops_total"},
	{Signal: t.FabricRTT, Of: "probe_icmp_duration_seconds{phase=rtt}", Map: unlessLost, Scale: 1000}, // blackbox_exporter
}

// unlessLost keeps a ping that was lost, which is exported as 0, from passing for a quick one.
func unlessLost(seconds float64) float64 {
	if seconds <= 0 {
		return meter.NoValue
	}
	return seconds
}

const clockReasons = "DCGM_FI_DEV_CLOCKS_EVENT_REASONS DCGM_FI_DEV_CLOCK_THROTTLE_REASONS"

// The reasons for a lowered clock. Idleness and the user's own setting are no faults.
const (
	powerCap     = 0x4
	hardwareSlow = 0x8
	softThermal  = 0x20
	hardThermal  = 0x40
	powerBrake   = 0x80
)

// Under MIG each instance repeats its card's figures.
func gpu(signal t.Signal, of string, scale float64, to func(float64) float64) meter.Rule {
	return meter.Rule{Signal: signal, Of: of, Scale: scale, Map: to, By: "gpu", Max: true}
}

// gpuRules use dcgm-exporter's names, which the readings of nvidia-smi are given too.
var gpuRules = []meter.Rule{
	gpu(t.GPUUse, "DCGM_FI_DEV_GPU_UTIL", 0.01, nil),
	gpu(t.GPUUse, "DCGM_FI_PROF_GR_ENGINE_ACTIVE", 1, nil),
	gpu(t.GPUMemoryBusy, "DCGM_FI_PROF_DRAM_ACTIVE", 1, nil),
	gpu(t.GPUMemoryBusy, "DCGM_FI_DEV_MEM_COPY_UTIL", 0.01, nil),
	{Signal: t.GPUMemoryUsed, Of: "DCGM_FI_DEV_FB_USED", Scale: 1 << 20, By: "gpu"},
	gpu(t.GPUClock, "DCGM_FI_DEV_SM_CLOCK", 1, nil),
	gpu(t.GPUMemoryClock, "DCGM_FI_DEV_MEM_CLOCK", 1, nil),
	gpu(t.GPUPower, "DCGM_FI_DEV_POWER_USAGE", 1, nil),
	gpu(t.GPUTemperature, "DCGM_FI_DEV_GPU_TEMP", 1, nil),
	gpu(t.GPUThrottlePower, clockReasons, 1, anyBit(powerCap|powerBrake)),
	gpu(t.GPUThrottleThermal, clockReasons, 1, anyBit(softThermal|hardThermal)),
	gpu(t.GPUThrottleOther, clockReasons, 1, anyBit(hardwareSlow)),
}
