# Copy this to .github/workflows/. The baseline is kept on the branch assay-baseline. See docs/ci.md.
name: Performance gate

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      new-baseline:
        description: Make this run the baseline, without judging it
        type: boolean
        default: false

permissions:
  contents: write # to push the baseline

# Two jobs at once would load the same server.
concurrency: assay

jobs:
  gate:
    runs-on: self-hosted # a quiet machine near the server
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: assay/assay # or your copy of it
          ref: main # better, a commit
          path: assay
          persist-credentials: false

      - name: Fetch the baseline
        run: |
          if git fetch --depth 1 origin assay-baseline; then
            git -c core.autocrlf=false archive --prefix=baseline/ FETCH_HEAD | tar -x
          fi

      - uses: ./assay
        id: assay
        with:
          url: ${{ vars.CANDIDATE_URL }}
          api-key: ${{ secrets.CANDIDATE_API_KEY }}
          scenario: perf/scenario.yaml
          policy: perf/policy.yaml
          args: --label=commit=${{ github.sha }}
          baseline: baseline
          new-baseline: ${{ inputs.new-baseline }}
          signing-key: ${{ secrets.ASSAY_SIGNING_KEY }}
          signing-key-password: ${{ secrets.ASSAY_KEY_PASSWORD }}
          trusted-keys: perf/keys

      - name: Promote the candidate
        if: steps.assay.outputs.promote == 'true'
        env:
          CANDIDATE: ${{ steps.assay.outputs.candidate }}
        run: |
          export GIT_INDEX_FILE="$RUNNER_TEMP/baseline-index"
          git --work-tree="$CANDIDATE" -c core.autocrlf=false add --all --force
          commit=$(git -c user.name=assay -c user.email=assay@example.invalid commit-tree -m "Baseline of $GITHUB_SHA" "$(git write-tree)")
          git push --force origin "$commit:refs/heads/assay-baseline"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: assay
          path: assay-out
          if-no-files-found: ignore
