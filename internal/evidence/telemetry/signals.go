// Package telemetry holds what the engine and its hosts were doing during a run: the catalogue of
// signals, the format of telemetry.jsonl, and its reader. Package collect takes the samples.
package telemetry

// A Signal names one quantity, whatever source it came from.
type Signal string

// The engine's signals.
const (
	EngineRunning   Signal = "engine_running"
	EngineWaiting   Signal = "engine_waiting"
	EngineTTFT      Signal = "engine_ttft"
	EngineQueueTime Signal = "engine_queue_time"
	EnginePrefill   Signal = "engine_prefill_time"
	PromptTokens    Signal = "prompt_tokens"
	OutputTokens    Signal = "output_tokens"
	KVUse           Signal = "kv_use"
	CacheHits       Signal = "cache_hits"
	ExternalHits    Signal = "external_hits"
	Preemptions     Signal = "preemptions"
	SpecAcceptance  Signal = "spec_acceptance"
	SpecAcceptRate  Signal = "spec_accept_rate"
	TierReadTime    Signal = "tier_read_time"
)

// The signals of a GPU.
const (
	GPUUse             Signal = "gpu_use"
	GPUMemoryBusy      Signal = "gpu_memory_busy"
	GPUMemoryUsed      Signal = "gpu_memory_used"
	GPUClock           Signal = "gpu_clock"
	GPUMemoryClock     Signal = "gpu_memory_clock"
	GPUPower           Signal = "gpu_power"
	GPUTemperature     Signal = "gpu_temperature"
	GPUThrottlePower   Signal = "gpu_throttle_power"
	GPUThrottleThermal Signal = "gpu_throttle_thermal"
	GPUThrottleOther   Signal = "gpu_throttle_hardware"
)

// The signals of a host's processors and memory.
const (
	CPUCount        Signal = "cpu_count"
	CPUBusy         Signal = "cpu_busy"
	CPUIOWait       Signal = "cpu_iowait"
	CPUSteal        Signal = "cpu_steal"
	CPUEngine       Signal = "cpu_engine"
	CPUEngineWait   Signal = "cpu_engine_wait"
	CPUClient       Signal = "cpu_client"
	CPUOther        Signal = "cpu_other"
	PressureCPU     Signal = "pressure_cpu"
	PressureIO      Signal = "pressure_io"
	PressureMemory  Signal = "pressure_memory"
	MemoryAvailable Signal = "memory_available"
)

// The signals of storage.
const (
	DiskReads        Signal = "disk_reads"
	DiskWrites       Signal = "disk_writes"
	DiskReadBytes    Signal = "disk_read_bytes"
	DiskWriteBytes   Signal = "disk_write_bytes"
	DiskReadSize     Signal = "disk_read_size"
	DiskQueue        Signal = "disk_queue"
	DiskBusy         Signal = "disk_busy"
	DiskReadLatency  Signal = "disk_read_latency"
	DiskWriteLatency Signal = "disk_write_latency"
	ReadLatency      Signal = "read_latency"
	EngineReadBytes  Signal = "engine_read_bytes"
	EngineDisk       Signal = "engine_disk"
	DriveTemperature Signal = "drive_temperature"
	DriveWear        Signal = "drive_wear"
	DriveWarning     Signal = "drive_warning"
	DriveMediaErrors Signal = "drive_media_errors"
	RAIDRebuild      Signal = "raid_rebuild"
	RAIDScrub        Signal = "raid_scrub"
	RAIDDegraded     Signal = "raid_degraded"
)

// The signals of the network.
const (
	TCPRetransmits     Signal = "tcp_retransmits"
	TCPRetransmitShare Signal = "tcp_retransmit_share"
	TCPErrors          Signal = "tcp_errors"
	NetErrors          Signal = "net_errors"
	RDMARetransmits    Signal = "rdma_retransmits"
	RDMAErrors         Signal = "rdma_errors"
	FabricRTT          Signal = "fabric_rtt"
)

// The signals for metrics that the catalogue does not know. The device is the metric's name and labels.
const (
	OtherGauge Signal = "other_gauge"
	OtherRate  Signal = "other_rate"
)

