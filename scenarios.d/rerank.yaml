# A query with the passages that a search found for it. input_tokens is the length of one passage with
# the query, as a cross-encoder reads them.
description: Reranking 16 passages for each query
api: rerank
phases:
  - name: rerank
    requests: 300
    workload: {input_tokens: 200, batch: 16}
    arrival: {concurrency: 4}
