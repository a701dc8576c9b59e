#!/usr/bin/env bash
# Runs the end-to-end tests that touch files as an ordinary user, for whom permissions count. Arguments go to the test binary.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"

if [ "$(id -u)" != 0 ]; then
	say "you are an ordinary user, so make test has covered this"
	exit 0
fi
need setpriv util-linux "running tests as an ordinary user"

# A number with no account. It gets a folder of its own, since it may not be able to read root's home or the checkout.
user=54321
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/e2e" "$work/home" "$work/tmp"
cp bin/sandpiper docker-compose.yml "$work"
go test -c -ldflags '-s -w' -o "$work/e2e/test" ./e2e
chown -R "$user:$user" "$work"

host=${DOCKER_HOST:-$(docker context inspect --format '{{.Endpoints.docker.Host}}')}
group=$user
[ ! -S "${host#unix://}" ] || group=$(stat -Lc %g "${host#unix://}")

cd "$work/e2e"
setpriv --reuid "$user" --regid "$user" --groups "$group" \
	env -i PATH="$PATH" HOME="$work/home" TMPDIR="$work/tmp" DOCKER_HOST="$host" SANDPIPER_TEST_BINARY="$work/sandpiper" \
	./test -test.timeout 10m -test.run 'Unreadable|MainJob|Undo|TryThenApply|Mounts|Doctor|Trust' "$@"
