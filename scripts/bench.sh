#!/usr/bin/env bash
# Runs the benchmarks of the given packages one after another, and prints a row for each target.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"

need git git "the baseline of the checkpoint benchmark"
[ "$(uname)" != Linux ] || need ip iproute2 "the network namespace in which Crush is measured"
"$root/scripts/compose.sh"
if ! have crush; then
	confirm "will install Crush from conda-forge into $tools (the baseline for launch time and idle memory)" || die "the benchmarks need Crush"
	conda_install crush crush || die "cannot install Crush; put it on PATH, or install micromamba"
	mkdir -p "$tools/bin"
	ln -sf "$tools/crush/bin/crush" "$tools/bin/crush"
fi

go test -tags bench -p 1 -count=1 -timeout 40m -v -run '^TestBench' "$@" | grep --line-buffered -vE '^(=== |--- PASS|PASS$|\?|testing: warning|ok  +\s+sandpiper)'
