# shellcheck shell=bash
# Builds and serves a Next.js application, and fetches its first page with that page's scripts and styles.
export NEXT_TELEMETRY_DISABLED=1
npm run build || { echo "Not served: the build failed" && exit 1; }
port=$(node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => {
	console.log(String(s.address().port))
	s.close()
})')
if [ -e out/index.html ]; then
	# next start refuses a static export.
	python3 -m http.server --bind 127.0.0.1 --directory out "$port" &
else
	node_modules/.bin/next start --hostname 127.0.0.1 --port "$port" &
fi
trap 'kill $!' EXIT
get() { curl --silent --fail --location --noproxy '*' --retry 60 --retry-connrefused --retry-delay 1 "127.0.0.1:$port$1"; }
for path in / $(get / | grep -oE '/_next/static/[^"\\]+\.(js|css)' | sort -u); do
	if get "$path" >/dev/null; then echo "Served: $path"; else echo "Not served: $path"; fi
done
