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
  new-baseline:
    description: If true, the run is not judged, and is fit to promote if it is complete
    default: "false"
  baseline-url:
    description: Duel against this server, in place of a stored baseline
  targets:
    description: Duel between the two servers of this targets file, in place of url
  signing-key:
    description: The private key from assay keygen. Keep it in a secret.
    required: true
  signing-key-password:
    description: That key's password
  trusted-keys:
    description: A folder of public keys, as NAME.pub, of which each run needs one. A duel needs none.
  api-key:
    description: The endpoint's API key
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
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Build Assay
      shell: bash
      run: |
        go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/assay-bin/assay" ./cmd/assay
        echo "$RUNNER_TEMP/assay-bin" >>"$GITHUB_PATH"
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
        ASSAY_KEY_PASSWORD: ${{ inputs.signing-key-password }}
        OPENAI_API_KEY: ${{ inputs.api-key }}
      run: GATE_SUMMARY=$GITHUB_STEP_SUMMARY GATE_OUTPUTS=$GITHUB_OUTPUT bash "$GITHUB_ACTION_PATH/ci/gate.sh"
