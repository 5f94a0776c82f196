# The stable service gets this load too, beside its users'.
name: rollout
phases:
  - name: light
    requests: 200
    arrival:
      concurrency: 4
    workload:
      input_tokens: 512
      output_tokens: 32
