# Each turn sends the conversation so far, with the server's real answers, so the prompt grows and
# most of it should be cached. The report has figures for each turn.
description: Conversations that carry the server's answers forward
phases:
  - name: conversations
    requests: 320
    workload:
      turns: {distribution: uniform, min: 3, max: 6}
      input_tokens: 128 # each turn's new text
      output_tokens: 128
    arrival:
      concurrency: 16
      think_time: {distribution: exponential, mean: 1s}
    cache: replay
