# promtool test rules alerts_test.yml. A sample is a minute.
rule_files: [alerts.yml]
tests:
  - name: three slow checks alert, and two do not
    interval: 1m
    input_series:
      - series: assay_watch_ttft_seconds{phase="cold", percentile="p95", too_few="true", estimated="false"}
        values: 1x9 3x30
      - series: assay_watch_ttft_seconds{phase="warm", percentile="p95", too_few="true", estimated="false"}
        values: 1x9 3x9 1x20
    alert_rule_test:
      - {alertname: AssayTTFTHigh, eval_time: 19m}
      - alertname: AssayTTFTHigh
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, phase: cold, percentile: p95}
            exp_annotations: {summary: TTFT p95 of phase cold is 3s.}

  - name: a doubled TTFT alerts, unless it is tiny
    interval: 1m
    input_series:
      - series: assay_watch_ttft_seconds{phase="cold", percentile="p50", too_few="false", estimated="false"}
        values: 0.2x59 0.4x30
      - series: assay_watch_ttft_seconds{phase="warm", percentile="p50", too_few="false", estimated="false"}
        values: 0.002x59 0.004x30
    alert_rule_test:
      - {alertname: AssayTTFTRegressed, eval_time: 59m}
      - alertname: AssayTTFTRegressed
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, phase: cold, percentile: p50}
            exp_annotations: {summary: TTFT p50 of phase cold has risen to 400ms.}

  - name: replies that are not streamed alert by E2E
    interval: 1m
    input_series:
      - series: assay_watch_e2e_seconds{phase="query", percentile="p50", too_few="false", estimated="false"}
        values: 0.2x59 0.4x30
      - series: assay_watch_e2e_seconds{phase="query", percentile="p95", too_few="false", estimated="false"}
        values: 1x59 12x30
    alert_rule_test:
      - {alertname: AssayE2EHigh, eval_time: 59m}
      - {alertname: AssayE2ERegressed, eval_time: 59m}
      - alertname: AssayE2EHigh
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, phase: query, percentile: p95}
            exp_annotations: {summary: E2E p95 of phase query is 12s.}
      - alertname: AssayE2ERegressed
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, phase: query, percentile: p50}
            exp_annotations: {summary: E2E p50 of phase query has risen to 400ms.}

  - name: slow reads alert once for a device, and a tier's time for whole requests does not
    interval: 1m
    input_series:
      - series: assay_watch_storage_read_p99_seconds{signal="read_latency", device="nvme0n1", phase="cold", too_few="true"}
        values: 0.001x9 0.05x20
      - series: assay_watch_storage_read_p99_seconds{signal="read_latency", device="nvme0n1", phase="warm", too_few="false"}
        values: 0.001x9 0.03x20
      - series: assay_watch_storage_read_p99_seconds{signal="tier_read_time", phase="warm", too_few="true"}
        values: 0.5x30
    alert_rule_test:
      - {alertname: AssayStorageReadP99High, eval_time: 19m}
      - alertname: AssayStorageReadP99High
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, signal: read_latency, device: nvme0n1}
            exp_annotations: {summary: The p99 of storage reads is 50ms.}

  - name: a refuted cache and failing requests
    interval: 1m
    input_series:
      - {series: 'assay_watch_cache_verdict{phase="warm", verdict="refuted"}', values: 1x20}
      - {series: 'assay_watch_cache_verdict{phase="cold", verdict="refuted"}', values: 0x20}
      - {series: 'assay_watch_cache_verdict{phase="cold", verdict="confirmed"}', values: 1x20}
      - {series: 'assay_watch_error_ratio{phase="warm"}', values: 0.1x20}
      - {series: 'assay_watch_error_ratio{phase="cold"}', values: 0x20}
    alert_rule_test:
      - alertname: AssayCacheRefuted
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, phase: warm, verdict: refuted}
            exp_annotations: {summary: The cache state of phase warm is refuted.}
      - alertname: AssayRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, phase: warm}
            exp_annotations: {summary: 10% of the requests of phase warm fail.}

  - name: a watch that fails, then hangs, then dies
    interval: 1m
    input_series:
      - {series: assay_watch_check_success, values: 1x9 0x19 stale}
      - {series: assay_watch_stale, values: 0x29 1x9 stale}
      - {series: 'up{job="assay-watch"}', values: 1x39 0x10}
    alert_rule_test:
      - {alertname: AssayWatchFailing, eval_time: 19m}
      - alertname: AssayWatchFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Checks do not end ok. assay watch --trend gives the reason.}
      - {alertname: AssayWatchStale, eval_time: 29m}
      - alertname: AssayWatchStale
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "A check is overdue, and the last figures are withdrawn."}
      - {alertname: AssayWatchDown, eval_time: 39m}
      - alertname: AssayWatchDown
        eval_time: 47m
        exp_alerts:
          - exp_labels: {severity: critical, job: assay-watch}
            exp_annotations: {summary: The watch cannot be scraped.}

  - name: a watch that was never scraped
    interval: 1m
    alert_rule_test:
      - alertname: AssayWatchDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: assay-watch}
            exp_annotations: {summary: The watch cannot be scraped.}
