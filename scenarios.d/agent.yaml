# Agents send a long system prompt and tool list with every step, then a little that is new. A few
# agents make most of the calls. Behind a load balancer, this shows whether routing follows the cache.
description: Long shared prefixes of uneven popularity, with short answers
phases:
  - name: agent
    requests: 300
    workload: {input_tokens: 6000, output_tokens: 96}
    arrival: {concurrency: 8}
    cache:
      state: warm
      shared_prefix: 0.9 # of each prompt
      groups: 4 # different prefixes
      zipf: 1.1 # the first is the most popular
