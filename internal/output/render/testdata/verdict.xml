<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="assay gate" tests="12" failures="2" errors="1" skipped="3">
  <testsuite name="assay gate" tests="12" failures="2" errors="1" skipped="3">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="baseline" value="sha256:old"></property>
      <property name="candidate" value="sha256:new"></property>
      <property name="policy" value="sha256:ac3e8f56ee08bcf036dff893cea43e5dad8a62a20d59aca084094d8ee37c42ef"></property>
      <property name="note" value="drift-unmeasured: Drift between these two separate runs is unmeasured, and could pass for a change. A duel, several baselines or the policy&#39;s run_noise allows for it."></property>
      <property name="note" value="fallback in cold: Where the samples are too few for p99, p95 is judged instead."></property>
    </properties>
    <testcase classname="gate.cold" name="ttft_ms p50">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">baseline 98.8 ms, candidate 141 ms, change +43.1%, interval +41.5 to +44.7, limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="ttft_ms p95">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">baseline 107 ms, candidate 153 ms, change +42.3%, interval +40.2 to +44.7, limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="ttft_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p50">
      <system-out>baseline 20.2 ms, candidate 21.9 ms, change +8.4%, interval +7.0 to +9.8, limit +10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p95">
      <error type="uncertain" message="Within the tolerance, but not surely. About 28 more rounds would settle it.">baseline 22.1 ms, candidate 23.7 ms, change +7.4%, interval +4.5 to +11.1, limit +10%</error>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p50">
      <system-out>baseline 1,998 ms, candidate 2,009 ms, change +0.6%, interval -1.6 to +2.4, limit +10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p95">
      <system-out>baseline 2,167 ms, candidate 2,154 ms, change -0.6%, interval -1.9 to +0.7, limit +10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="output_tokens_per_s">
      <system-out>baseline 399, candidate 399, change 0.0%, interval -1.7 to +1.7, limit -10%. Surely within the tolerance.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="error_rate">
      <system-out>baseline 0%, candidate 0%, change 0.0 pt, interval -1.3 to +1.3, limit +1 pt. No request failed.</system-out>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p95 objective">
      <system-out>baseline -, candidate 2,154 ms, change -, interval 2,149 to 2,171, limit max 3,000 ms. Surely within the objective.</system-out>
    </testcase>
  </testsuite>
</testsuites>
