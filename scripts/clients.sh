#!/usr/bin/env bash
# Drives `sandpiper acp` and `sandpiper mcp` with each protocol's official Python client, which it installs on first use.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"

acp=1.1.0 mcp=2.4.1
name=clients-$acp-$mcp

pip_install "$name" "agent-client-protocol==$acp" "mcp==$mcp" || die "could not install the clients, which need Python 3.10 or later"
SANDPIPER_CLIENTS_PYTHON=$tools/$name/bin/python go test -tags clients -count=1 -run '^TestClient' ./e2e
