<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="assay gate" tests="11" failures="5" errors="2" skipped="3">
  <testsuite name="assay gate" tests="11" failures="5" errors="2" skipped="3">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="baseline" value="sha256:9f6407927e9df80ff6cba9eebcaafa64713871a768b2af350f3fae19bc9a8529"></property>
      <property name="candidate" value="sha256:a87328d51830e842fc73598f888fcdf22300a695aac816e0460892b87e165c93"></property>
      <property name="policy" value="sha256:4d780f7f9c509b99c8b89775185b1dcede9efd9bc02735c82f19cdab0e0cf877"></property>
      <property name="note" value="fallback in cold: Where the samples are too few for p95, p90 is judged instead."></property>
      <property name="note" value="fallback in cold: Where the samples are too few for p99, p90 is judged instead."></property>
      <property name="note" value="fallback in cold: Where the samples are too few for p99, p95 is judged instead."></property>
    </properties>
    <testcase classname="gate.cold" name="ttft_ms p50">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">baseline 11.7 ms, candidate 66.8 ms, change +473%, interval +372 to +602, limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="ttft_ms p95">
      <failure type="regressed" message="Too few samples for p95, so p90 stands in. Beyond the tolerance, and surely worse.">baseline 14.3 ms, candidate 72.5 ms, change +409%, interval +246 to +494, limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="ttft_ms p99">
      <skipped message="Too few samples for p99, so p90 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p50">
      <error type="uncertain" message="The tolerance here is the smallest difference, 0.25 ms. Within the tolerance, but not surely. About 9558 more rounds would settle it.">baseline 1.20 ms, candidate 1.10 ms, change -8.6%, interval -99.9 to &gt;99999, limit +10%</error>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p95">
      <error type="uncertain" message="Beyond the tolerance, but that may be noise. About 51 more rounds would settle it.">baseline 4.97 ms, candidate 7.83 ms, change +57.3%, interval -41.1 to +171, limit +10%</error>
    </testcase>
    <testcase classname="gate.cold" name="itl_ms p99">
      <skipped message="Too few samples for p99, so p95 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p50">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">baseline 14.5 ms, candidate 70.3 ms, change +385%, interval +298 to +491, limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p95">
      <failure type="regressed" message="Too few samples for p95, so p90 stands in. Beyond the tolerance, and surely worse.">baseline 20.0 ms, candidate 79.4 ms, change +298%, interval +145 to +547, limit +10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="e2e_ms p99">
      <skipped message="Too few samples for p99, so p90 stands in. Another rule judges that."></skipped>
    </testcase>
    <testcase classname="gate.cold" name="output_tokens_per_s">
      <failure type="regressed" message="Beyond the tolerance, and surely worse.">baseline 190, candidate 42.2, change -77.7%, interval -79.8 to -75.5, limit -10%</failure>
    </testcase>
    <testcase classname="gate.cold" name="error_rate">
      <system-out>baseline 0%, candidate 0%, change 0.0 pt, interval -11.7 to +11.7, limit +1 pt. No request failed.</system-out>
    </testcase>
  </testsuite>
</testsuites>
