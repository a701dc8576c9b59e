package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/sandbox"
)

const imageWithFolders = `ARG SANDBOX
FROM ${SANDBOX}
USER root
RUN for dir in node_modules web/node_modules; do mkdir -p /opt/held/$dir/ms && mkdir -p -m 777 /workspace/$dir \
 && echo $dir >/opt/held/$dir/ms/index.js && ln -s ms /opt/held/$dir/link; done
USER 1000:1000
`

func TestTheImagesFoldersAppearInTheWorkspace(t *testing.T) {
	config := sandboxtest.Config(t)
	config.Engine, config.Workspace = "docker", t.TempDir()
	config.Project = &sandbox.Project{
		Dockerfile: imageWithFolders, FoldersFrom: "/opt/held", Folders: []string{"node_modules", "web/node_modules"},
	}
	ours, theirs := filepath.Join(config.Workspace, "node_modules"), filepath.Join(config.Workspace, "web/node_modules")
	if err := os.MkdirAll(theirs+"/own/.git", 0o755); err != nil {
		t.Fatal(err)
	}
	config.Protected = []string{".git"}
	box := sandboxtest.Open(t, config)
	prints := func(command, want string) {
		t.Helper()
		result, err := box.Run(t.Context(), sandbox.Call{Language: sandbox.Bash, Code: command})
		if got := result.Output + strings.Join(result.Notes, ""); err != nil || !strings.HasPrefix(got, want) {
			t.Fatalf("%s: %v\n%+v", command, err, result)
		}
	}
	const read = "cat {.,web}/node_modules/link/index.js; ls -A node_modules/ms web/node_modules"
	const pristine = "node_modules\nweb/node_modules\nnode_modules/ms:\nindex.js\n\nweb/node_modules:\nlink\nms\n"
	prints(read, pristine)

	prints(`cd node_modules; touch -r ms/index.js /tmp/then; echo NODE_MODULES >ms/index.js; touch -r /tmp/then ms/index.js
		mkdir -p ms/.cache/a; chmod 0 ms/.cache; rm ../web/node_modules/link && touch ../web/node_modules/new && echo ok`, "ok")
	if err := box.RestoreFolders(t.Context()); err != nil {
		t.Fatal(err)
	}
	prints(read, pristine)

	prints("rm -rf node_modules", "Packages were missing from node_modules")
	prints(read, pristine)

	// The user removes it, and the mount with it.
	if err := os.Remove(ours); err != nil {
		t.Fatal(err)
	}
	prints(read, pristine)

	other := sandboxtest.Open(t, config)
	other.Close()
	if _, err := os.Stat(ours); err != nil {
		t.Errorf("another sandbox took the folder away: %v", err)
	}
	box.Close()
	left, _ := filepath.Glob(config.Workspace + "/*")
	own, _ := filepath.Glob(theirs + "/*")
	if len(left) != 1 || len(own) != 1 || filepath.Base(own[0]) != "own" {
		t.Errorf("the workspace has %v, and its own folder %v", left, own)
	}
}
