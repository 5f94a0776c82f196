// Package telemetry holds what the engine and its hosts were doing during a run: the catalogue of
// signals, the format of telemetry.jsonl, and its reader. Package collect takes the samples.
package telemetry

// A Signal names one quantity, whatever source it came from.
type Signal string

// The engine's signals.
var (
	EngineRunning   = declare("engine_running", "engine", Gauge, Count, "Requests being served")
	EngineWaiting   = declare("engine_waiting", "engine", Gauge, Count, "Requests in the engine's queue")
	EngineTTFT      = declare("engine_ttft", "engine", Ratio, Millis, "Mean time to the first token, by the engine's clock")
	EngineQueueTime = declare("engine_queue_time", "engine", Ratio, Millis, "Mean time in the queue, of the requests that finished")
	EnginePrefill   = declare("engine_prefill_time", "engine", Ratio, Millis, "Mean prefill time, of the requests that finished")
	PromptTokens    = declare("prompt_tokens", "engine", Rate, PerSecond, "Prompt tokens, by the engine's count")
	OutputTokens    = declare("output_tokens", "engine", Rate, PerSecond, "Generated tokens, by the engine's count")
	KVUse           = declare("kv_use", "engine", Gauge, Share, "KV memory that running requests hold, in the fullest rank")
	CacheHits       = declare("cache_hits", "engine", Ratio, Share, "Prompt tokens found in a cache tier, of all that were looked up")
	ExternalHits    = declare("external_hits", "engine", Ratio, Share, "The external tier's part of the prompt tokens, by the store that held them")
	MediaHits       = declare("media_hits", "engine", Ratio, Share, "Images and audio found in the engine's cache of those, of all that were looked up")
	Preemptions     = declare("preemptions", "engine", Rate, PerSecond, "Running requests that lost their KV memory")
	SpecAcceptance  = declare("spec_acceptance", "engine", Ratio, Share, "Draft tokens that were accepted")
	SpecAcceptRate  = declare("spec_accept_rate", "engine", Gauge, Share, "The same, from an engine that gives only its own running figure")
	TierReadTime    = declare("tier_read_time", "engine", Distribution, Millis, "Time that a request spent reading KV blocks from storage")
	LMCacheHits     = declare("lmcache_hits", "engine", Ratio, Share, "Tokens that LMCache had, of those looked up in it, up to 10 s late")
	LMCacheReadTime = declare("lmcache_read_time", "engine", Ratio, Millis, "Mean time of a retrieval from LMCache, up to 10 s late")
)

// The signals of a GPU.
var (
	GPUUse             = declare("gpu_use", "gpu", Gauge, Share, "Time with a kernel running")
	GPUMemoryBusy      = declare("gpu_memory_busy", "gpu", Gauge, Share, "Time with memory being read or written")
	GPUMemoryUsed      = declare("gpu_memory_used", "gpu", Gauge, Bytes, "Memory in use")
	GPUClock           = declare("gpu_clock", "gpu", Gauge, Megahertz, "Clock of the multiprocessors")
	GPUMemoryClock     = declare("gpu_memory_clock", "gpu", Gauge, Megahertz, "Clock of the memory")
	GPUPower           = declare("gpu_power", "gpu", Gauge, Watts, "Power drawn")
	GPUTemperature     = declare("gpu_temperature", "gpu", Gauge, Celsius, "Temperature")
	GPUThrottlePower   = declare("gpu_throttle_power", "gpu", Gauge, Share, "Slowed by the power cap or the power brake")
	GPUThrottleThermal = declare("gpu_throttle_thermal", "gpu", Gauge, Share, "Slowed by heat")
	GPUThrottleOther   = declare("gpu_throttle_hardware", "gpu", Gauge, Share, "Slowed by the hardware, for either reason")
)

// The signals of a host's processors and memory.
var (
	CPUCount        = declare("cpu_count", "cpu", Gauge, Cores, "Processors of the host")
	CPUBusy         = declare("cpu_busy", "cpu", Ratio, Share, "Processor time that was not idle, iowait or stolen")
	CPUIOWait       = declare("cpu_iowait", "cpu", Ratio, Share, "Processor time idle with I/O outstanding")
	CPUSteal        = declare("cpu_steal", "cpu", Ratio, Share, "Processor time that the hypervisor gave to others")
	CPUEngine       = declare("cpu_engine", "cpu", Rate, Cores, "Used by the engine's process and its children")
	CPUEngineWait   = declare("cpu_engine_wait", "cpu", Rate, Cores, "The engine's threads that were ready to run and had no processor")
	CPUClient       = declare("cpu_client", "cpu", Rate, Cores, "Used by Assay")
	CPUOther        = declare("cpu_other", "cpu", Rate, Cores, "Used by everything but the engine and Assay")
	PressureCPU     = declare("pressure_cpu", "cpu", Rate, Share, "Time in which some task waited for a processor")
	PressureIO      = declare("pressure_io", "cpu", Rate, Share, "Time in which some task waited for I/O")
	PressureMemory  = declare("pressure_memory", "cpu", Rate, Share, "Time in which some task waited for memory")
	MemoryAvailable = declare("memory_available", "cpu", Gauge, Bytes, "Memory available without swapping")
)

