# Raises the rate until too many requests miss the objectives, then narrows in on the highest rate
# that meets them. Give your own with --slo ttft=300ms,itl=30ms.
description: The highest request rate that meets the objectives
phases:
  - name: capacity
    duration: 20s # at each rate
    workload: {input_tokens: 512, output_tokens: 128}
    objectives: {ttft: 1s, itl: 50ms, share: 0.95}
    search: {by: rate, from: 2, to: 512, precision: 0.1, max_steps: 12}
