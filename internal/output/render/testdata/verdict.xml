<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="assay gate" tests="12" failures="2" errors="1" skipped="3">
  <testsuite name="assay gate" tests="12" failures="2" errors="1" skipped="3">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="baseline" value="sha256:old"></property>
      <property name="candidate" value="sha256:new"></property>
      <property name="policy" value="sha256:8e5d00b4cd88b3f10a94930b5e67fc7351cc61ab7ba3e4a8d9e2ca2f6951115a"></property>
      <property name="note" value="drift-unmeasured: Drift between these two separate runs is unmeasured, and could pass for a change. A duel, several baselines or the policy&#39;s run_noise allows for it."></property>
      <property name="note" value="fallback in cold: Where the samples are too few for p99, p95 is judged instead."></property>
    </properties>
    <testcase classname="gate.cold" name="ttft_ms p50">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">TTFT p50: 98.8 → 141 ms, +43% (+41 to +45), limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="ttft_ms p95">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">TTFT p95: 107 → 153 ms, +42% (+40 to +45), limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="ttft_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p50">
      <system-out>ITL p50: 20.2 → 21.9 ms, +8.4% (+7.0 to +9.8), limit +10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p95">
      <error type="uncertain" message="Within the tolerance, but not surely. About 28 more rounds would settle it.">ITL p95: 22.1 → 23.7 ms, +7% (+5 to +11), limit +10%</error>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p50">
      <system-out>E2E p50: 1,998 → 2,009 ms, +0.6% (-1.6 to +2.4), limit +10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p95">
      <system-out>E2E p95: 2,167 → 2,154 ms, -0.6% (-1.9 to +0.7), limit +10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="output_tokens_per_s">
      <system-out>output tokens/s: 399 → 399, 0.0% (-1.7 to +1.7), limit -10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="error_rate">
      <system-out>error rate: 0% → 0%, 0.0 pt, limit +1 pt. No request failed.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p95 objective">
      <system-out>E2E p95: 2,154 ms (2,149 to 2,171), objective max 3,000 ms. Surely within the objective.</system-out>
    </testcase>
  </testsuite>
</testsuites>
