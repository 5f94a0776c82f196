# shellcheck shell=bash
# What .ci/run and .ci/engines share. Source it from the repository's root.

export ASSAY_TOOLS=${ASSAY_TOOLS:-/var/tmp/assay-tools}
unset ASSAY_REAL

scratch=$(mktemp -d)
current_step=
installer=

finish() {
	local status=$?
	if [[ -n $installer ]]; then
		kill -- "-$installer" 2>/dev/null || true
	fi
	rm -rf "$scratch"
	if ((status == 0)); then
		echo "== passed in $SECONDS s"
	else
		echo "== FAILED: $current_step (after $SECONDS s in all)" >&2
	fi
}
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

# step NAME COMMAND... prints the step's name and time. A failure ends the script.
step() {
	local start=$SECONDS
	current_step=$1
	shift
	echo "== $current_step"
	"$@"
	echo "== $current_step: $((SECONDS - start)) s"
}

# start_install NAME... installs in the background, in a process group of its
# own, so that a failed step can stop all of it.
start_install() {
	set -m
	bash .ci/install "$@" </dev/null >"$scratch/install.log" 2>&1 &
	installer=$!
	set +m
}

await_install() {
	local status=0
	wait "$installer" || status=$?
	installer=
	cat "$scratch/install.log"
	return "$status"
}

# real_tests PROGRAMS REQUIRED GO_TEST_FLAG... runs tests with ASSAY_REAL=PROGRAMS,
# one package at a time. It fails if a test skips, or if some name prefix in
# REQUIRED has no passing test. The tests of enginetest itself do not count
# towards REQUIRED, since they do not exercise Assay.
real_tests() {
	local programs=$1 required=$2 log=$scratch/real.log passed prefix
	shift 2
	ASSAY_REAL=$programs go test -p 1 -count=1 -v "$@" ./... 2>&1 | tee "$log"
	if grep -aE '^ *--- SKIP: ' "$log" >&2; then
		echo 'These tests skipped, though their programs are installed.' >&2
		return 1
	fi
	passed=$(awk '
		/^--- PASS: / { names = names $3 "\n" }
		/^ok  \t/ { if ($2 !~ /\/internal\/enginetest$/) printf "%s", names; names = "" }
	' "$log")
	for prefix in $required; do
		if ! grep -q "^$prefix" <<<"$passed"; then
			echo "No $prefix... test ran outside internal/enginetest." >&2
			return 1
		fi
	done
}
