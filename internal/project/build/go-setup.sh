# shellcheck shell=bash disable=SC2154
# Each workspace's build cache starts from this one, or its first test would compile the standard library.
mkdir /scratch/warm
printf 'module warm\n' >/scratch/warm/go.mod
printf 'package warm\nimport "testing"\nfunc TestNothing(*testing.T) {}\n' >/scratch/warm/warm_test.go
GOCACHE=$root/warm "$root/bin/go" test -C /scratch/warm

cat >"$bin/go" <<'END'
#!/bin/sh
# Telemetry would leave a process behind.
mode=$HOME/.config/go/telemetry/mode
[ -e "$mode" ] || { mkdir -p "${mode%/*}" && echo off >"$mode"; }
[ -e "$GOCACHE" ] || { mkdir -p "$GOCACHE" && cp -R /opt/sandpiper/go/warm/. "$GOCACHE"; }
# conda's build knows of no C compiler.
if command -v gcc >/dev/null; then export CGO_ENABLED="${CGO_ENABLED:-1}" CC="${CC:-gcc}" CXX="${CXX:-g++}"; fi
exec /opt/sandpiper/go/bin/go "$@"
END
chmod +x "$bin/go"
