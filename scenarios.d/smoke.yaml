# A check that the endpoint streams and that Assay can time it. It takes seconds, and is too short
# for its percentiles to mean much.
description: A few short requests, to see that everything works
phases:
  - name: smoke
    requests: 10
    warmup: 2
    workload: {input_tokens: 64, output_tokens: 16}
    arrival: {concurrency: 2}
