package diagnose

import "github.com/assay/assay/internal/evidence/telemetry"

// A suspect is a cause that could be named, with its test and its advice.
type suspect struct {
	code  Code
	title string
	// part is the only one that it can slow, if it cannot slow both.
	part Part
	test func(*symptom) finding
	// effects lists the causes that this one brings about, and so outranks in the same phase.
	effects []Code
	// unless lists the causes that would account for it. Where one is named, it is not.
	unless []Code
	// Without any of its signals it cannot be seen, and missing says what would give them.
	signals []telemetry.Signal
	missing string
	// unseen, if set, says why a phase that has no symptom still cannot rule it out.
	unseen   func(*phase) string
	check    string
	remedies []remedy
}

const (
	needsEngine  = "This needs the engine's Prometheus metrics."
	needsPrefill = "This needs the server's stage times, or its Prometheus metrics of prefill."
	needsKV      = "This needs the engine's metrics of KV use and preemptions."
	needsHost    = "This needs the server's node_exporter, or a run on the server itself."
	needsDisk    = "This needs the read latency of the server's disks, from its node_exporter or a run on the server itself."
	needsGPU     = "This needs the GPU's clocks and throttle reasons, from dcgm-exporter or nvidia-smi on the server."
	needsFabric  = "This needs the server's RDMA counters, or the round trip to its storage target."
)

var (
	diskSignals  = []telemetry.Signal{telemetry.TierReadTime, telemetry.DiskReadLatency, telemetry.ReadLatency, telemetry.EngineReadBytes}
	otherRelease = release.change("Try another release of the engine, whose kernels may suit the model better.")
	slowStorage  = []Code{StorageLatency}
)

