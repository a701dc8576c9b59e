package docker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/enginetest"
)

// ownImages returns a Spec whose images have a name of their own and go when the test ends, and the stock image's Engine.
func ownImages(t *testing.T) (engine.Spec, *Engine) {
	stock, name := open(t, enginetest.Spec(t)), "sandpiper-test-"+strings.ToLower(rand.Text())
	t.Cleanup(func() {
		images, err := stock.api.ImageList(context.Background(), image.ListOptions{Filters: filters.NewArgs(filters.Arg("reference", name))})
		enginetest.Must(t, err)
		for _, found := range images {
			for _, tag := range found.RepoTags {
				_, _ = stock.api.ImageRemove(context.Background(), tag, image.RemoveOptions{PruneChildren: true})
			}
		}
	})
	spec := enginetest.Spec(t, "image: sandpiper-sandbox", "image: "+name)
	spec.ComposeFile = enginetest.Write(t, t.TempDir(), "docker-compose.yml", string(spec.Compose))
	return spec, stock
}

func TestStockImageIsFoundFromAnyHome(t *testing.T) {
	first := open(t, enginetest.Spec(t))
	output, _ := enginetest.Run(t, first, `python3 -c 'import matplotlib, numpy, openpyxl, os, pandas, pytest, requests, sys
print(sys.version_info >= (3, 11), os.path.exists(pandas.__cached__), os.path.exists(requests.compat.json.__cached__))'
		rg --version; which curl less make; python3 -m pip; command -v pip pip3 || ls /build-settings /pip`)
	enginetest.Holds(t, output, "True True True", "ripgrep", "bin/curl", "bin/less", "bin/make", "No module named pip", "'/build-settings': No such", "'/pip': No such")

	t.Setenv("DOCKER_HOST", first.host)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PIP_DEFAULT_TIMEOUT", "7")
	t.Chdir(t.TempDir())
	// As `sandbox init` leaves them, beside a file that is no part of the image.
	spec := enginetest.Spec(t)
	enginetest.Write(t, ".", dockerfileName, string(spec.Dockerfile))
	enginetest.Write(t, ".", "config.toml", "")
	spec.ComposeFile = enginetest.Write(t, ".", "docker-compose.yml", string(spec.Compose))
	spec.Progress = func(line string) { t.Fatalf("built again: %s", line) }
	if second := open(t, spec); second.image != first.image {
		t.Errorf("%s, then %s", first.image, second.image)
	}
}

func TestEditsBuildAgainAndPruneTakesOnlyTheOld(t *testing.T) {
	t.Parallel()
	spec, stock := ownImages(t)
	dir := filepath.Dir(spec.ComposeFile)
	var progress string
	spec.Progress = func(line string) { progress += line + "\n" }
	enginetest.Write(t, dir, dockerfileName, "FROM "+stock.image+"\nCOPY --chown=1 \\\n  note* /opt/\n")
	var images []string
	for _, text := range []string{rand.Text(), rand.Text()} {
		enginetest.Write(t, dir, "note.txt", text)
		e := open(t, spec)
		if output, _ := enginetest.Run(t, e, "cat /opt/*"); output != text {
			t.Errorf("the image holds %q, want %q", output, text)
		}
		enginetest.Must(t, e.Close())
		images = append(images, e.image)
	}
	enginetest.Holds(t, progress, "Building "+images[0], "Building "+images[1], "COPY")

	spec.Project = &engine.Project{Dockerfile: "ARG SANDBOX\nFROM $SANDBOX\nRUN seq 1000 1100; echo no such package $((6*7)); false"}
	failure := Build(t.Context(), spec, false)
	enginetest.Fails(t, failure, "could not be built", "status 1")
	if text := failure.Error(); !strings.HasSuffix(text, "1100\nno such package 42") || strings.Contains(text, "1050") {
		t.Errorf("want the end of the log, and it last:\n%s", text)
	}
	spec.Project = nil
	removed, err := Prune(t.Context(), spec)
	enginetest.Must(t, err)
	removed = slices.DeleteFunc(removed, func(name string) bool { return !strings.HasPrefix(name, "image ") })
	if kept, _ := stock.exists(t.Context(), images[1]); !kept || !slices.Equal(removed, []string{"image " + images[0]}) {
		t.Errorf("of %q, Prune removed %q", images, removed)
	}
	progress = ""
	enginetest.Must(t, Build(t.Context(), spec, false))
	if progress != "" {
		t.Errorf("built with no change:\n%s", progress)
	}
}

