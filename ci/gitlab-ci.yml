# Copy this into .gitlab-ci.yml. The baseline is kept in the project's package registry. See docs/ci.md.
# Set GATE_URL, and the masked variables GATE_SIGNING_KEY, ASSAY_KEY_PASSWORD and OPENAI_API_KEY.
assay:
  image: golang:1.26
  resource_group: assay # two jobs at once would load the same server
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    ASSAY_REPOSITORY: https://github.com/assay/assay.git # or your copy of it
    ASSAY_REF: main # better, a tag
    BASELINE_STORE: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/assay/1/baseline.tar.gz
    GATE_SCENARIO: perf/scenario.yaml
    GATE_POLICY: perf/policy.yaml
    GATE_ARGS: --label=commit=$CI_COMMIT_SHA
    GATE_BASELINE: baseline
    GATE_TRUSTED_KEYS: perf/keys
  script:
    - git clone --depth 1 --branch "$ASSAY_REF" "$ASSAY_REPOSITORY" assay
    - go build -C assay -o "$CI_PROJECT_DIR/assay/bin/assay" ./cmd/assay
    - export PATH="$CI_PROJECT_DIR/assay/bin:$PATH"
    - |
      if curl -fsSL --header "JOB-TOKEN: $CI_JOB_TOKEN" --output baseline.tar.gz "$BASELINE_STORE"; then
        mkdir baseline
        tar -xzf baseline.tar.gz -C baseline
      fi
    # Any verdict but a pass ends the job here, so the candidate is not promoted.
    - bash assay/ci/gate.sh
    - tar -czf candidate.tar.gz -C assay-out/candidate .
    - |
      curl -fsS --header "JOB-TOKEN: $CI_JOB_TOKEN" --upload-file candidate.tar.gz "$BASELINE_STORE"
  artifacts:
    when: always
    paths: [assay-out]
    reports:
      junit: assay-out/verdict/junit.xml
