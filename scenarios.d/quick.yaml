# A first look at any server, a small CPU engine included. Time bounds it, and not a count of requests.
description: One user for 20 seconds, for a first answer on any server
phases:
  - name: quick
    duration: 20s
    workload: {input_tokens: 64, output_tokens: 16}
    arrival: {concurrency: 1}
