# What the prefix cache is worth. The phases differ only in the cache, and each is checked against
# the server's own counts. It fits a context of 2,048 tokens; longer prompts (--input-tokens 4096)
# show a greater speed-up.
description: The same load on a cold and on a warm prefix cache
defaults:
  requests: 20
  workload: {input_tokens: 512, output_tokens: 16}
  # One request at a time: some engines keep only the last prompt warm.
  arrival: {concurrency: 1}
phases:
  - name: cold # No prompt starts like any before it, in this run or another.
    cache: cold
  - name: warm # The prompts are sent unmeasured first.
    cache: warm
