#!/usr/bin/env bash
# Measures a candidate and gates it. The GitHub Action and the GitLab example both run this; docs/ci.md
# lists the GATE_ variables that it reads. It exits as assay gate does.
set -uo pipefail

out=${GATE_OUT:-assay-out} history=${GATE_HISTORY:-}
verdict=error promote=false changed=false stored='' commit='' base='' notes=''
export -n GATE_COMMENT_TOKEN # The servers that a duel starts have no use for it.

# Lists have an item on each line, so that no value is ever split or expanded.
items() { tr -d '\r' <<<"$1" | sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d'; }

# note adds to the log, the summary and the comment.
note() {
	echo "$1" >&2
	notes+=$'\n'$1$'\n'
}

markdown() {
	if [[ -n $stored ]]; then cat "$stored/verdict.md"; else echo "**Assay:** $1"; fi
	printf %s "$notes"
}

# Every outcome rewrites the comment, so that an earlier pass does not stand for a later commit.
comment() {
	markdown "$1" | GATE_COMMENT_TOKEN=$GATE_COMMENT_TOKEN assay-comment || echo 'warning: the comment was not posted. The verdict stands.' >&2
}

# obstacles prints the verdict's reasons other than thin or noisy evidence. No further run would remove them.
obstacles() {
	sed -n '/^  "reasons": \[$/,/^  \]/s/^ *"code": "\(.*\)".*/\1/p' "$out/verdict/verdict.json" 2>/dev/null |
		grep -vxE 'rules-inconclusive|drift-too-large|disturbed|invalid-run|partial-run' | sort -u | paste -s -d ' ' -
}

# commits prints those of the runs that the verdict went by.
commits() { sed -nE 's/^ *"commit": "([0-9a-f]{40,64})".*/\1/p' "$out/verdict/verdict.json"; }

finish() {
	local status=$1
	if [[ $verdict == inconclusive && $GATE_FAIL_ON_INCONCLUSIVE == false ]]; then
		if [[ -z $(obstacles) ]]; then
			status=0
			note 'The verdict is inconclusive, which this job lets through.'
		else
			note "This job lets a verdict through that lacks evidence, but fails on this: $(obstacles)."
		fi
	fi
	[[ -z ${GATE_SUMMARY:-} ]] || markdown "$2" >>"$GATE_SUMMARY"
	if [[ -n ${GATE_OUTPUTS:-} ]]; then
		printf '%s\n' "verdict=$verdict" "exit-status=$1" "promote=$promote" "history-changed=$changed" "folder=$out" \
			"candidate=$out/candidate" "junit=${stored:+$stored/junit.xml}" >>"$GATE_OUTPUTS"
	fi
	[[ -z ${GATE_COMMENT_TOKEN:-} || -z ${GATE_PULL_REQUEST:-} ]] || comment "$2"
	[[ -n $stored ]] || echo "$2" >&2
	exit "$status"
}

# A baseline that is lost must not let a regression through, and then make it the next baseline.
no_baseline() {
	verdict=no-baseline
	finish 3 'There is no baseline. To make the first, run this job once with new-baseline (GATE_NEW_BASELINE) set to true.'
}

thin() {
	changed=true
	assay history --thin "$GATE_KEEP" "${series[@]}" "${sign[@]}" >/dev/null || echo 'warning: the history was not thinned.' >&2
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
[[ ${GATE_FAIL_ON_INCONCLUSIVE:=true} =~ ^(true|false)$ ]] || finish 2 'fail-on-inconclusive must be true or false.'
[[ -z ${GATE_BY:-} || -n $history ]] || finish 2 'by keeps the runs of a history apart, and there is no history.'
[[ ${GATE_KEEP:=50} =~ ^[1-9][0-9]*$ ]] || finish 2 'keep must be a whole number above zero.'

measure=("${GATE_SCENARIO:-upgrade-gate}" --key env://GATE_SIGNING_KEY)
if [[ -n $history ]]; then
	commit=$(git rev-parse --verify HEAD) || finish 2 'A history needs a checkout, since it knows each run by its commit.'
	measure+=("--label=commit=$commit")
fi
while IFS= read -r arg; do measure+=("$arg"); done < <(items "${GATE_ARGS:-}")
judge=(--format text)
[[ -z ${GATE_POLICY:-} ]] || judge+=(--policy "$GATE_POLICY")

if [[ -n ${GATE_TARGETS:-}${GATE_BASELINE_URL:-} ]]; then
	[[ -z ${GATE_BASELINE:-}$history && $GATE_NEW_BASELINE == false ]] || finish 2 'A duel measures its own baseline, and takes no stored one.'
	assay duel "${measure[@]}" "${judge[@]}" --out "$out" \
		--targets "${GATE_TARGETS:-}" --baseline "${GATE_BASELINE_URL:-}" --candidate "${GATE_URL:-}"
	conclude $?
fi

trust=(--threshold 1) sign=(--sign-key env://GATE_SIGNING_KEY)
for key in "${GATE_TRUSTED_KEYS:-}"/*.pub; do
	[[ -n ${GATE_TRUSTED_KEYS:-} && -f $key ]] || finish 2 'trusted-keys must name a folder that holds public keys, as NAME.pub.'
	trust+=(--key "$key")
done

runs=()
while IFS= read -r dir; do
	[[ -z $history ]] || finish 2 'Give a baseline or a history, and not both.'
	[[ -d $dir || $GATE_NEW_BASELINE == true ]] || no_baseline
	runs+=("$dir")
done < <(items "${GATE_BASELINE:-}")
runs+=("$out/candidate")

if [[ -n $history ]]; then
	[[ -d $history || $GATE_NEW_BASELINE == true ]] || no_baseline
	judge+=(--history "$history")
	series=("$history" "${trust[@]}")
	while IFS= read -r label; do judge+=("--by=$label") series+=("--by=$label"); done < <(items "${GATE_BY:-}")
fi
if [[ -n $history && -n ${GATE_BASE:-} ]]; then
	[[ $GATE_NEW_BASELINE == false ]] || finish 2 'A pull request cannot be the new baseline. Merge it, and then accept it.'
	base=$(git merge-base --end-of-options HEAD "$GATE_BASE") ||
		finish 2 'The merge base is not in this checkout. Fetch all commits: fetch-depth 0 on GitHub, GIT_DEPTH 0 on GitLab.'
	note "This is about $commit, whose merge base is $base."
	ancestors=$(git rev-list --first-parent --max-count=200 "$base")
	for ancestor in $ancestors; do judge+=("--until=commit=$ancestor"); done
fi

assay run "${measure[@]}" --url "${GATE_URL:-}" --out "$out/candidate"
measured=$?
[[ -d $out/candidate/signatures ]] || conclude 2

if [[ $GATE_NEW_BASELINE == true ]]; then
	assay verify "$out/candidate" "${trust[@]}" || conclude $?
	if ((measured != 0)); then
		GATE_FAIL_ON_INCONCLUSIVE=true # What was asked for has not been done.
		conclude "$measured"
	fi
	if [[ -n $history ]]; then
		assay history --accept "$out/candidate" --reason "new-baseline at $commit" "${series[@]}" "${sign[@]}" || conclude $?
		thin
	fi
	verdict=new-baseline promote=true
	finish 0 'This run is the new baseline. It was not judged.'
fi

assay gate "${trust[@]}" "${judge[@]}" --out "$out/verdict" "${sign[@]}" -- "${runs[@]}"
status=$?
if grep -qs '"code": "no-baseline"' "$out/verdict/verdict.json"; then
	[[ -z $base ]] || note 'Only runs up to the merge base count. If the main branch has later ones, merge it into this one.'
	note 'No run of the history is comparable. To begin a new series, run the job on the main branch with new-baseline.'
	stored=$out/verdict
	no_baseline
fi
[[ $status != 0 || -n $base ]] || promote=true
[[ -n $history && $status == [013] ]] || conclude "$status"

if [[ -n $base ]]; then
	nearest=$(grep -m 1 -xF "$(commits)" <<<"$ancestors")
	[[ $nearest == "$base" || -z $nearest ]] || note "The merge base has no run, so the history ends at $nearest. A change may come from the commits between."
elif ((status == 3)) && [[ -n $(obstacles) ]]; then
	note 'The run is not added to the history, where the next would be compared with it.'
elif [[ -n $(commits | git rev-list --ignore-missing --ancestry-path --max-count=1 --stdin ^HEAD) ]]; then
	# Pull requests from this commit would otherwise be judged by all that came after it, accepted slowdowns included.
	note 'The run is not added to the history, which has a later commit already.'
elif ((measured == 0)); then
	# A run that failed is kept too: it shows when the change came, and the next is still held against the anchor.
	mkdir -p "$history/runs" && kept=$(mktemp -d "$history/runs/$(date -u +%Y%m%dT%H%M%SZ)-${commit:0:12}-XXXX") &&
		cp -R "$out/candidate/." "$kept" || finish 2 'The run could not be added to the history.'
	thin
fi
conclude "$status"
