# Retrieval-augmented answers: a long prompt of retrieved passages, new each time, and a short
# answer. Prefill dominates. It needs a context of 8,192 tokens.
description: Long uncached prompts with short answers, at a steady rate
phases:
  - name: rag
    requests: 200
    workload:
      input_tokens: {distribution: normal, mean: 4000, stddev: 1000, min: 1000, max: 7000}
      output_tokens: {distribution: uniform, min: 64, max: 256}
    arrival: {rate: 2}
    cache: cold
    objectives: {ttft: 2s, itl: 50ms}
