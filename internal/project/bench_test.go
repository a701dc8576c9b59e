//go:build bench

package project_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"sandpiper/internal/testkit"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func TestBenchOneMorePackage(t *testing.T) {
	for name, c := range map[string]struct{ manifest, before, after, named, usesBoth string }{
		"Python": {"requirements.txt", "flask\nsqlalchemy\nhttpx\nrich\n", "flask\nsqlalchemy\nhttpx\nrich\ninflection\n", "iniparse", "python3 -c 'import flask, inflection, iniparse'"},
		"Node.js": {
			"package.json", `{"dependencies": {"express": "5", "typescript": "5"}}`, `{"dependencies": {"express": "5", "typescript": "5", "is-odd": "3"}}`,
			"npm:is-even", `node -e 'require("express"), require("is-odd"), require("is-even")'`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, files{c.manifest: c.before})
			// A label makes the first layer one that the engine has never built, and so all above it.
			fresh := rand.Text()
			config := func(w *workspace.Workspace, packages ...string) sandbox.Config {
				config := configFor(t, w, packages...)
				config.Project.Dockerfile = strings.Replace(config.Project.Dockerfile, "\nENV ", "\nLABEL fresh="+fresh+"\nENV ", 1)
				config.Progress = func(line string) {
					if _, tag, ok := strings.Cut(line, ": Building sandpiper-sandbox:"); ok {
						t.Cleanup(func() { removeImage(t, "sandpiper-sandbox:"+tag) })
					}
				}
				return config
			}
			build := func(packages ...string) time.Duration {
				return testkit.Median(1, func() {
					if err := sandbox.Build(t.Context(), config(w, packages...), false); err != nil {
						t.Fatal(err)
					}
				})
			}
			first := build()
			report := func(how string, took time.Duration) {
				testkit.AtMost(t, fmt.Sprintf("one more %s package %s / the first build", name, how), took.Seconds()/first.Seconds(), 0.2,
					fmt.Sprintf("%.1f s, %.1f s", took.Seconds(), first.Seconds()))
			}
			if err := w.WriteFile(c.manifest, []byte(c.after)); err != nil {
				t.Fatal(err)
			}
			report("in the manifest", build())
			report("by name", build(c.named))
			runs(t, config(w, c.named), c.usesBoth+" && echo done", "done")
		})
	}
}

// removeImage goes by the id, since an image may have a second tag.
func removeImage(t *testing.T, tag string) {
	if out, err := exec.Command("sh", "-c", `docker rmi -f "$(docker images -q "$0")"`, tag).CombinedOutput(); err != nil {
		t.Logf("remove %s: %s", tag, out)
	}
}