// The tiers of CacheHits, which may be added.
const (
	TierLocal    = "local"    // the engine's own KV memory
	TierExternal = "external" // whatever lies behind it: host memory, a disk, a remote store
)

// A Unit is what a signal's values count.
type Unit string

// The units.
const (
	Count       Unit = ""
	Share       Unit = "share" // from 0 to 1; for a yes or no, the mean is the share of the time
	PerSecond   Unit = "/s"
	Millis      Unit = "ms"
	Bytes       Unit = "B"
	BytesPerSec Unit = "B/s"
	Cores       Unit = "cores"
	Megahertz   Unit = "MHz"
	Watts       Unit = "W"
	Celsius     Unit = "°C"
)

// A Kind says how a signal's values come about, and so how they are averaged.
type Kind string

// The kinds.
const (
	// A Gauge is read at the end of its interval. It is averaged over time.
	Gauge Kind = "gauge"
	// A Rate is a counter's change over the interval, per second. It is averaged over time.
	Rate Kind = "rate"
	// A Ratio is one counter's change over another's, which is its weight. With no events it has no value.
	Ratio Kind = "ratio"
	// A Distribution is a ratio that also keeps a histogram of its events.
	Distribution Kind = "distribution"
)

// Info describes a signal.
type Info struct {
	Signal Signal
	// Group is engine, gpu, cpu, storage, network or other.
	Group   string
	Kind    Kind
	Unit    Unit
	Meaning string
}

