#!/usr/bin/env bash
# Makes sure that an engine answers and that it holds the sandbox image. Run it as often as you like.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

build() { MAKEFLAGS='' make --no-print-directory -C "$root" build; }

# On a new machine, the compiler and the downloads each take minutes. On a terminal, its output would bury a question.
building=
if [ -t 0 ]; then build; else
	build &
	building=$!
fi
"$root/scripts/engine.sh"
"$root/scripts/base.sh"
[ -z "$building" ] || wait "$building"
"$root/bin/sandpiper" sandbox build --sandbox docker --workdir "$root"
