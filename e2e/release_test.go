//go:build release

package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	command := exec.Command("bash", "-euo", "pipefail", "-c", script)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// clone checks out the last commit from a git URL.
func clone(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "checkout")
	shell(t, "..", `git clone --quiet "file://$PWD" "$TO"`, "TO="+dir)
	return dir
}

// standsAlone removes the checkout, and then runs the main job with the program.
func standsAlone(t *testing.T, program, checkout string) {
	if err := os.RemoveAll(checkout); err != nil {
		t.Fatal(err)
	}
	if file, err := elf.Open(program); err == nil {
		defer file.Close()
		if file.Section(".interp") != nil {
			t.Error("the program is not static")
		}
	}
	u := serialUser(t, llmtest.Ollama)
	u.binary = program
	lacks(t, u.run("--version").gives(0, "sandpiper version").stdout, "devel")
	u.run("completion", "bash").gives(0, "complete")
	mainJob(u)
}

func TestReleaseFromGoInstall(t *testing.T) {
	checkout, bin := clone(t), t.TempDir()
	shell(t, checkout, "go install -buildvcs=true .", "GOBIN="+bin, "CGO_ENABLED=0")
	standsAlone(t, filepath.Join(bin, "sandpiper"), checkout)
}

func configForThisPlatform(t *testing.T, config string) string {
	text := read(config)
	for from, to := range map[string]string{
		"goos: [linux, darwin]":  "goos: [" + runtime.GOOS + "]",
		"goarch: [amd64, arm64]": "goarch: [" + runtime.GOARCH + "]",
	} {
		contains(t, text, from)
		text = strings.Replace(text, from, to, 1)
	}
	name := filepath.Join(t.TempDir(), "goreleaser.yaml")
	write(t, name, text)
	return name
}

func TestReleaseFromAnArchive(t *testing.T) {
	checkout, unpacked := clone(t), t.TempDir()
	systems, processors, config := []string{"linux", "darwin"}, []string{"amd64", "arm64"}, ".goreleaser.yaml"
	if os.Getenv("PLATFORMS") != "all" {
		systems, processors, config = []string{runtime.GOOS}, []string{runtime.GOARCH}, configForThisPlatform(t, filepath.Join(checkout, config))
	}
	shell(t, checkout, `goreleaser release --clean --snapshot --config "$CONFIG"`, "CONFIG="+config)
	dist := shell(t, checkout, "ls dist")
	_, noDpkg := exec.LookPath("dpkg-deb")
	for _, system := range systems {
		for _, processor := range processors {
			contains(t, dist, system+"_"+processor+".tar.gz")
			if system != "linux" {
				continue
			}
			contains(t, dist, processor+".deb")
			if noDpkg == nil {
				contains(t, shell(t, checkout, "dpkg-deb --contents dist/*"+processor+".deb"), "usr/bin/sandpiper", "man1/sandpiper.1", "completions/sandpiper")
			}
		}
	}
	files := shell(t, checkout, `tar -xvf dist/*"$PLATFORM".tar.gz -C "$TO"`, "TO="+unpacked, "PLATFORM="+runtime.GOOS+"_"+runtime.GOARCH)
	contains(t, files, strings.Fields("LICENSE man/sandpiper.1 man/sandpiper-run.1 completions/_sandpiper docs/keys.md")...)
	standsAlone(t, filepath.Join(unpacked, "sandpiper"), checkout)
}
