# Many requests at the same instant, on a server that is running and has their prefix cached. The
# rise in TTFT from the first phase to the second is the cost of queueing.
description: Sudden bursts on a warm server, beside the same requests evenly spaced
defaults:
  workload: {input_tokens: 1024, output_tokens: 64}
  cache: {state: warm, shared_prefix: 0.8}
phases:
  - name: even
    requests: 160
    arrival: {rate: 8, process: constant}
  - name: bursts # The same mean rate.
    requests: 320
    arrival:
      burst: {size: 32, every: 4s}
