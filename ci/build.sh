#!/usr/bin/env bash
# Builds assay and assay-comment into the folder $1. If the machine's Go is too old or absent, it fetches
# one into that folder, where nothing else finds it.
set -euo pipefail

readonly release=go1.26.8
source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p -- "$1"
bin=$(cd -- "$1" && pwd)

# What the job has set for its own builds is not meant for this one.
unset GOOS GOARCH GOEXPERIMENT GO111MODULE
export GOTOOLCHAIN=local GOWORK=off GOFLAGS=-buildvcs=false

go=go
if ! go list -C "$source" -m >/dev/null 2>&1; then
	platform=$(uname -sm | tr 'A-Z ' 'a-z-' | sed -e s/x86_64/amd64/ -e s/aarch64/arm64/)
	[[ $platform == linux-* || $platform == darwin-* ]] || { echo "Assay needs $release or later on the PATH of this runner." >&2 && exit 2; }
	go=$bin/toolchain/go/bin/go
	mkdir -p "$bin/toolchain"
	unset GOROOT
	echo "This machine has no Go that can build Assay, so $release is fetched for this build alone." >&2
	curl --fail --silent --show-error --location --retry 3 --output "$bin/toolchain/go.tar.gz" \
		"${GO_DOWNLOAD_BASE_URL:-https://dl.google.com/go}/$release.$platform.tar.gz"
	tar -xzf "$bin/toolchain/go.tar.gz" -C "$bin/toolchain"
fi
"$go" build -C "$source" -o "$bin/" ./cmd/assay ./ci/assay-comment
