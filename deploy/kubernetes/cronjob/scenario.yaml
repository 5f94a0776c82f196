# A light load, enough for a gate.
name: check
phases:
  - name: light
    requests: 200
    arrival:
      concurrency: 4
    workload:
      input_tokens: 512
      output_tokens: 64