var suspects = []suspect{
	{
		code: Client, title: "The client held requests back or read them late", test: client,
		check: "Run `assay selftest` on the client, and watch `pidstat -u 1` there during a run.",
		remedies: []remedy{
			say("Give Assay cores of its own, or split the load over several machines with --shard."),
		},
	},
	{
		code: Overload, title: "Arrivals outran completions", part: FirstToken, test: overload, effects: []Code{Queueing, Client},
		check: "Find the rate that the server sustains with `assay run capacity`.",
		remedies: []remedy{
			arrivalRate.lower("Lower the rate."),
			say("Add replicas."),
			say("Limit concurrency at the gateway and refuse the rest, so that the requests that are admitted stay quick."),
		},
	},
	{
		code: Queueing, title: "Requests waited for a place in the engine", part: FirstToken, test: queueing, unseen: (*phase).unseenQueue,
		check: "Run `assay run concurrency-sweep`: TTFT steps up where the places run out.",
		remedies: []remedy{
			places.raise("Use continuous batching with more places: llama.cpp's --parallel, vLLM's --max-num-seqs, OLLAMA_NUM_PARALLEL."),
			say("Set a concurrency limit that matches the places, and add replicas for the rest."),
		},
	},
	{
		code: LongPrompts, title: "Longer prompts took longer to prefill", part: FirstToken, test: longPrompts,
		check: "Run `assay run prompt-length-sweep` to see what a token of prompt costs.",
		remedies: []remedy{
			say("Shorten the prompts, or put what they share first so that the prefix cache serves it."),
			prefillChunk.raise("Raise the chunked-prefill size (vLLM's --max-num-batched-tokens), which lowers TTFT at the cost of ITL."),
			say("Send long prompts to replicas of their own."),
		},
	},
	{
		code: PrefixCacheMiss, title: "Prompts that were sent before missed the prefix cache", part: FirstToken, test: prefixCacheMiss,
		check: "Run `assay run cold-warm` against one replica, and `assay run kv-tiers` to see how much traffic a prompt survives.",
		remedies: []remedy{
			cacheMemory.raise("Against eviction, give the cache more memory or a further tier."),
			say("With several replicas, route by prefix or by session."),
		},
	},
	{
		code: SlowPrefill, title: "The same prompts took longer to prefill", part: FirstToken, test: slowPrefill,
		effects: []Code{Queueing, Overload, PrefillInterference},
		unless:  []Code{LongPrompts, PrefixCacheMiss, ColdStart, Network, StorageLatency, KVPressure, GPUThrottle, HostCPU},
		check:   "Run `assay duel` with --concurrency 1, which leaves out batching and drift, for one change at a time.",
		remedies: []remedy{
			prefillChunk.raise("Compute more of a prompt at once: llama.cpp's --ubatch-size and --batch-size, vLLM's --max-num-batched-tokens."),
			gpuLayers.raise("On a GPU, keep every layer there (llama.cpp's --n-gpu-layers)."),
			threads.raise("On a CPU, give prefill a thread for each core (llama.cpp's --threads-batch)."),
			modelFile.change("Try weights in another format: fewer bits help decode, and may slow prefill."),
			otherRelease,
		},
	},
	{
		code: ColdStart, title: "The engine was not yet warm", part: FirstToken, test: coldStart, effects: []Code{Queueing},
		check: "Run `assay run engine-cold-start --restart COMMAND`, with `iostat -x 1` on the server to see the weights being read.",
		remedies: []remedy{
			keepAlive.raise("Keep the model loaded (Ollama's keep_alive, a minimum of one replica)."),
			say("Send a warming request before a replica takes traffic."),
			say("Keep the weights and the compilation cache on a local disk."),
		},
	},
	{
		code: Network, title: "The network between client and server was slow", test: network,
		check: "Run `mtr` to the server, and `ss -ti` and `ethtool -S IFACE` at both ends for retransmits and drops.",
		remedies: []remedy{
			say("Measure from nearer the server, and keep connections open."),
			say("Mend the link that loses packets."),
			mtu.change("Make the MTU agree along the path."),
		},
	},
	{
		code: Fabric, title: "The fabric to the storage was slow or lossy", part: FirstToken, test: fabric, effects: []Code{StorageLatency, StorageQueue},
		signals: []telemetry.Signal{telemetry.RDMARetransmits, telemetry.RDMAErrors, telemetry.FabricRTT}, missing: needsFabric,
		check: "Run `ibstat`, `rdma statistic` and `ethtool -S IFACE` on the server and the target, and `assay probe` on a local and a remote path.",
		remedies: []remedy{
			mtu.change("Make the MTU agree from end to end."),
			say("Check flow control (PFC and ECN for RoCE), and replace the cable or port that counts errors."),
			firmware.change("Update the NIC's firmware."),
			cacheMemory.raise("Keep more of the cache in a local tier."),
		},
	},
	{
		code: StorageBackground, title: "Maintenance slowed the storage", part: FirstToken, test: storageBackground, effects: []Code{StorageLatency, StorageQueue},
		signals: []telemetry.Signal{telemetry.RAIDRebuild, telemetry.RAIDScrub}, missing: "No array was seen on the server. Snapshots and compactions are known only if they are given as events.",
		check: "Read `cat /proc/mdstat` or `zpool status`, and run `iostat -x 1` with the job on and off.",
		remedies: []remedy{
			say("Move rebuilds, scrubs, snapshots and compaction off peak."),
			say("Limit their rate, or give the engine's reads priority with storage QoS."),
		},
	},
	{
		code: StorageDevice, title: "The drive itself slowed down", part: FirstToken, test: storageDevice, effects: []Code{StorageLatency, StorageQueue},
		signals: []telemetry.Signal{telemetry.DriveTemperature, telemetry.DriveWarning, telemetry.DriveWear}, missing: "The drive's temperature and SMART state were not sampled.",
		check: "Run `nvme smart-log DEVICE` (nvme-cli) for throttling time, wear and warnings, and `nvme fw-log DEVICE`.",
		remedies: []remedy{
			say("Improve the drive's cooling."),
			firmware.change("Update its firmware."),
			say("Leave it spare capacity and trim it, which eases garbage collection; replace it if it is worn."),
		},
	},
	{
		code: StorageQueue, title: "The engine's reads queued behind other I/O", part: FirstToken, test: storageQueue, effects: slowStorage,
		signals: []telemetry.Signal{telemetry.DiskQueue}, missing: needsDisk,
		check: "Run `iostat -x 1` (aqu-sz, r_await) and `pidstat -d 1` to see whose I/O it is. The eBPF tool `biolatency -Q` adds the time in the host's own queue.",
		remedies: []remedy{
			say("Move the other I/O elsewhere, or bound it with storage QoS (cgroup io.max or io.latency)."),
			say("Limit the number of cold requests that read at once."),
			diskQueue.change("If the wait is in the host, tune the queue depth and the I/O scheduler, or bypass them with SPDK."),
			say("If it is in a remote target, give that more cores or queues, or add targets."),
		},
	},
	{
		code: StorageLatency, title: "Reads from the KV cache's storage were slow", part: FirstToken, test: storageLatency,
		signals: diskSignals, missing: needsDisk,
		check: "Run `assay probe` on the tier's path, and `iostat -x 1` or the eBPF tool `biolatency` during a run.",
		remedies: []remedy{
			cacheMemory.raise("Enlarge the local tier, so that fewer hits reach this storage."),
			say("Prefetch or warm the prefixes that are about to be used."),
			say("Limit the number of cold requests that read at once."),
		},
	},
	{
		code: KVPressure, title: "The KV cache was too small for the running requests", test: kvPressure, effects: []Code{Queueing, Overload, PrefillInterference, DecodeBound},
		signals: []telemetry.Signal{telemetry.KVUse, telemetry.Preemptions}, missing: needsKV,
		check: "Repeat `assay run` at half the concurrency, and watch `curl -s URL/metrics | grep -E 'preempt|retract'`: the count should stop rising.",
		remedies: []remedy{
			places.lower("Run fewer sequences at once (vLLM's --max-num-seqs)."),
			modelFile.lower("Use a smaller model, which leaves more memory for the KV cache and needs less for each token."),
		},
	},
	{
		code: PrefillInterference, title: "Streams paused while other prompts were prefilled", part: Stream, test: prefillInterference,
		check: "Repeat `assay run` with a small --input-tokens: the pauses should shrink with the prompts.",
		remedies: []remedy{
			prefillChunk.lower("Lower the chunked-prefill size (vLLM's --max-num-batched-tokens, llama.cpp's --batch-size), which lowers ITL at the cost of TTFT."),
			say("Prefill long prompts on replicas of their own."),
		},
	},
	{
		code: DecodeBound, title: "Each step of decode took longer", part: Stream, test: decodeBound, unless: []Code{HostCPU, GPUThrottle, Speculation},
		remedies: []remedy{otherRelease},
		check:    "Run `assay explain` with --weight-bytes and --memory-bandwidth, and `nvidia-smi dmon -s u` to see how busy the memory is.",
	},
	{
		code: Speculation, title: "Speculative decoding cost more than it saved", part: Stream, test: speculation,
		signals: []telemetry.Signal{telemetry.SpecAcceptance, telemetry.Preemptions}, missing: needsEngine,
		check: "Run `assay duel` with speculation on and off, on real prompts: synthetic text is drafted differently.",
		remedies: []remedy{
			drafting.lower("Keep speculative decoding for light to medium load, and turn it off above that."),
			draftLength.lower("Draft fewer tokens, or use a draft model that suits this traffic."),
		},
	},
	{
		code: GPUThrottle, title: "The GPU ran at a lower clock", test: gpuThrottle,
		signals: []telemetry.Signal{telemetry.GPUClock, telemetry.GPUThrottlePower, telemetry.GPUThrottleThermal}, missing: needsGPU,
		check: "Run `nvidia-smi -q -d PERFORMANCE,POWER,TEMPERATURE` under load.",
		remedies: []remedy{
			say("Against heat, improve the cooling."),
			powerLimit.raise("Against the power cap, raise it with nvidia-smi -pl if the supply allows."),
		},
	},
	{
		code: HostCPU, title: "The engine was short of processor time", test: hostCPU,
		signals: []telemetry.Signal{telemetry.CPUBusy, telemetry.CPUEngine}, missing: needsHost,
		check: "Run `pidstat -u 1` on the server to see who uses the processors, and the eBPF tool `runqlat` for the wait.",
		remedies: []remedy{
			say("Move the other work away, or give the engine cores of its own (taskset, a cpuset)."),
			threads.lower("Give the engine no more threads than it has cores."),
			say("Check a container's CPU limit."),
		},
	},
}
