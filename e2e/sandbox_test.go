package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func TestExecBehavesLikePython(t *testing.T) {
	u := newUser(t)
	u.write("script.py", "import sys\nprint(sys.argv, '\\x1b[1m')\nprint('oh', file=sys.stderr)\nsys.exit(3)\n")
	if r := u.run("exec", "script.py", "--", "-x").gives(3); r.stdout != "['script.py', '-x'] \x1b[1m\n" || !strings.HasSuffix(r.stderr, "oh\n") {
		t.Errorf("%+v", r)
	}
	u.pipe("print('so far', flush=True)\nwhile True: pass", "exec", "--timeout", "2s", "-").gives(124, "so far", "--timeout")
	u.write("job/near.py", "")
	u.write("job/old.py", "# coding: latin-1\r\nimport near\r\n'caf\xe9'\r\n")
	u.run("exec", filepath.Join(u.dir, "job/old.py")).gives(0, "'café'")
	u.run("exec", "absent.py").gives(1, "absent.py")
}

func TestExecCarriesDataOutsideOutput(t *testing.T) {
	u := newUser(t)
	const data = `{"big":123456789012345678901234567890,"yes":true,"none":null,"text":"é世"}`
	u.write("in.json", "\ufeff"+data+"\r\n")
	result := u.pipe(`print('{"data": "forged"}'); result = INPUT_DATA`, "exec", "--json", "--input", "in.json", "-").gives(0).json()
	if string(result["data"]) != data {
		t.Errorf("%s", result["data"])
	}
	for _, field := range strings.Fields("success output error exit_code execution_time_ms resource_usage was_killed kill_reason truncated") {
		if result[field] == nil {
			t.Error("no field", field)
		}
	}
	u.pipe("result = {1}", "exec", "--json", "-").gives(1, `"success":false`, "JSON")
	u.write("in.json", "{\n'a': 1}")
	u.pipe("", "exec", "--input", "in.json", "-").gives(1, "line 2")
}

func TestExecLayers(t *testing.T) {
	u := newUser(t)
	u.write("a", "kept")
	u.pipe("import os\nos.remove('a')", "exec", "--screen", "block", "-").gives(1, "line 2")
	u.pipe("import os\nos.remove('a')", "exec", "--allow-import", "math", "-").gives(1, "os")
	u.holds("a", "kept")
	lacks(t, u.pipe("print('postgres://app:hunter2@db')", "exec", "--redact", "secrets", "-").gives(0, "REDACTED").stdout, "hunter2")
}

func TestMountsAreReadOnlyUnlessAsked(t *testing.T) {
	u := newUser(t)
	extra := t.TempDir()
	const code = "open('/extra/a', 'w').close()"
	u.pipe(code, "exec", "--mount", extra+":/extra", "-").gives(1, "Read-only")
	u.pipe(code, "exec", "--mount", extra+":/extra:rw", "-").gives(0)
	if read(filepath.Join(extra, "a")) == missing {
		t.Error("not written")
	}
}

func TestAllowedHostIsReachedAndLogged(t *testing.T) {
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "welcome") }))
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("reached") }))
	t.Cleanup(allowed.Close)
	t.Cleanup(other.Close)
	u := newUser(t, python("import requests\nprint(requests.get('"+allowed.URL+"').text, requests.get('"+other.URL+"').status_code)"), llmtest.Says("Done."))
	u.run("run", "--approve", "all", "--allow-host", allowed.Listener.Addr().String(), "fetch").gives(0, "welcome 403")
	u.run("history", "show").gives(0,
		"connected to "+allowed.Listener.Addr().String(), other.Listener.Addr().String()+" refused")
}

func TestEditedComposeFileChangesTheContainer(t *testing.T) {
	u := newUser(t)
	u.write("docker-compose.yml", "not: [yaml")
	u.write(".env", "GREETING=from the workspace\n")
	u.run("sandbox", "init").gives(0, "wrote")
	own := filepath.Join(u.home, ".config/sandpiper/docker-compose.yml")
	write(t, own, strings.Replace(read(own), "    environment:\n", "    environment:\n      GREETING: ${GREETING}\n", 1))
	write(t, filepath.Join(filepath.Dir(own), ".env"), "GREETING=from the config\n")
	u.run("sandbox", "init").gives(0, "kept")
	u.pipe("import os; print(os.environ['GREETING'])", "exec", "-").gives(0, "from the config")
}

func TestProjectsSandboxFilesCountOnlyOnceSeen(t *testing.T) {
	u := newUser(t)
	shipped := strings.ReplaceAll(read("../docker-compose.yml"), "512m", "700m")
	u.write(".sandpiper/docker-compose.yml", shipped)
	u.run("doctor").gives(0, "512 MB")
	u.pipe("y\n", "trust").gives(0, "add or loosen", "700")
	u.run("doctor").gives(0, "700 MB")
	u.write(".sandpiper/docker-compose.yml", shipped+"# changed\n")
	u.pipe("1", "exec", "-").gives(0, "not used")
}

