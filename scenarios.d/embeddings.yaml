# An embedder has two jobs: a user's query, which must come back at once, and indexing, where only the
# rate counts. Each input fits a context of 256 tokens.
description: Embeddings of single queries, and of batches of passages
api: embeddings
phases:
  - name: query
    requests: 500
    workload: {input_tokens: 32, batch: 1}
    arrival: {concurrency: 4}
  - name: indexing
    requests: 200
    workload: {input_tokens: 200, batch: 16}
    arrival: {concurrency: 4}
