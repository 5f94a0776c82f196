# Copy this into .gitlab-ci.yml. The history is kept in the project's package registry. See docs/ci.md.
# Set GATE_URL, and the masked variables GATE_SIGNING_KEY, ASSAY_KEY_PASSWORD, OPENAI_API_KEY and GATE_COMMENT_TOKEN.
assay:
  image: golang:1.26
  resource_group: assay # two jobs at once would load the same server, and write the same history
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0" # to find the merge base
    ASSAY_REPOSITORY: https://github.com/assay/assay.git # or your copy of it
    ASSAY_REF: main # better, a tag
    HISTORY_STORE: $CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/assay/1/history.tar.gz
    GATE_SCENARIO: perf/scenario.yaml
    GATE_POLICY: perf/policy.yaml
    GATE_HISTORY: assay-history
    GATE_FAIL_ON_INCONCLUSIVE: "true"
    GATE_TRUSTED_KEYS: perf/keys
    GATE_OUTPUTS: assay/outputs
  script:
    # Deploy this commit to GATE_URL here.
    - git clone --depth 1 --branch "$ASSAY_REF" "$ASSAY_REPOSITORY" assay
    - bash assay/ci/build.sh assay/bin
    - export PATH="$CI_PROJECT_DIR/assay/bin:$PATH"
    # The target's commit is set only where the pipeline runs on the result of merging.
    - export GATE_BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" GATE_PULL_REQUEST="$CI_MERGE_REQUEST_IID"
    - bash assay/ci/history-package.sh fetch "$GATE_HISTORY" "$HISTORY_STORE"
    - bash assay/ci/gate.sh && status=0 || status=$?
    - if grep -qx history-changed=true "$GATE_OUTPUTS"; then bash assay/ci/history-package.sh store "$GATE_HISTORY" "$HISTORY_STORE"; fi
    - exit "$status"
  artifacts:
    when: always
    paths: [assay-out]
    reports:
      junit: assay-out/verdict/junit.xml
