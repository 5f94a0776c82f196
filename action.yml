name: Assay gate
description: Measure an OpenAI-compatible endpoint, and fail the job if it is worse than its baseline
branding: {icon: activity, color: gray-dark}

inputs:
  url:
    description: The candidate's URL
  scenario:
    description: A scenario file, or a shipped scenario's name
    default: upgrade-gate
  args:
    description: Further flags for assay run or assay duel, one argument on each line, as in --requests=200
  policy:
    description: A policy file
  baseline:
    description: The baseline's run folder, or several, one on each line. With none, only the policy's objectives are judged.
  history:
    description: A folder of earlier runs to judge by, in place of baseline. Unless base is set, the run is added to it.
  by:
    description: Labels that keep the history's runs apart, one on each line. Set them in args, as in --label=gpu=h100.
  keep:
    description: How many runs of the history stay whole. Older ones are thinned.
    default: "50"
  base:
    description: The commit that a pull request would be merged into. The history then ends at the merge base.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  new-baseline:
    description: If true, the run is not judged. If it is complete, it is fit to promote, and becomes the history's anchor.
    default: "false"
  fail-on-inconclusive:
    description: If false, a verdict that only lacks evidence does not fail the job. A missing baseline, or runs that cannot be compared, still do.
    default: "true"
  comment-token:
    description: A token that may write to pull requests. With one, a comment on the pull request holds the latest verdict.
  comment-name:
    description: Tells the comments of several gates on one pull request apart
  pull-request:
    description: The number of the pull request to comment on
    default: ${{ github.event.pull_request.number }}
  baseline-url:
    description: Duel against this server, in place of a stored baseline
  targets:
    description: Duel between the two servers of this targets file, in place of url
  signing-key:
    description: The private key from assay keygen. Keep it in a secret.
    required: true
  signing-key-password:
    description: That key's password. By default it is the job's ASSAY_KEY_PASSWORD.
  trusted-keys:
    description: A folder of public keys, as NAME.pub, of which each run needs one. A duel needs none.
  api-key:
    description: The endpoint's API key. By default it is the job's OPENAI_API_KEY.
  out:
    description: The folder to write, which must not exist
    default: assay-out

outputs:
  verdict:
    description: pass, fail, inconclusive, untrusted, error, no-baseline or new-baseline
    value: ${{ steps.gate.outputs.verdict }}
  exit-status:
    description: The exit status, as of assay gate
    value: ${{ steps.gate.outputs.exit-status }}
  promote:
    description: true if the candidate's run is fit to be the next baseline
    value: ${{ steps.gate.outputs.promote }}
  history-changed:
    description: true if the run was added to the history, which should then be stored
    value: ${{ steps.gate.outputs.history-changed }}
  program:
    description: The path of the program assay, for later steps
    value: ${{ steps.build.outputs.program }}
  folder:
    description: The folder that holds the runs and the verdict
    value: ${{ steps.gate.outputs.folder }}
  candidate:
    description: The candidate's run folder
    value: ${{ steps.gate.outputs.candidate }}
  junit:
    description: The verdict as a JUnit XML file, or empty if there is none
    value: ${{ steps.gate.outputs.junit }}

runs:
  using: composite
  steps:
    # Nothing here writes to GITHUB_PATH or GITHUB_ENV, so later steps find the job as it was.
    - name: Build Assay
      id: build
      shell: bash
      run: |
        bash "$GITHUB_ACTION_PATH/ci/build.sh" "$RUNNER_TEMP/assay-bin"
        echo "program=$RUNNER_TEMP/assay-bin/assay" >>"$GITHUB_OUTPUT"
    # Inputs reach the shell as variables only. Written into a command, they could run as code.
    - name: Measure and judge
      id: gate
      shell: bash
      env:
        GATE_URL: ${{ inputs.url }}
        GATE_SCENARIO: ${{ inputs.scenario }}
        GATE_ARGS: ${{ inputs.args }}
        GATE_POLICY: ${{ inputs.policy }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_NEW_BASELINE: ${{ inputs.new-baseline }}
        GATE_BASELINE_URL: ${{ inputs.baseline-url }}
        GATE_TARGETS: ${{ inputs.targets }}
        GATE_SIGNING_KEY: ${{ inputs.signing-key }}
        GATE_TRUSTED_KEYS: ${{ inputs.trusted-keys }}
        GATE_OUT: ${{ inputs.out }}
        GATE_HISTORY: ${{ inputs.history }}
        GATE_BY: ${{ inputs.by }}
        GATE_KEEP: ${{ inputs.keep }}
        GATE_BASE: ${{ inputs.base }}
        GATE_FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
        GATE_COMMENT_TOKEN: ${{ inputs.comment-token }}
        GATE_COMMENT_NAME: ${{ inputs.comment-name }}
        GATE_PULL_REQUEST: ${{ inputs.pull-request }}
        GATE_SIGNING_KEY_PASSWORD: ${{ inputs.signing-key-password }}
        GATE_API_KEY: ${{ inputs.api-key }}
      run: |
        export ASSAY_KEY_PASSWORD=${GATE_SIGNING_KEY_PASSWORD:-${ASSAY_KEY_PASSWORD:-}} OPENAI_API_KEY=${GATE_API_KEY:-${OPENAI_API_KEY:-}}
        PATH=$(cd "$RUNNER_TEMP/assay-bin" && pwd):$PATH
        GATE_SUMMARY=$GITHUB_STEP_SUMMARY GATE_OUTPUTS=$GITHUB_OUTPUT bash "$GITHUB_ACTION_PATH/ci/gate.sh"
