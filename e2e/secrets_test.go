package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

func calling(tool string, pairs ...string) llmtest.Step {
	arguments := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	return llmtest.Calls(llmtest.Call(tool, arguments))
}

// neverHeard checks every request that the model got.
func (u *user) neverHeard(texts ...string) {
	u.t.Helper()
	for _, request := range append(u.server.Requests(), u.server.Preloads()...) {
		for _, text := range texts {
			lacks(u.t, string(request.Body), text)
		}
	}
}

func TestSecretsOfTheWorkspaceReachNoModel(t *testing.T) {
	rewrite := llmtest.Func(func(r llmtest.Request) llmtest.Step {
		line := regexp.MustCompile(`JWT_SECRET=\S+`).FindString(r.Last().Content)
		return writes("api/.env", line+"\nDEBUG=false\nPORT=8000\n")
	})
	u := newUser(t,
		calling("read_file", "path", "config.yaml"),
		calling("search", "pattern", "SECRET|api_key"),
		calling("bash", "command", ". api/.env; echo $JWT_SECRET on $PORT is $DEBUG; tail -n 1 settings.py"),
		python("v = 'made-' + 'later-42'; open('.env.local', 'w').write('API_TOKEN=' + v); print(v)"),
		calling("read_file", "path", "api/.env"), rewrite,
		llmtest.Always(llmtest.Says("Done.")),
	)
	u.write(".gitignore", ".env\n")
	u.write("api/.env", "JWT_SECRET=tulip-garden\nDEBUG=true\nPORT=8000\n")
	u.write("config.yaml", "api_key: maple-forest\n")
	u.write("settings.py", "DJANGO_SECRET_KEY = 'cedar-valley'\n")
	u.run("run", "--approve", "all", "--check", "cut -d= -f2 api/.env; false",
		"fix DJANGO_SECRET_KEY, see @config.yaml").gives(1)
	u.neverHeard("tulip-garden", "maple-forest", "cedar-valley", "made-later-42")
	contains(t, u.heard(), "] on 8000 is true", "api_key: [REDACTED:")
	u.holds("api/.env", "JWT_SECRET=tulip-garden\nDEBUG=false\nPORT=8000\n")
	lacks(t, u.run("history", "export").gives(0, "[REDACTED:").stdout, "tulip-garden")
}

const diary = "dear_diary = 'the hidden words'\n"

func (u *user) writeDiary() {
	u.write("private/diary.py", diary)
	u.commit("Start", "open.txt", "open\n")
	if err := os.Link(filepath.Join(u.dir, "private/diary.py"), filepath.Join(u.dir, "twin.py")); err != nil {
		u.t.Fatal(err)
	}
}

func TestHiddenFilesReachNoModel(t *testing.T) {
	u := newUser(t)
	saveLater := llmtest.Func(func(llmtest.Request) llmtest.Step {
		u.write("deep/later.pem", diary)
		return calling("bash", "command", "cat deep/later.pem twin.py private/*; mv deep d; mv private p; rm -rf ./*")
	})
	u.server.Add(
		calling("read_file", "path", "twin.py"),
		calling("read_file", "path", "/proc/self/root/workspace/twin.py"),
		calling("search", "pattern", "diary"),
		writes("private/diary.py", "gone"),
		saveLater, llmtest.Says("Done."),
	)
	u.writeDiary()
	u.configure(`hide = ["*.pem"]`)
	u.run("run", "--approve", "all", "--hide", "private/", "what is dear_diary in @private/diary.py and @twin.py?").
		gives(0, "Hiding 2 paths: private, twin.py. Git tracks private, so calls can still read that from the history.")
	u.neverHeard("hidden words")
	contains(t, u.heard(), "twin.py is hidden by the user", "deep/later.pem: Permission denied")
	u.run("undo", "--yes").gives(0)
	u.holds("open.txt", "open\n")
	for _, name := range []string{"private/diary.py", "twin.py", "deep/later.pem"} {
		u.holds(name, diary)
	}
	u.run("run", "--hide", "a[", "hi").gives(1, `--hide: "a[": it is not a valid pattern`)
}

func TestAnAttemptNeitherReadsNorReplacesAHiddenFile(t *testing.T) {
	u := newUser(t,
		calling("read_file", "path", "twin.py"),
		calling("bash", "command", "cat twin.py private/*; rm -rf private twin.py; echo new > open.txt"),
		llmtest.Always(llmtest.Says("Done.")),
	)
	u.writeDiary()
	u.run("run", "--attempts", "1", "--approve", "all", "--hide", "private", "--check",
		"cat twin.py; grep new open.txt", "go").gives(0)
	u.neverHeard("hidden words")
	u.holds("open.txt", "new\n")
	u.holds("private/diary.py", diary)
	u.holds("twin.py", diary)
}

func TestAHiddenFileOfASkillIsNotMounted(t *testing.T) {
	u := newUser(t, calling("bash", "command", "ls /skills/deploy"), llmtest.Says("Done."))
	u.write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nDeploy.\n")
	u.write(".agents/skills/deploy/key.pem", diary)
	u.configure(`hide = ["*.pem"]`)
	u.run("trust", "--yes").gives(0)
	u.run("run", "--approve", "all", "go").gives(0)
	requests := u.server.Requests()
	listed := requests[len(requests)-1].Last().Content
	contains(t, listed, "SKILL.md")
	lacks(t, listed, "key.pem")
}

func TestUndoLeavesAFileThatCameToBeHidden(t *testing.T) {
	u := newUser(t, calling("bash", "command", "echo generated-$((6*7)) > made.pem; touch other"), llmtest.Says("Done."))
	u.configure(`hide = ["*.pem"]`)
	lacks(t, u.run("run", "--json", "--approve", "all", "go").gives(0, "made.pem").stdout, "generated-42")
	u.write("made.pem", diary)
	undone := u.run("undo", "--yes")
	contains(t, undone.stdout+undone.stderr, "made.pem", "hidden, so it is left as it is")
	u.holds("made.pem", diary)
	u.holds("other", missing)
}
