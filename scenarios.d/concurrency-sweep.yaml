# The curve of throughput against latency. For other points, pass --concurrency 1,8,64,256.
description: Latency and throughput from 1 to 64 users
phases:
  - name: users
    duration: 20s # at each point
    workload: {input_tokens: 512, output_tokens: 128}
    sweep:
      concurrency: [1, 2, 4, 8, 16, 32, 64]
