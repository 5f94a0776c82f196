# The whole load, which the shards divide among them.
name: sharded
phases:
  - name: steady
    duration: 2m
    arrival:
      rate: 20
    workload:
      input_tokens: 512
      output_tokens: 128
