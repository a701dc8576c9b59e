#!/usr/bin/env bash
# Installs Node, Vite and a driver for Chromium, then opens a page from the sandbox and sees it reload.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"

vite=7.1.12 playwright=1.64.1
name=browser-$vite-$playwright
prefix=$tools/$name

[ "$(uname)" = Linux ] || die "this test runs the host's copy of Node in the sandbox, so it needs Linux"
need chromium chromium "opening a page from the sandbox"
if [ ! -f "$prefix/installed" ]; then
	confirm "will install Node from conda-forge, and Vite and playwright-core from npm, into $prefix" || die "the test needs them"
	conda_install "$name" nodejs=22 || die "Node could not be installed"
	for package in "site vite@$vite" "driver playwright-core@$playwright"; do
		PATH=$prefix/bin:$PATH npm install --prefix "$prefix/${package% *}" --ignore-scripts --no-audit --no-fund --loglevel=error "${package#* }" >&2
	done
	touch "$prefix/installed"
fi
SANDPIPER_TEST_BROWSER_TOOLS=$prefix go test -tags browser -count=1 -timeout 14m -run '^TestBrowser' "$@" ./e2e
