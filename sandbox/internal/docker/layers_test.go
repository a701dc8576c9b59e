package docker

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

func TestLayersAreSharedAndUpdatesAreNot(t *testing.T) {
	t.Parallel()
	spec, stock := ownImages(t)
	enginetest.Write(t, filepath.Dir(spec.ComposeFile), dockerfileName, "FROM "+stock.image)
	var progress string
	spec.Progress = func(line string) { progress += line + "\n" }
	tool := []byte(rand.Text())
	// holds builds an image with one file, and lists those that it ends up with.
	holds := func(spec engine.Spec, name string, force bool) string {
		progress = ""
		spec.Project = &engine.Project{
			Dockerfile: "# layer: tool\nARG SANDBOX\nFROM $SANDBOX\nCOPY tool /\n# updated layer: files\nARG SANDBOX\nFROM $SANDBOX\nCOPY files /files/\n",
			Files:      map[string][]byte{"tool": tool, "files/" + name: nil},
		}
		enginetest.Must(t, Build(t.Context(), spec, force))
		e := open(t, spec)
		output, _ := enginetest.Run(t, e, "ls /files")
		enginetest.Must(t, e.Close())
		return strings.Join(strings.Fields(output), " ")
	}
	holds(spec, "a", false)
	enginetest.Holds(t, progress, "1/2 tool: Step", "2/2 files: Step")
	if got := holds(spec, "b", false); got != "a b" || strings.Contains(progress, "tool:") {
		t.Errorf("an update holds %q, after\n%s", got, progress)
	}
	other := spec
	other.Workspace = t.TempDir()
	if got := holds(other, "b", false); got != "b" || strings.Contains(progress, "tool:") {
		t.Errorf("another workspace got %q, after\n%s", got, progress)
	}
	if got := holds(spec, "b", true); got != "b" {
		t.Errorf("a forced build holds %q", got)
	}
}
