# Prompts that nearly fill a context of 32,768 tokens. Set --input-tokens to suit the model.
description: Very long prompts, alone and four at a time
defaults:
  workload: {input_tokens: 30000, output_tokens: 128}
  cache: cold
phases:
  - name: alone # The time to prefill one prompt.
    requests: 10
    warmup: 1
    arrival: {concurrency: 1}
  - name: crowded # One request's prefill now stalls the others' tokens: see chunk_gap_ms.
    requests: 20
    arrival: {concurrency: 4}
