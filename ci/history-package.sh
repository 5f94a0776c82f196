#!/usr/bin/env bash
# Keeps a history as one file in GitLab's generic package registry. See docs/ci.md.
#
#   history-package.sh fetch|store DIR URL
#
# The registry has no conditional write, so jobs that store must share a resource_group.
set -euo pipefail

stop() { echo "history: $*" >&2 && exit 2; }
(($# == 3)) || stop 'usage: history-package.sh fetch|store DIR URL'
dir=${2%/} url=$3
archive=$(mktemp)
trap 'rm -f "$archive"' EXIT

# Any process can read a command line, so the token goes by the standard input.
registry() { curl --silent --show-error --write-out '%{http_code}' --header @- "$@" "$url" <<<"JOB-TOKEN: $CI_JOB_TOKEN"; }

# download leaves the archive empty if the registry says that there is none.
download() {
	reply=$(registry --write-out '%{http_code} %{redirect_url}' --output "$archive") || stop 'the registry could not be read'
	read -r status storage <<<"$reply"
	# GitLab may redirect to a signed address in its object storage, to which --location would take the token along.
	if [[ -n $storage ]]; then
		curl --silent --show-error --fail --location --globoff --output "$archive" "$storage" || stop "the registry's storage could not be read"
		status=200
	fi
	case $status in
	200) ;;
	404) : >"$archive" ;;
	*) stop "the registry answered $status when it was read" ;;
	esac
}

fetch() {
	[[ ! -e $dir ]] || stop "$dir exists already"
	rm -f -- "$dir.fetched"
	download
	if [[ $status == 200 ]]; then
		mkdir -p -- "$dir"
		tar -xzf "$archive" -C "$dir" || stop 'the stored history is no whole archive'
	fi
	mkdir -p -- "$(dirname -- "$dir")"
	cksum <"$archive" >"$dir.fetched"
}

store() {
	[[ -f $dir.fetched ]] || stop "$dir was not fetched, so it could replace runs that it lacks"
	download
	[[ $(cksum <"$archive") == "$(<"$dir.fetched")" ]] || stop 'another job has stored the history meanwhile. Put both in one resource_group, and run this one again.'
	tar -czf "$archive" -C "$dir" .
	status=$(registry --output /dev/null --upload-file "$archive") || true
	[[ $status == 20? ]] || stop "the registry answered $status, so this run is not kept"
}

case $1 in
fetch | store) "$1" ;;
*) stop "$1 is neither fetch nor store" ;;
esac
