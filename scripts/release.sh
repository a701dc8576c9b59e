#!/usr/bin/env bash
# Writes archives and .deb packages to dist/, and publishes nothing. With --tools it only installs GoReleaser.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"

if ! have goreleaser; then
	confirm "will install GoReleaser into $tools" || die "a release needs GoReleaser"
	mkdir -p "$tools/bin"
	if conda_install goreleaser goreleaser; then
		ln -sf "$tools/goreleaser/bin/goreleaser" "$tools/bin/goreleaser"
	else
		GOBIN=$tools/bin go install github.com/goreleaser/goreleaser/v2@v2.17.0
	fi
fi
[ "${1:-}" != --tools ] || exit 0

if git describe --exact-match --tags >/dev/null 2>&1; then
	goreleaser release --clean --skip=publish
else
	goreleaser release --clean --snapshot
fi
