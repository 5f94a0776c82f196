#!/usr/bin/env bash
# Keeps a history on a branch of origin. See docs/ci.md.
#
#   history-branch.sh fetch|store DIR BRANCH
#
# The branch is one commit with no parent, so that what is thinned away takes no room.
set -euo pipefail

stop() { echo "history: $*" >&2 && exit 2; }
(($# == 3)) || stop 'usage: history-branch.sh fetch|store DIR BRANCH'
dir=${2%/} ref=refs/heads/$3 subject='History of runs'

# tip prints the branch's commit, or nothing if origin says that there is no such branch.
tip() {
	git ls-remote --exit-code origin "$ref" >/dev/null || return $(($? != 2))
	git fetch --quiet --no-tags origin "$ref" && git rev-parse FETCH_HEAD
}

fetch() {
	[[ ! -e $dir ]] || stop "$dir exists already"
	rm -f -- "$dir.fetched"
	base=$(tip) || stop "$ref could not be fetched"
	if [[ -n $base ]]; then
		[[ $(git log --no-show-signature --max-parents=0 --format=%s "$base") == "$subject" ]] ||
			stop "$ref was not begun by this script, and storing would wipe out its commits. Name a branch that does not exist yet."
		mkdir -p -- "$dir"
		git -c core.autocrlf=false archive "$base" | tar -x -C "$dir"
	fi
	mkdir -p -- "$(dirname -- "$dir")"
	echo "$base" >"$dir.fetched"
}

store() {
	[[ -f $dir.fetched ]] || stop "$dir was not fetched, so it could replace runs that it lacks"
	base=$(<"$dir.fetched")
	export GIT_INDEX_FILE
	GIT_INDEX_FILE=$(mktemp -d)/index
	trap 'rm -r "${GIT_INDEX_FILE%/*}"' EXIT
	empty=$(git write-tree)
	echo '* -text' >"$dir/.gitattributes" # The files are signed, so no checkout may change their line ends.
	git --work-tree="$dir" add --all --force
	changes=$(git diff-index --cached --no-renames "${base:-$empty}" | sed -E 's/^:[0-9]+ ([0-9]+) [0-9a-f]+ ([0-9a-f]+) [A-Z]/\1 \2/')
	[[ -n $changes ]] || return 0

	# The lease refuses the push if another job was first. This job's changes then go on top of that one's.
	for _ in {1..10}; do
		git read-tree "${base:-$empty}"
		git update-index --index-info <<<"$changes"
		commit=$(git -c user.name=assay -c user.email=assay@example.invalid commit-tree -m "$subject" "$(git write-tree)")
		git push --quiet --no-verify --force-with-lease="$ref:$base" origin "$commit:$ref" && return
		tried=$base
		base=$(tip) && [[ -n $base && $base != "$tried" ]] || break
	done
	stop "$ref could not be pushed, so this run is not kept"
}

case $1 in
fetch | store) "$1" ;;
*) stop "$1 is neither fetch nor store" ;;
esac