// The signals of storage.
var (
	DiskReads        = declare("disk_reads", "storage", Rate, PerSecond, "Reads completed")
	DiskWrites       = declare("disk_writes", "storage", Rate, PerSecond, "Writes completed")
	DiskReadBytes    = declare("disk_read_bytes", "storage", Rate, BytesPerSec, "Bytes read")
	DiskWriteBytes   = declare("disk_write_bytes", "storage", Rate, BytesPerSec, "Bytes written")
	DiskReadSize     = declare("disk_read_size", "storage", Ratio, Bytes, "Mean size of a read")
	DiskQueue        = declare("disk_queue", "storage", Rate, Count, "Mean number of requests outstanding")
	DiskBusy         = declare("disk_busy", "storage", Rate, Share, "Time with a request outstanding")
	DiskReadLatency  = declare("disk_read_latency", "storage", Ratio, Millis, "Mean time of a read, with its queueing")
	DiskWriteLatency = declare("disk_write_latency", "storage", Ratio, Millis, "Mean time of a write, with its queueing")
	ReadLatency      = declare("read_latency", "storage", Distribution, Millis, "Time of single reads, from an exported histogram or the read probe")
	EngineReadBytes  = declare("engine_read_bytes", "storage", Rate, BytesPerSec, "Bytes that the engine's processes fetched from block devices")
	EngineDisk       = declare("engine_disk", "storage", Gauge, Share, "The engine has a file open or mapped on this disk")
	DriveTemperature = declare("drive_temperature", "storage", Gauge, Celsius, "Temperature of the drive")
	DriveWear        = declare("drive_wear", "storage", Gauge, Share, "Rated endurance that is used up")
	DriveWarning     = declare("drive_warning", "storage", Gauge, Share, "The drive reports a critical SMART warning")
	DriveMediaErrors = declare("drive_media_errors", "storage", Gauge, Count, "Media errors in the drive's life")
	RAIDRebuild      = declare("raid_rebuild", "storage", Gauge, Share, "The array is recovering, resyncing or reshaping")
	RAIDScrub        = declare("raid_scrub", "storage", Gauge, Share, "The array is being checked")
	RAIDDegraded     = declare("raid_degraded", "storage", Gauge, Count, "Members that the array lacks")
)

// The signals of the network.
var (
	TCPRetransmits     = declare("tcp_retransmits", "network", Rate, PerSecond, "Segments sent again")
	TCPRetransmitShare = declare("tcp_retransmit_share", "network", Ratio, Share, "Segments sent again, over those sent")
	TCPErrors          = declare("tcp_errors", "network", Rate, PerSecond, "Bad segments, timeouts and overflows of a listen queue")
	NetErrors          = declare("net_errors", "network", Rate, PerSecond, "Packets that an interface dropped or found faulty")
	RDMARetransmits    = declare("rdma_retransmits", "network", Rate, PerSecond, "Sequence errors, acknowledgement timeouts and adaptive retransmits")
	RDMAErrors         = declare("rdma_errors", "network", Rate, PerSecond, "Symbol, receive and link errors, discards, and drops for want of a buffer")
	FabricRTT          = declare("fabric_rtt", "network", Gauge, Millis, "Round trip to a storage target or another peer")
)

// The signals for metrics that the catalogue does not know. The device is the metric's name and labels.
var (
	OtherGauge = declare("other_gauge", "other", Gauge, Count, "A gauge of another exporter")
	OtherRate  = declare("other_rate", "other", Rate, PerSecond, "A counter of another exporter")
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

// Catalogue lists every signal, in the order in which they are declared and shown.
var Catalogue []Info

// places has each signal's index in the Catalogue.
var places = map[Signal]int{}

func declare(s Signal, group string, kind Kind, unit Unit, meaning string) Signal {
	places[s] = len(Catalogue)
	Catalogue = append(Catalogue, Info{s, group, kind, unit, meaning})
	return s
}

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
