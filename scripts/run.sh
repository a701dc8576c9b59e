#!/usr/bin/env bash
# Sets up a sandbox and a model as far as that is possible, then opens DIR, or the playground when it is empty.
# usage: run.sh DIR [FLAG...]
set -euo pipefail
. "$(dirname "$0")/lib.sh"

dir=$1
shift
# make passes a tilde on as it is.
case $dir in \~/*) dir=$HOME/${dir#\~/} ;; esac

if ! "$root/scripts/setup.sh"; then
	[ "$(uname)" = Linux ] || die "there is no sandbox without Docker here. Do as the message above says, then run this again."
	confirm "will use bubblewrap in place of Docker; it does not limit the memory or CPU of a call" || die "start Docker, then run this again."
	need bwrap bubblewrap "a sandbox without Docker"
	[ -x /usr/bin/python3 ] || { confirm "will install the package python3 (bubblewrap runs the system's Python)" && apt_install python3; }
	set -- --sandbox bubblewrap "$@"
fi

# The screen opens without a model too, and says what is missing.
case " $* " in *" --server"[\ =]*) ;; *) "$root/scripts/model.sh" || true ;; esac

[ -n "$dir" ] || dir=$("$root/scripts/playground.sh")
exec "$root/bin/sandpiper" --workdir "$dir" "$@"
