#!/usr/bin/env bash
# Runs the tests of the given packages, or of those that share state between goroutines, under the race detector.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"

# Debian's gcc comes without the C library's headers, so having the command is not enough.
if ! echo '#include <stdlib.h>' | $(go env CC) -E - >/dev/null 2>&1; then
	confirm "will install the packages gcc and libc6-dev (the race detector)" || die "the race detector needs a C compiler"
	apt_install gcc libc6-dev
fi

packages=("$@") skip='^TestNoCheat'
if [ $# -eq 0 ]; then
	# The detector slows tests tenfold, and does not see into the binary that the end-to-end tests run.
	packages=(./internal/session ./internal/tools/mcp ./internal/workspace ./sandbox ./sandbox/internal/proxy ./sandbox/service ./ui ./ui/internal/widget)
	# These only put much data through code that other tests run too.
	skip+='|^Test(NoFrameOverflows|LongTextsScroll|FilesUpToTheLimits|BadRequests|CopyStartsFromTheWorkspacesGoCache)'
fi
CGO_ENABLED=1 go test -race -count=1 -timeout 25m -skip "$skip" "${packages[@]}"
