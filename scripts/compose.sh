#!/usr/bin/env bash
# Makes sure that real Compose is there, for the tests that compare our container with the one that it makes.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

if docker compose version >/dev/null 2>&1 || have docker-compose; then exit 0; fi

fetched=$tools/compose/bin/docker-compose
if [ ! -x "$fetched" ]; then
	confirm "will install Docker Compose (the tests compare our container with its)" || die "the tests need Docker Compose"
	conda_install compose docker-compose || true
fi
if [ -x "$fetched" ]; then
	mkdir -p "$tools/bin"
	ln -sf "$fetched" "$tools/bin/docker-compose"
elif grep -qs '^ID=ubuntu' /etc/os-release; then
	apt_install docker-compose-v2
else
	apt_install docker-compose
fi
