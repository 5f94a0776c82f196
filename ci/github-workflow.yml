# Copy this to .github/workflows/. The history is kept on the branch assay-history. See docs/ci.md.
name: Performance gate

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      new-baseline:
        description: Accept this run as the anchor, without judging it
        type: boolean
        default: false

permissions:
  contents: write # to push the history
  pull-requests: write # to comment

jobs:
  gate:
    # Only main adds to the history, and a fork has no signing key.
    if: github.ref == 'refs/heads/main' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted # a quiet machine near the server
    concurrency: assay # two jobs at once would load the same server
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0 # to find the merge base
      - uses: actions/checkout@v5
        with:
          repository: assay/assay # or your copy of it
          ref: main # better, a commit
          path: assay
          persist-credentials: false

      # Deploy this commit to CANDIDATE_URL here.

      - name: Fetch the history
        run: bash assay/ci/history-branch.sh fetch assay-history assay-history

      - uses: ./assay
        id: assay
        with:
          url: ${{ vars.CANDIDATE_URL }}
          api-key: ${{ secrets.CANDIDATE_API_KEY }}
          scenario: perf/scenario.yaml
          policy: perf/policy.yaml
          history: assay-history
          new-baseline: ${{ inputs.new-baseline }}
          fail-on-inconclusive: true
          comment-token: ${{ github.token }}
          signing-key: ${{ secrets.ASSAY_SIGNING_KEY }}
          signing-key-password: ${{ secrets.ASSAY_KEY_PASSWORD }}
          trusted-keys: perf/keys

      - name: Store the history
        if: always() && steps.assay.outputs.history-changed == 'true'
        run: bash assay/ci/history-branch.sh store assay-history assay-history

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: assay
          path: assay-out
          if-no-files-found: ignore
