#!/usr/bin/env bash
# Makes sure that an engine answers and that it holds the sandbox image. Run it as often as you like.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

"$root/scripts/engine.sh"
"$root/scripts/base.sh"
"$root/bin/sandpiper" sandbox build --sandbox docker --workdir "$root"
