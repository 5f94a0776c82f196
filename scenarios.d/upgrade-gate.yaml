# Run this before and after a change and give both runs to `assay gate`, or give both servers to
# `assay duel`. Many short answers narrow the error enough for a quiet server to pass a 10% gate.
description: Cold and warm closed loops with enough requests for a regression gate
defaults:
  requests: 500
  workload: {input_tokens: 512, output_tokens: 32}
  arrival: {concurrency: 8}
phases:
  - name: cold # Prefill and decode.
    cache: cold
  - name: warm # The cache's hit path.
    cache: warm
