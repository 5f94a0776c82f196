# A faster server is no gain if its answers changed. This keeps the answers, so that two runs can be
# compared. Each prompt is sent twice, which shows how far a server disagrees with itself. Pass
# --dataset FILE to use your own prompts.
description: Whether the same prompts get the same answers
temperature: 0
phases:
  - name: agreement
    requests: 100
    workload:
      output_tokens: 64
      natural_stop: true # Text forced past the model's own end says little.
    arrival: {concurrency: 1} # Batching alone can change an answer.
    agreement: {repeats: 2}