func TestHostCredentialsStayOutOfTheBuild(t *testing.T) {
	t.Setenv(credentialsVariable, "")
	t.Setenv("HTTP_PROXY", "me:hunter2@proxy.invalid:3128")
	t.Setenv("HTTPS_PROXY", "http://me:hunter2@proxy.invalid")
	t.Setenv("PIP_EXTRA_INDEX_URL", "https://me@corp:hunter2@a.invalid/simple https://hunter2@b.invalid")
	given := string(hostSettings()["build-settings/env"].Data)
	for _, value := range proxyArgs() {
		given += " " + *value
	}
	if strings.Contains(given, "hunter2") {
		t.Error("a credential reaches the build")
	}
	enginetest.Holds(t, given, "'https://a.invalid/simple https://b.invalid'", " proxy.invalid:3128", " http://proxy.invalid")
	enginetest.Holds(t, strings.Join(withheldSettings(), " "), "HTTP_PROXY", "PIP_EXTRA_INDEX_URL")
}

func TestHostSettingsReachTheBuildAndStayOutOfTheImage(t *testing.T) {
	spec, stock := ownImages(t)
	t.Setenv(credentialsVariable, "1")
	secret := rand.Text()
	// Nothing in this build connects to anything.
	t.Setenv("HTTPS_PROXY", "http://user:"+secret+"@proxy.invalid")
	t.Setenv("PIP_INDEX_URL", "https://it's:"+secret+"@index.invalid")
	t.Setenv("PIP_CERT", enginetest.Write(t, t.TempDir(), "ca.pem", "-----BEGIN CERTIFICATE-----\n"+secret[:24]+"\n-----END CERTIFICATE-----\n"+
		"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"))
	secret = secret[:24]
	enginetest.Write(t, filepath.Dir(spec.ComposeFile), dockerfileName, "FROM "+stock.image+` AS work
COPY build-settings /build-settings/
USER root
RUN . /build-settings/env && echo "index $PIP_INDEX_URL proxy $https_proxy" && tail -n 2 $PIP_CERT && ! grep PRIVATE $PIP_CERT && echo `+rand.Text()+` > /made
FROM scratch
COPY --from=work /made /`)
	var log string
	var steps layers
	spec.Progress = func(line string) { log += line + "\n"; steps.see(line) }
	e := open(t, spec)
	enginetest.Holds(t, log, "index https://it's:"+secret, "proxy http://user:"+secret, "\n"+secret+"\n")

	saved, err := e.api.ImageSave(t.Context(), []string{e.image})
	enginetest.Must(t, err)
	defer saved.Close()
	whole, err := io.ReadAll(saved)
	enginetest.Must(t, err)
	if bytes.Contains(whole, []byte(secret)) || !bytes.Contains(whole, []byte("made")) {
		t.Error("the saved image holds a setting, or is not the one that was built")
	}
	for _, id := range steps.made[:3] {
		if left, _ := e.exists(t.Context(), id); left {
			t.Errorf("the stage with the settings is left as %s", id)
		}
	}

	// The stock image was built with this machine's real settings.
	history, err := e.api.ImageHistory(t.Context(), stock.image)
	enginetest.Must(t, err)
	config, err := e.api.ImageInspect(t.Context(), stock.image)
	enginetest.Must(t, err)
	described, _ := json.Marshal([]any{history, config})
	for _, word := range []string{"proxy", "pip_", "build-settings", "_cert"} {
		if strings.Contains(strings.ToLower(string(described)), word) {
			t.Errorf("the stock image mentions %s: %s", word, described)
		}
	}
}

func TestBaseIsTheBootstrappedOneWhereTheEngineHasIt(t *testing.T) {
	for hasBase, want := range map[bool][]string{true: {"could not be built", bootstrappedBase}, false: {"image is missing", "scripts/base.sh"}} {
		listener, host := listen(t)
		t.Setenv("DOCKER_HOST", host)
		// An engine with no registry, whose builds fail with their arguments.
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch path := r.URL.Path; {
			case strings.HasSuffix(path, "/build"):
				fmt.Fprintf(w, `{"stream": "Step 2/9 : FROM x\n"}{"errorDetail": {"message": %q}}`, "failed with "+r.FormValue("buildargs"))
			case strings.Contains(path, "/images/") && (!hasBase || !strings.Contains(path, bootstrappedBase)):
				http.NotFound(w, r)
			default:
				fmt.Fprint(w, "{}")
			}
		})}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		enginetest.Fails(t, Build(t.Context(), enginetest.Spec(t), false), want...)
	}
}

