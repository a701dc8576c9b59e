#!/usr/bin/env bash
# Makes sure that an engine answers and that it holds the sandbox image. Run it as often as you like.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

# On a new machine, the compiler and the downloads each take minutes.
make --no-print-directory -C "$root" build &
building=$!
trap 'wait' EXIT
"$root/scripts/engine.sh"
"$root/scripts/base.sh"
wait "$building"
"$root/bin/sandpiper" sandbox build --sandbox docker --workdir "$root"
