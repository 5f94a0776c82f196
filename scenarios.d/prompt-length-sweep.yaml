# How TTFT grows with the prompt, with nothing cached and nothing queued. It needs a context of
# 8,192 tokens. For other points, pass --input-tokens 1000,16000,64000.
description: Time to first token from 128 to 8,000 input tokens
phases:
  - name: length
    requests: 20 # at each point
    workload: {output_tokens: 16}
    arrival: {concurrency: 1}
    cache: cold
    sweep:
      input_tokens: [128, 512, 1024, 2048, 4096, 8000]
