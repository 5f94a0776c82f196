# Every key of the format. Later releases must go on reading this file as every-key.json says.
name: every-key
description: "Each key: at least once"
seed: 18446744073709551615
api: completions
temperature: 0.7
limits: {requests_per_minute: 600, tokens_per_minute: 1_000_000, total_tokens: 5.0e+7, total_cost: 12.5}
price: {input: 0.5, cached_input: 0.05, output: 1.5}
defaults:
  requests: 200
  objectives: &objectives {ttft: 500ms, itl: 50ms}
phases:
  - name: closed
    warmup: 0
    rounds: 5
    drain: 1m
    workload:
      input_tokens: {distribution: normal, mean: 500, stddev: 50.5, min: 100, max: 900}
      output_tokens: {distribution: lognormal, median: 100, sigma: 0.5}
      turns: {distribution: uniform, min: 1, max: 4}
      natural_stop: true
    arrival:
      concurrency: 8
      together: true
      think_time: {distribution: exponential, mean: 2s}
      cancel: {share: 0.1, after_tokens: 5}
      connections: new
      idle: 30s
    objectives: {<<: *objectives, e2e: 10s, share: 0.9}
  - name: mixed
    duration: 30s
    workload:
      output_tokens: 32
      mix:
        - {name: short, weight: 3, input_tokens: 64}
        - input_tokens: {distribution: constant, value: 2000}
          output_tokens: 256
          turns: 2
    arrival:
      rate: 5
      process: gamma
      burstiness: 0.25
      concurrency: 64
      burst: {size: 32, every: 5s}
      think_time: {distribution: uniform, min: 1s, max: 3s}
      cancel: {share: 1, after: 500ms}
    cache: {state: warm, shared_prefix: 0.8, groups: 8, zipf: 1.1, reset: true}
  - name: ramp
    duration: 1m30s
    arrival: {ramp: {from: 1, to: 20, of: concurrency}, think_time: 2s}
  - name: rate-steps
    arrival: {steps: [{rate: 5, duration: 10s}, {rate: 0.5, duration: 5s}], process: constant}
  - name: user-steps
    arrival: {steps: [{concurrency: 1, duration: 10s}, {concurrency: 4, duration: 10s}]}
  - workload: {dataset: prompts.txt, too_long: clip}
    agreement: {repeats: 3}
  - workload: {trace: trace.jsonl, speedup: 2, window: {from: 10m, to: 20m}, time_unit: ms, block_size: 512, too_long: skip}
  - cache: {state: evicted, working_set: 100000}
    sweep: {concurrency: [1, 2, 4]}
  - cache: evicted
    sweep: {working_set: [1000, 2000]}
  - sweep: {rate: [0.5, 1]}
    cache: {state: warm, pool: 4}
  - sweep: {input_tokens: [128, 256]}
  - sweep: {output_tokens: [16, 32]}
  - name: capacity
    search: {by: concurrency, from: 2, to: 64, precision: 0.2, max_steps: 8}
  - cache: engine-cold
    engine: {restart: "systemctl restart engine", times: 3, weights: model.gguf, drop_page_cache: true}
  - cache: engine-cold
    engine:
      stop: ./stop
      start: |
        ./start --port 8000 &
  - cache: engine-cold
    engine: {unload: true, if_possible: true}
