#!/usr/bin/env bash
# Prints the path of the playground, and makes it on first use. What the user did there is never overwritten.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

case ${XDG_DATA_HOME:-} in /*) data=$XDG_DATA_HOME ;; *) data=$HOME/.local/share ;; esac
playground=$data/sandpiper/playground

if [ ! -d "$playground" ]; then
	mkdir -p "$data/sandpiper"
	# Made aside and then moved, so that an interrupted run leaves no half of one.
	staging=$(mktemp -d "$data/sandpiper/.new.XXXXXX")
	trap 'rm -rf "$staging"' EXIT
	mkdir "$staging/playground"
	cp "$root"/scripts/playground/*.{py,csv,md} "$staging/playground"
	chmod -R u+w "$staging/playground"
	if [ "$(id -u)" = 0 ]; then
		# The sandbox runs as the workspace's owner, which should not be root.
		owner=1000:1000
		[ "${SUDO_UID:-0}" = 0 ] || owner=$SUDO_UID:${SUDO_GID:-$SUDO_UID}
		chown -R "$owner" "$staging/playground"
	fi
	mv "$staging/playground" "$data/sandpiper" 2>/dev/null || [ -d "$playground" ] || die "cannot make $playground"
	say "made a playground in $playground; its README has things to ask"
fi
printf '%s\n' "$playground"
