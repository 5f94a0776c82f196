#!/usr/bin/env bash
# Measures a candidate and gates it. The GitHub Action and the GitLab example both run this; docs/ci.md
# lists the GATE_ variables that it reads. It exits as assay gate does.
set -uo pipefail

out=${GATE_OUT:-assay-out}
verdict=error promote=false stored=

# Lists have an item on each line, so that no value is ever split or expanded.
items() { tr -d '\r' <<<"$1" | sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d'; }

finish() {
	if [[ -n ${GATE_SUMMARY:-} ]]; then
		if [[ -n $stored ]]; then cat "$stored/verdict.md"; else echo "**Assay:** $2"; fi >>"$GATE_SUMMARY"
	fi
	if [[ -n ${GATE_OUTPUTS:-} ]]; then
		printf '%s\n' "verdict=$verdict" "exit-status=$1" "promote=$promote" "folder=$out" \
			"candidate=$out/candidate" "junit=${stored:+$stored/junit.xml}" >>"$GATE_OUTPUTS"
	fi
	[[ -n $stored ]] || echo "$2" >&2
	exit "$1"
}

conclude() {
	case $1 in
	0) verdict=pass ;;
	1) verdict=fail ;;
	3) verdict=inconclusive ;;
	4) verdict=untrusted && finish 4 'A run is not trusted: it was changed, or no trusted key signed it. The log names it.' ;;
	*) finish 2 'There is no verdict. The log says why.' ;;
	esac
	[[ ! -f $out/verdict/verdict.md ]] || stored=$out/verdict
	finish "$1" "The verdict is $verdict."
}

[[ $out != *$'\n'* ]] || { out=; finish 2 'The name of the output folder has a line break.'; }
[[ ! -e $out ]] || finish 2 'The output folder exists already, and what is in it could pass for the result.'
[[ -n ${GATE_SIGNING_KEY:-} ]] || finish 2 'The signing key is empty. Is the secret set, and open to this job?'
[[ ${GATE_NEW_BASELINE:=false} =~ ^(true|false)$ ]] || finish 2 'new-baseline must be true or false.'

measure=("${GATE_SCENARIO:-upgrade-gate}" --key env://GATE_SIGNING_KEY)
while IFS= read -r arg; do measure+=("$arg"); done < <(items "${GATE_ARGS:-}")
judge=(--format text)
[[ -z ${GATE_POLICY:-} ]] || judge+=(--policy "$GATE_POLICY")

if [[ -n ${GATE_TARGETS:-}${GATE_BASELINE_URL:-} ]]; then
	[[ -z ${GATE_BASELINE:-} && $GATE_NEW_BASELINE == false ]] || finish 2 'A duel measures its own baseline, and takes no stored one.'
	assay duel "${measure[@]}" "${judge[@]}" --out "$out" \
		--targets "${GATE_TARGETS:-}" --baseline "${GATE_BASELINE_URL:-}" --candidate "${GATE_URL:-}"
	conclude $?
fi

trust=(--threshold 1)
for key in "${GATE_TRUSTED_KEYS:-}"/*.pub; do
	[[ -n ${GATE_TRUSTED_KEYS:-} && -f $key ]] || finish 2 'trusted-keys must name a folder that holds public keys, as NAME.pub.'
	trust+=(--key "$key")
done

# A baseline that is lost must not let a regression through, and then make it the next baseline.
runs=()
while IFS= read -r dir; do
	if [[ ! -d $dir && $GATE_NEW_BASELINE == false ]]; then
		verdict=no-baseline
		finish 3 'There is no baseline. To make the first, run this job once with new-baseline (GATE_NEW_BASELINE) set to true.'
	fi
	runs+=("$dir")
done < <(items "${GATE_BASELINE:-}")
runs+=("$out/candidate")

assay run "${measure[@]}" --url "${GATE_URL:-}" --out "$out/candidate"
measured=$?
[[ -d $out/candidate/signatures ]] || conclude 2

if [[ $GATE_NEW_BASELINE == true ]]; then
	assay verify "$out/candidate" "${trust[@]}" || conclude $?
	((measured == 0)) || conclude "$measured"
	verdict=new-baseline promote=true
	finish 0 'This run is the new baseline. It was not judged.'
fi

assay gate "${trust[@]}" "${judge[@]}" --out "$out/verdict" --sign-key env://GATE_SIGNING_KEY -- "${runs[@]}"
status=$?
((status != 0)) || promote=true
conclude "$status"
