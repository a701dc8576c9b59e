package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers go from the top down. A package may import its own folder and any layer below, but nothing beside or above it.
var layers = [][]string{
	{"internal/cli"},
	{"internal/audition", "internal/acp", "ui"},
	{"internal/session", "internal/jsonrpc"},
	{"internal/assistant", "internal/environment", "internal/git"},
	{"internal/smallmodel"},
	{"internal/locate"},
	{"internal/verify"},
	{"internal/changes"},
	{"internal/agent"},
	{"internal/call", "internal/policy"},
	{"internal/conversation", "internal/models"},
	{"internal/tools", "internal/project", "llm"},
	{"sandbox", "skills", "internal/checkpoint", "internal/index"},
	{"internal/workspace", "internal/config", "internal/trust"},
	{"internal/state", "internal/outline"},
	{"internal/textutil", "internal/dirscan", "internal/writes"},
}

// outsideLayers are programs and the helpers of tests, which no layer may import.
var outsideLayers = []string{"e2e", "eval", "scripts", "internal/testkit", "sandbox/internal/enginetest"}

// owners names the folders that may import each of these libraries.
var owners = map[string]string{
	"github.com/charmbracelet/bubbletea":     "ui",
	"github.com/ollama/ollama":               "llm/ollama",
	"github.com/docker/docker":               "sandbox/internal/docker",
	"github.com/modelcontextprotocol/go-sdk": "internal/tools/mcp internal/cli",
	"github.com/coder/acp-go-sdk":            "internal/acp",
	"github.com/spf13/cobra":                 "internal/cli",
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func placeOf(path string) (folder string, depth int) {
	for depth, layer := range layers {
		for _, folder := range layer {
			if within(path, folder) {
				return folder, depth
			}
		}
	}
	return "", -1
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil || !strings.Contains(string(out), "sandpiper/internal/agent ") {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		path, isPackage := strings.CutPrefix(fields[0], "sandpiper/")
		if !isPackage || slices.ContainsFunc(outsideLayers, func(folder string) bool { return within(path, folder) }) {
			continue
		}
		folder, depth := placeOf(path)
		if folder == "" {
			t.Errorf("%s is in no layer; add it to one", path)
		}
		for _, imported := range fields[1:] {
			if ours, ok := strings.CutPrefix(imported, "sandpiper/"); ok {
				if other, otherDepth := placeOf(ours); other != folder && otherDepth <= depth {
					t.Errorf("%s imports %s, which is not below it", path, ours)
				}
			}
			for library, owner := range owners {
				if within(imported, library) && !slices.ContainsFunc(strings.Fields(owner), func(folder string) bool { return within(path, folder) }) {
					t.Errorf("%s imports %s, which only %s may", path, imported, owner)
				}
			}
		}
	}
}
