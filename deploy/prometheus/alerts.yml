# Alerts for assay watch. At the default --every 5m, a wait of 11m means three checks in a row.
groups:
  - name: assay-watch
    rules:
      # Set this to your own objective.
      - alert: AssayTTFTHigh
        expr: max without (too_few, estimated) (assay_watch_ttft_seconds{percentile="p95"}) > 2
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "TTFT p95 of phase {{ $labels.phase }} is {{ $value | humanizeDuration }}."

      # Half as slow again as the day before, and by more than 10 ms.
      - alert: AssayTTFTRegressed
        expr: |
          max without (too_few, estimated) (assay_watch_ttft_seconds{percentile="p50"})
            > 0.01 + 1.5 * max without (too_few, estimated) (quantile_over_time(0.5, assay_watch_ttft_seconds{percentile="p50"}[1d] offset 30m))
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "TTFT p50 of phase {{ $labels.phase }} has risen to {{ $value | humanizeDuration }}."

      # Where replies are not streamed, as of embeddings and rerank, these two take their place.
      - alert: AssayE2EHigh
        expr: max without (too_few, estimated) (assay_watch_e2e_seconds{percentile="p95"}) > 10
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "E2E p95 of phase {{ $labels.phase }} is {{ $value | humanizeDuration }}."

      - alert: AssayE2ERegressed
        expr: |
          max without (too_few, estimated) (assay_watch_e2e_seconds{percentile="p50"})
            > 0.01 + 1.5 * max without (too_few, estimated) (quantile_over_time(0.5, assay_watch_e2e_seconds{percentile="p50"}[1d] offset 30m))
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "E2E p50 of phase {{ $labels.phase }} has risen to {{ $value | humanizeDuration }}."

      # Single reads, from --read-probe or an exported histogram. 20 ms suits flash, not disks.
      - alert: AssayStorageReadP99High
        expr: max without (too_few, phase) (assay_watch_storage_read_p99_seconds{signal="read_latency"}) > 0.02
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "The p99 of storage reads is {{ $value | humanizeDuration }}."

      # A warm phase that misses, or a cold one that hits.
      - alert: AssayCacheRefuted
        expr: assay_watch_cache_verdict{verdict="refuted"} == 1
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "The cache state of phase {{ $labels.phase }} is refuted."

      # A check in which only some requests fail still ends ok.
      - alert: AssayRequestsFailing
        expr: assay_watch_error_ratio > 0.01
        for: 11m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests of phase {{ $labels.phase }} fail."

      # Such checks give no latencies, so the rules on those are silent meanwhile.
      - alert: AssayWatchFailing
        expr: assay_watch_check_success == 0
        for: 11m
        labels: {severity: critical}
        annotations:
          summary: "Checks do not end ok. assay watch --trend gives the reason."

      # A check hangs, as on a server that accepts requests and never answers.
      - alert: AssayWatchStale
        expr: assay_watch_stale == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A check is overdue, and the last figures are withdrawn."

      # The job's name is that of prometheus.yml.
      - alert: AssayWatchDown
        expr: up{job="assay-watch"} == 0 or absent(up{job="assay-watch"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The watch cannot be scraped."