func TestMissingImageAndRuntimeAreExplained(t *testing.T) {
	t.Parallel()
	_, err := Open(t.Context(), enginetest.Spec(t, "sandpiper-sandbox", "sandpiper-test-absent", "    build:\n      context: .\n      dockerfile: Dockerfile.sandbox\n", ""))
	enginetest.Fails(t, err, "sandpiper-test-absent is missing", "docker pull")
	_, err = open(t, enginetest.Spec(t, enginetest.MoreKeys, "runtime: absent")).Start(t.Context(), []string{"true"})
	enginetest.Fails(t, err, `runtime "absent"`, "runc")
}

// scriptedEngine answers by a request's path, and lists the images that it was asked to remove.
func scriptedEngine(t *testing.T, answer func(path string) string) (removed *[]string) {
	listener, host := listen(t)
	t.Setenv("DOCKER_HOST", host)
	removed = new([]string)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, name, _ := strings.Cut(r.URL.Path, "/images/"); r.Method == http.MethodDelete {
			*removed = append(*removed, name)
			fmt.Fprint(w, "[]")
		} else if strings.HasSuffix(r.URL.Path, "/containers/json") {
			fmt.Fprint(w, "[]")
		} else {
			fmt.Fprint(w, cmp.Or(answer(r.URL.Path), "{}"))
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return removed
}

func TestABuildOnDocker29IsQuietAndKeepsItsCache(t *testing.T) {
	const stream = `{"stream":"Step 1/5 : FROM debian AS work"}{"stream":"\n"}
{"status":"Pulling fs layer","progressDetail":{},"id":"b8a35db46e38"}
{"status":"Downloading","progressDetail":{"current":1048576,"total":28861712},"id":"b8a35db46e38"}
{"status":"Extracting","progressDetail":{"current":1,"units":"s"},"id":"b8a35db46e38"}
{"status":"Pull complete","progressDetail":{"hidecounts":true},"id":"b8a35db46e38"}
{"stream":" ---\u003e 000000000000\n"}
{"stream":"Step 2/5 : COPY build-settings /\n"}{"stream":" ---\u003e aaaaaaaaaaaa\n"}
{"stream":"Step 3/5 : FROM debian\n"}{"stream":" ---\u003e 000000000000\n"}
{"stream":"Step 4/5 : RUN true\n"}{"stream":" ---\u003e Removed intermediate container 111111111111\n"}{"stream":" ---\u003e bbbbbbbbbbbb\n"}
{"stream":"Step 5/5 : USER 1\n"}{"stream":" ---\u003e cccccccccccc\n"}{"aux":{"ID":"sha256:cccccccccccc"}}`
	removed := scriptedEngine(t, func(at string) string {
		switch path.Base(at) {
		case "build":
			return stream
		case "history":
			return `[{"Id":"sha256:cccccccccccc"},{"Id":"sha256:bbbbbbbbbbbb"},{"Id":"<missing>"}]`
		case "json":
			return fmt.Sprintf(`{"Id":"sha256:%s","RepoTags":[]}`, path.Base(path.Dir(at)))
		}
		return ""
	})
	spec, log := enginetest.Spec(t), ""
	spec.Progress = func(line string) { log += line + "\n" }
	enginetest.Must(t, Build(t.Context(), spec, true))
	enginetest.Holds(t, log, "Pulling fs layer", "Pull complete")
	if strings.Contains(log, "Downloading") || strings.Contains(log, "Extracting") {
		t.Errorf("ticks of a progress bar became lines:\n%s", log)
	}
	if !slices.Equal(*removed, []string{"aaaaaaaaaaaa"}) {
		t.Errorf("removed %q, want only the stage with the settings", *removed)
	}
}

func TestPruneUnderAnEditedDockerfileKeepsTheStockImage(t *testing.T) {
	stock, old := open(t, enginetest.Spec(t)).image, defaultRepository+":0123456789ab"
	removed := scriptedEngine(t, func(at string) string {
		if !strings.HasSuffix(at, "/images/json") {
			return ""
		}
		return fmt.Sprintf(`[{"Created":%d,"RepoTags":[%q,%q,%q]}]`, time.Now().Unix(), stock, stock+"-0123456789ab", old)
	})
	spec, dir := enginetest.Spec(t), t.TempDir()
	spec.ComposeFile = enginetest.Write(t, dir, "docker-compose.yml", string(spec.Compose))
	enginetest.Write(t, dir, dockerfileName, "FROM scratch\n")
	_, err := Prune(t.Context(), spec)
	enginetest.Must(t, err)
	if !slices.Equal(*removed, []string{old}) {
		t.Errorf("removed %q", *removed)
	}
}
