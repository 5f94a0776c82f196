# What the first user pays. Ollama is asked to unload its model. For any other engine, pass a command:
#
#   assay run engine-cold-start --url URL --restart 'docker restart engine'
#
# With neither, the first phase is skipped and the report says so.
description: The first requests after a restart, after a silence, and on new connections
defaults:
  workload: {input_tokens: 256, output_tokens: 16}
  arrival: {concurrency: 1}
phases:
  - name: engine-cold # The time until the engine is ready, and its first three requests.
    requests: 9
    cache: engine-cold
    engine: {times: 3, if_possible: true}
  - name: steady # What the other phases are compared with.
    requests: 30
  - name: after-idle # Lengthen the silence to pass a server's idle time-out.
    requests: 3
    rounds: 3
    warmup: 0
    arrival: {idle: 10s}
  - name: new-connections # Connecting shows in send_lag_ms.
    requests: 30
    arrival: {connections: new}
