#!/usr/bin/env bash
# Finds the first commit that fails a duel against GOOD. See docs/ci.md.
#
#   bisect.sh GOOD BAD SCENARIO --targets FILE --allow-commands --failed-in VERDICT [FLAG]...
#
# What follows BAD is for assay duel, whose start commands find the two checkouts in $BISECT_BASELINE and
# $BISECT_CANDIDATE. Exit status: 0 found, 2 the set-up is broken, 3 only skipped commits are left.
set -uo pipefail

say() { echo "bisect: $*" >&2; }

# git bisect run sets GIT_DIR, with which git would answer for the candidate in the baseline's checkout too.
unset $(git rev-parse --local-env-vars | grep -v GIT_CONFIG)

# duel NAME CHECKOUT ARGUMENT... exits as assay duel does.
duel() {
	BISECT_CANDIDATE=$2 assay duel "${@:3}" --out "$BISECT_OUT/$1"
	local status=$?
	# What a build did to tracked files would be carried on to the next commit, or stop its checkout.
	git -C "$BISECT_CANDIDATE" reset --quiet --hard || return 128
	return "$status"
}

# control NAME ARGUMENT... sets the good commit against itself, which only a broken set-up fails.
control() {
	duel "$1" "$BISECT_BASELINE" "${@:2}"
	case $? in 0 | 3) ;; *) return 1 ;; esac
}

# git bisect run blames the commit for any status from 1 to 127 but 125, and stops at a higher one.
if [[ ${1:-} == --step ]]; then
	shift
	trap 'exit 128' INT TERM HUP
	commit=$(git rev-parse --short HEAD) && cd "$BISECT_FROM" || exit 128
	duel "$commit" "$BISECT_CANDIDATE" "$@"
	case $? in
	0) say "$commit is good" && exit 0 ;;
	1) say "$commit is bad" && exit 1 ;;
	3) say "$commit is skipped: its duel is inconclusive" && exit 125 ;;
	2) control "$commit-control" "$@" && say "$commit is skipped: it cannot be measured, and the good commit still can" && exit 125 ;;
	esac
	say "the set-up broke while $commit was under test"
	exit 128
fi

stop() { say "$*"; exit 2; }

(($# > 2)) || stop 'usage: bisect.sh GOOD BAD SCENARIO --targets FILE --allow-commands --failed-in VERDICT [FLAG]...'
good=$(git rev-parse --verify --end-of-options "$1^{commit}") || stop "$1 is no commit of this repository"
bad=$(git rev-parse --verify --end-of-options "$2^{commit}") || stop "$2 is no commit of this repository"
git merge-base --is-ancestor "$good" "$bad" || stop "$1 is no ancestor of $2. The good commit comes first."
shift 2

self=$(cd "$(dirname "$0")" && pwd)/$(basename "$0")
mkdir -- "${BISECT_OUT:=assay-bisect}" || stop 'set BISECT_OUT to a folder that does not exist yet'
BISECT_OUT=$(cd -- "$BISECT_OUT" && pwd)
export BISECT_OUT BISECT_FROM=$PWD BISECT_BASELINE=$BISECT_OUT/baseline BISECT_CANDIDATE=$BISECT_OUT/candidate

# Checkouts of its own leave the user's as it is, and keep the scenario and the targets the same in every step.
trap 'git worktree remove --force "$BISECT_BASELINE"; git worktree remove --force "$BISECT_CANDIDATE"' EXIT
trap 'stop interrupted' INT TERM HUP
git worktree add --quiet --detach "$BISECT_BASELINE" "$good" || stop 'the good commit cannot be checked out'
git worktree add --quiet --detach "$BISECT_CANDIDATE" "$bad" || stop 'the bad commit cannot be checked out'

# git takes both ends on trust, and names some commit even if they are wrong.
control good "$@" || stop 'the set-up is broken: the good commit fails against itself, or that duel cannot be run'
duel bad "$BISECT_CANDIDATE" "$@"
(($? == 1)) || stop 'the bad commit does not fail against the good one, so there is nothing to find'

git -C "$BISECT_CANDIDATE" bisect start "$bad" "$good" || stop 'git could not begin'
# Where no commit lies between the two, that has named the bad one already.
(($(git rev-list --count "$good..$bad") == 1)) || git -C "$BISECT_CANDIDATE" bisect run "$BASH" "$self" --step "$@"
echo
git -C "$BISECT_CANDIDATE" bisect log >"$BISECT_OUT/bisect.log"

grep '^# first bad commit' "$BISECT_OUT/bisect.log" && exit 0
grep '^# possible first bad commit' "$BISECT_OUT/bisect.log" && exit 3
stop 'stopped, and no commit is blamed'
