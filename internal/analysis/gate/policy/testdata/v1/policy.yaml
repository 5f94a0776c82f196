# Every key of version 1. Later releases must read this file as this one does: never edit it.
version: 1
tolerance: 7.5%
min_difference: 1ms
error_rate_tolerance: 0.5%
token_tolerance: 2%
run_noise: 3%
default_rules: false
rules:
  - {phase: "cold*", metric: ttft, statistic: [p50, p99], tolerance: 150%, min_difference: 0.02s}
  - metric: e2e
  - metric: throughput
    tolerance: 5%
objectives:
  - {metric: ttft, statistic: p95, max: 1.5s}
  - {metric: error_rate, max: 0%}
  - {metric: goodput, min: 99%}
  - {metric: throughput, min: 500 tokens/s}
  - {phase: search, metric: capacity, min: 32 users}
agreement:
  min_common_share: 50%
  max_drop_beyond_self: 25%
  max_score_drop: 2%
  min_score: 80%
signers:
  keys: [keys/vendor.pub, env://CUSTOMER_KEY]
  identities:
    - {subject: ci@example.com, issuer: "https://issuer.example.com"}
    - {subject_regexp: '.*@example\.com', issuer_regexp: "https://.*"}
  threshold: 2
  trusted_root: trusted_root.json
  require_log: true
  require_timestamp: true
expect:
  model: "org/model-*"
  engine: vllm
  engine_version: 0.10
  labels: {commit: 0012e45}
max_age: 30d
allow: [plan, input_tokens, output_tokens]
