# Prompts are primed, pushed out by a working set of other prompts, and then measured. TTFT steps up
# from warm towards cold as the working set outgrows each tier of the cache: GPU memory, RAM, disk.
# Choose sizes on both sides of each tier, as in --working-set 100000,400000,1600000.
description: How much other traffic a cached prompt survives, tier by tier
defaults:
  requests: 10
  workload: {input_tokens: 4000, output_tokens: 8}
  arrival: {concurrency: 1}
phases:
  - name: cold # The slowest that it can be.
    cache: cold
  - name: warm # The fastest.
    cache: warm
  - name: evicted
    cache: evicted
    sweep:
      working_set: [50000, 200000, 800000] # tokens