// Catalogue lists every signal, in the order in which they are shown.
var Catalogue = []Info{
	{EngineRunning, "engine", Gauge, Count, "Requests being served"},
	{EngineWaiting, "engine", Gauge, Count, "Requests in the engine's queue"},
	{EngineTTFT, "engine", Ratio, Millis, "Mean time to the first token, by the engine's clock"},
	{EngineQueueTime, "engine", Ratio, Millis, "Mean time in the queue, of the requests that finished"},
	{EnginePrefill, "engine", Ratio, Millis, "Mean prefill time, of the requests that finished"},
	{PromptTokens, "engine", Rate, PerSecond, "Prompt tokens, by the engine's count"},
	{OutputTokens, "engine", Rate, PerSecond, "Generated tokens, by the engine's count"},
	{KVUse, "engine", Gauge, Share, "KV memory that running requests hold, in the fullest rank"},
	{CacheHits, "engine", Ratio, Share, "Prompt tokens found in a cache tier, of all that were looked up"},
	{ExternalHits, "engine", Ratio, Share, "The external tier's part of the prompt tokens, by the store that held them"},
	{Preemptions, "engine", Rate, PerSecond, "Running requests that lost their KV memory"},
	{SpecAcceptance, "engine", Ratio, Share, "Draft tokens that were accepted"},
	{SpecAcceptRate, "engine", Gauge, Share, "The same, from an engine that gives only its own running figure"},
	{TierReadTime, "engine", Distribution, Millis, "Time that a request spent reading KV blocks from storage"},

	{GPUUse, "gpu", Gauge, Share, "Time with a kernel running"},
	{GPUMemoryBusy, "gpu", Gauge, Share, "Time with memory being read or written"},
	{GPUMemoryUsed, "gpu", Gauge, Bytes, "Memory in use"},
	{GPUClock, "gpu", Gauge, Megahertz, "Clock of the multiprocessors"},
	{GPUMemoryClock, "gpu", Gauge, Megahertz, "Clock of the memory"},
	{GPUPower, "gpu", Gauge, Watts, "Power drawn"},
	{GPUTemperature, "gpu", Gauge, Celsius, "Temperature"},
	{GPUThrottlePower, "gpu", Gauge, Share, "Slowed by the power cap or the power brake"},
	{GPUThrottleThermal, "gpu", Gauge, Share, "Slowed by heat"},
	{GPUThrottleOther, "gpu", Gauge, Share, "Slowed by the hardware, for either reason"},

	{CPUCount, "cpu", Gauge, Cores, "Processors of the host"},
	{CPUBusy, "cpu", Ratio, Share, "Processor time that was not idle, iowait or stolen"},
	{CPUIOWait, "cpu", Ratio, Share, "Processor time idle with I/O outstanding"},
	{CPUSteal, "cpu", Ratio, Share, "Processor time that the hypervisor gave to others"},
	{CPUEngine, "cpu", Rate, Cores, "Used by the engine's process and its children"},
	{CPUEngineWait, "cpu", Rate, Cores, "The engine's threads that were ready to run and had no processor"},
	{CPUClient, "cpu", Rate, Cores, "Used by Assay"},
	{CPUOther, "cpu", Rate, Cores, "Used by everything but the engine and Assay"},
	{PressureCPU, "cpu", Rate, Share, "Time in which some task waited for a processor"},
	{PressureIO, "cpu", Rate, Share, "Time in which some task waited for I/O"},
	{PressureMemory, "cpu", Rate, Share, "Time in which some task waited for memory"},
	{MemoryAvailable, "cpu", Gauge, Bytes, "Memory available without swapping"},

	{DiskReads, "storage", Rate, PerSecond, "Reads completed"},
	{DiskWrites, "storage", Rate, PerSecond, "Writes completed"},
	{DiskReadBytes, "storage", Rate, BytesPerSec, "Bytes read"},
	{DiskWriteBytes, "storage", Rate, BytesPerSec, "Bytes written"},
	{DiskReadSize, "storage", Ratio, Bytes, "Mean size of a read"},
	{DiskQueue, "storage", Rate, Count, "Mean number of requests outstanding"},
	{DiskBusy, "storage", Rate, Share, "Time with a request outstanding"},
	{DiskReadLatency, "storage", Ratio, Millis, "Mean time of a read, with its queueing"},
	{DiskWriteLatency, "storage", Ratio, Millis, "Mean time of a write, with its queueing"},
	{ReadLatency, "storage", Distribution, Millis, "Time of single reads, from an exported histogram or the read probe"},
	{EngineReadBytes, "storage", Rate, BytesPerSec, "Bytes that the engine's processes fetched from block devices"},
	{EngineDisk, "storage", Gauge, Share, "The engine has a file open or mapped on this disk"},
	{DriveTemperature, "storage", Gauge, Celsius, "Temperature of the drive"},
	{DriveWear, "storage", Gauge, Share, "Rated endurance that is used up"},
	{DriveWarning, "storage", Gauge, Share, "The drive reports a critical SMART warning"},
	{DriveMediaErrors, "storage", Gauge, Count, "Media errors in the drive's life"},
	{RAIDRebuild, "storage", Gauge, Share, "The array is recovering, resyncing or reshaping"},
	{RAIDScrub, "storage", Gauge, Share, "The array is being checked"},
	{RAIDDegraded, "storage", Gauge, Count, "Members that the array lacks"},

	{TCPRetransmits, "network", Rate, PerSecond, "Segments sent again"},
	{TCPRetransmitShare, "network", Ratio, Share, "Segments sent again, over those sent"},
	{TCPErrors, "network", Rate, PerSecond, "Bad segments, timeouts and overflows of a listen queue"},
	{NetErrors, "network", Rate, PerSecond, "Packets that an interface dropped or found faulty"},
	{RDMARetransmits, "network", Rate, PerSecond, "Sequence errors, acknowledgement timeouts and adaptive retransmits"},
	{RDMAErrors, "network", Rate, PerSecond, "Symbol, receive and link errors, discards, and drops for want of a buffer"},
	{FabricRTT, "network", Gauge, Millis, "Round trip to a storage target or another peer"},

	{OtherGauge, "other", Gauge, Count, "A gauge of another exporter"},
	{OtherRate, "other", Rate, PerSecond, "A counter of another exporter"},
}

var places = func() map[Signal]int {
	places := make(map[Signal]int, len(Catalogue))
	for i, info := range Catalogue {
		places[info.Signal] = i
	}
	return places
}()

// Info describes the signal. One from a later release is taken for a gauge with no unit.
func (s Signal) Info() Info {
	if i, ok := places[s]; ok {
		return Catalogue[i]
	}
	return Info{Signal: s, Group: "other", Kind: Gauge}
}

func (s Signal) place() int {
	if i, ok := places[s]; ok {
		return i
	}
	return len(Catalogue)
}
