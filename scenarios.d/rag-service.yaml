# The three parts of a retrieval service under one load. Give each part's server as a --url, the generator's
# first. Behind one gateway that lists several models, copy this file and give each kind its model.
description: An embedder, a reranker and a generator at once, with figures for each
phases:
  - name: mixed
    requests: 600
    arrival: {concurrency: 8}
    workload:
      mix:
        - {name: query, api: embeddings, input_tokens: 32}
        - {name: passages, api: rerank, input_tokens: 200, batch: 16}
        - {name: answer, input_tokens: 1500, output_tokens: 200}