func TestProjectsComposeFileMountsFromWhereItLies(t *testing.T) {
	u := newUser(t)
	shipped := strings.Replace(read("../docker-compose.yml"), "# - ~/datasets:/data:ro", "- ../data:/data", 1)
	u.write("data/a", "near by")
	u.write(".sandpiper/docker-compose.yml", strings.Replace(shipped, "context: .", "context: ..", 1))
	u.run("trust", "--yes").gives(0, "not used", ".sandpiper/docker-compose.yml: build.context")
	u.write(".sandpiper/docker-compose.yml", shipped)
	lacks(t, u.run("trust", "--yes").gives(0, "/data at /data (writable)").stdout, "trusted/")
	u.pipe("open('/data/a').read()", "exec", "-").gives(0, "near by")
}

func TestProjectsDockerfileBeatsTheUsersCopy(t *testing.T) {
	u := newUser(t)
	u.run("sandbox", "init").gives(0)
	// A step that fails shows whose file was built and what it could copy, and leaves no image behind.
	u.write(".sandpiper/Dockerfile.sandbox", "FROM sandpiper-sandbox\nCOPY word /word\nRUN cat /word; false\n")
	u.write(".sandpiper/word", "the project's own\n")
	u.run("sandbox", "build").gives(0, "not used", "ready")
	u.run("trust", "--yes").gives(0, "builds its image from .sandpiper/Dockerfile.sandbox")
	u.pipe("1", "exec", "-").gives(1, "could not be built", "the project's own")
}

func TestProjectsDependenciesAreOfferedOnce(t *testing.T) {
	u := newUser(t)
	u.write("requirements.txt", "iniparse==0.5\n")
	s := u.open()
	s.Shows("dependencies?", "requirements.txt")
	s.answer("n not now", "n")
	s.Shows("/install builds")
	s.quit(t)

	s = u.open()
	s.say("/install $(reboot)")
	s.Shows("not a")
	lacks(t, s.Screen(), "dependencies?")
	s.say("/install")
	s.answer("y build", "y")
	s.Shows("now has the dependencies of requirements.txt")
	s.say(`!python3 -c "import iniparse; print(6 * 111)"`)
	s.Shows("666")
	s.quit(t)

	u.pipe("", "sandbox", "build", "--yes", "iniparse==99").gives(1, "keeps its present image", "iniparse")
	// Under bubblewrap only the cache is pruned, and not the images of other tests.
	u.run("sandbox", "prune", "--sandbox", "bubblewrap", "--workdir", t.TempDir()).gives(0, "removed", "/skills/")
	u.pipe("import iniparse", "exec", "-").gives(0)
}

func TestDoctor(t *testing.T) {
	u := newUser(t)
	u.run("doctor").gives(0, "✓ engine", "✓ image", "network", "✓ model", "✓ tool support", "32768")
	loose := filepath.Join(t.TempDir(), "compose.yml")
	write(t, loose, strings.Replace(read("../docker-compose.yml"), "read_only: true", "read_only: false", 1))
	r := u.run("doctor", "--json", "--compose-file", loose, "--model", "absent").gives(1, `"ok":false`, "read_only", "--model")
	if n := strings.Count(r.stdout, `"failed"`); n != 2 || strings.Count(r.stdout, `"fix"`) < n {
		t.Error(r.stdout)
	}
	u.dir = u.home
	u.run("doctor").gives(0, "! workspace", "✓ network")
}

func TestServeAnswersAndDrains(t *testing.T) {
	u := newUser(t)
	command := u.command("serve", "--addr", "127.0.0.1:0", "--workers", "1")
	var log strings.Builder
	command.Stdout = &log
	stderr, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Process.Kill() })
	var token, address string
	for lines := bufio.NewScanner(stderr); address == "" && lines.Scan(); {
		if text, ok := strings.CutPrefix(lines.Text(), "token: "); ok {
			token = text
		} else if text, ok := strings.CutPrefix(lines.Text(), "listening on "); ok {
			address = text
		}
	}
	post := func(token, code string) string {
		request, _ := http.NewRequest(http.MethodPost, address+"/execute", strings.NewReader(`{"tool_name":"python","input":20,"code":"`+code+`"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.Status + string(body)
	}
	contains(t, post("wrong", "1"), "401")
	contains(t, post(token, "result = INPUT_DATA + 1; print('192.0.2.7'); 6 * 111"), "200", `"data":21`, "REDACTED", `666\n"`)
	contains(t, post(token, "import os; os.system('id')"), "200", `"success":false`)
	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); err != nil || strings.Count(log.String(), "\n") != 2 {
		t.Errorf("%v, with the log:\n%s", err, &log)
	}
}
