#!/usr/bin/env bash
# Installs the MCP project's reference server, which the tests of the MCP client talk to, as mcp-server-everything.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

package=@modelcontextprotocol/server-everything
version=2026.8.31
prefix=$tools/mcp-server-$version
program=$tools/bin/mcp-server-everything

[ -f "$prefix/installed" ] && [ -x "$program" ] && exit 0

need npm npm "running the MCP server that the tests talk to"
confirm "will install $package $version from npm into $prefix (for the MCP tests)" || die "the MCP tests need that server"
mkdir -p "$prefix" "$tools/bin"
npm install --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel=error "$package@$version" >&2
# Tests run with a home of their own, where a version manager's shim would not find node.
printf '#!/usr/bin/env bash\nexec %q %q "$@"\n' "$(node -p process.execPath)" "$prefix/node_modules/.bin/mcp-server-everything" >"$program"
chmod +x "$program"
touch "$prefix/installed"
