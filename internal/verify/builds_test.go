package verify

import "testing"

func TestOnlyTheBuildsOfALineAreRunAgain(t *testing.T) {
	isScript := func(name string) bool { return name == "tools/gen.py" }
	for line, want := range map[string]string{
		"sed -i s/a/b/ src/a.ts && npm run build 2>&1 | tail; npm test": "(npm run build 2>&1)",
		"cd web && NODE_ENV=production npx tsc -p . && cd ..":           "(cd web; NODE_ENV=production npx tsc -p .)",
		"cd /workspace/tools; python gen.py > ../gen/a.py":              "(cd /workspace/tools; python gen.py > ../gen/a.py)",
		"python -m tools.gen":                                              "(python -m tools.gen)",
		"mkdir build; cd build; cmake .. && make &":                        "(mkdir -p build; cd build; cmake ..; make)",
		"cd dist; sed -i s/a/b/ a.js; cp /tmp/a .":                         "",
		"make test; npm run test:unit":                                     "",
		"python other.py; python -c 'open()'":                              "",
		"make -f - <<END\nall: ; echo >dist/a\nEND":                        "",
		"make CC='echo >dist/a'; cmake -E copy a b":                        "",
		"make -j$(nproc); pnpm --filter \"@x/core\" build":                 "(make -j$(nproc); pnpm --filter \"@x/core\" build)",
		"timeout 120 npx turbo build; uv run python tools/gen.py":          "(timeout 120 npx turbo build; uv run python tools/gen.py)",
		"cmake --build b --target unit_tests; npx turbo test":              "(cmake --build b --target unit_tests)",
		"cmake --build b --target test":                                    "",
		"make $(echo >dist/a)":                                             "",
		"hatch run python3.12 tools/gen.py; .venv/bin/python -m tools.gen": "(hatch run python3.12 tools/gen.py; .venv/bin/python -m tools.gen)",
		"make (": "",
	} {
		if got := buildIn(line, isScript); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}
