package mcp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandpiper/internal/config"
	"sandpiper/internal/trust"
)

func TestSourcesAreAServersCodeAndNotItsData(t *testing.T) {
	home := trust.RealPath(t.TempDir())
	t.Setenv("HOME", home)
	for _, name := range []string{"w/server.py", "w/my server.js", "w/.venv/pyvenv.cfg", "w/.venv/bin/serve", "w/shop.db"} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(home, name), nil, 0o644))
	}
	for line, want := range map[string]string{
		"python3|~/w/server.py":           "w",
		"node|w/my server.js":             "w",
		"sh|-c|exec python ~/w/server.py": "w",
		"uv|--directory=~/w|run|serve":    "w",
		"~/w/.venv/bin/serve":             "w/.venv",
		"npx|-y|server-filesystem|~/w":    "",
		"uvx|sqlite|--db|~/w/shop.db":     "",
	} {
		words := strings.Split(strings.ReplaceAll(line, "~", home), "|")
		var code []string
		for _, source := range Sources(config.MCPServer{Command: words[0], Args: words[1:]}) {
			if name, ok := strings.CutPrefix(source.Path, home+"/"); ok && name[0] == 'w' && (source.Kind == trust.Code || isDataFile(name)) {
				code = append(code, name)
			}
		}
		if got := strings.Join(slices.Compact(code), " "); got != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}
