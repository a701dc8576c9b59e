package project

import (
	"fmt"
	"go/version"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// oldestToolchain is of the first series that is published as a module. It builds older modules too.
const oldestToolchain = "go1.21.13"

// goStage unpacks Debian's go command only to fetch the toolchain, which the checksum database vouches for like any module.
// A module holds no executable bits and no nested go.mod, so both are put back. Go's own tests, half of its files, are removed.
const goStage = `FROM system AS go
COPY build-settings /build-settings/
COPY go /manifests/
RUN . /build-settings/env && mkdir -p /opt/go/bin /opt/go/mod /fetch/debian && cd /fetch \
 && apt-get update && apt-get download "$(apt-cache depends golang-go | grep -om1 'golang-[0-9.]*-go')" \
 && dpkg --fsys-tarfile *.deb 2>/dev/null | tar -x --occurrence --transform 's,.*/,debian/,' --wildcards './usr/lib/go-*/bin/go' \
 && GOROOT=/fetch/debian GOPATH=/fetch/path debian/go mod download \
      "golang.org/toolchain@v0.0.1-$(cat /manifests/toolchain).linux-$(dpkg --print-architecture)" \
 && mv path/pkg/mod/golang.org/toolchain@* /opt/go/root && cd /opt/go/root && rm -rf /fetch /var/lib/apt/lists/* && chmod -R a+x bin pkg/tool \
 && find src \( -name testdata -o -name '*_test.go' \) -prune -exec rm -rf {} + \
 && find . -name _go.mod -exec sh -c 'cp "$0" "${0%_go.mod}go.mod"' {} \; \
 && export GOTOOLCHAIN=local GOMODCACHE=/opt/go/mod GOCACHE=/opt/go/cache PATH=/opt/go/root/bin:$PATH \
 && cd /manifests/project && go mod download \
 && cd /manifests/warm && go test . \
 && install /manifests/go.sh /opt/go/bin/go && ln -s ../root/bin/gofmt /opt/go/bin/`

// goLauncher starts each container's build cache from the image's, or its first test would compile the standard library.
// Telemetry is off because it leaves a process behind.
const goLauncher = `#!/bin/sh
if [ ! -d "$HOME/.cache/go-build" ]; then
	mkdir -p "$HOME/.cache" "$HOME/.config/go/telemetry"
	echo off > "$HOME/.config/go/telemetry/mode"
	cp -R /opt/go/cache "$HOME/.cache/go-build"
fi
exec /opt/go/root/bin/go "$@"
`

func (d *draft) addGo() error {
	text, found, err := d.read("go.mod")
	if err != nil || !found {
		return err
	}
	toolchain := oldestToolchain
	for _, match := range regexp.MustCompile(`(?m)^\s*(?:go\s+|toolchain\s+go)(\d[^\s/]*)`).FindAllStringSubmatch(text, -1) {
		// A suffix after a hyphen names someone's own build.
		wanted, _, _ := strings.Cut("go"+match[1], "-")
		if !version.IsValid(wanted) {
			return fmt.Errorf("go.mod: %q is not a Go version", match[1])
		}
		if wanted == version.Lang(wanted) {
			wanted += ".0"
		}
		if version.Compare(wanted, toolchain) > 0 {
			toolchain = wanted
		}
	}
	files := d.project.Files
	files["go/project/go.mod"] = []byte(text)
	needed := []string{"go.sum"}
	for _, match := range regexp.MustCompile(`(?m)^[^/\n]*(?:/[^/\n]+)*=>\s*"?([./][^\s"]*)`).FindAllStringSubmatch(text, -1) {
		if !filepath.IsLocal(match[1]) {
			return fmt.Errorf("go.mod replaces a module with %s, outside the workspace, where neither the build nor the sandbox can see it; move it inside", match[1])
		}
		needed = append(needed, path.Join(match[1], "go.mod"))
	}
	for _, name := range needed {
		text, found, err := d.read(name)
		if err != nil {
			return err
		}
		if found {
			files["go/project/"+name] = []byte(text)
		}
	}
	files["go/toolchain"] = []byte(toolchain)
	files["go/go.sh"] = []byte(goLauncher)
	files["go/warm/go.mod"] = []byte("module warm\n")
	files["go/warm/warm_test.go"] = []byte("package warm\n\nimport \"testing\"\n\nfunc TestNothing(*testing.T) {}\n")
	d.installs = append(d.installs, "Go: "+toolchain+", and the modules of go.mod")
	d.toolchains = append(d.toolchains, "Go "+toolchain[2:])
	d.stages = append(d.stages, goStage)
	d.final = append(d.final, "COPY --from=go /opt/go /opt/go",
		"ENV PATH=/opt/go/bin:$PATH GOMODCACHE=/opt/go/mod GOPROXY=off GOSUMDB=off GOTOOLCHAIN=local GOMAXPROCS=4")
	d.needs(2048*mib, 1024*mib, 512, 2)
	return nil
}
