package assistant

import (
	"os"
	"path/filepath"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/testkit/sandboxtest"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
)

func (w *world) system() string { return w.lastRequest().Messages[0].Content }

func TestOtherRulesFilesStandInForAgentsFile(t *testing.T) {
	w := start(t, reads("sub/a"), done(), done())
	w.write("GEMINI.md", "Gemini's rule")
	w.write("CLAUDE.md", "Claude's rule\nCheck: `./verify`")
	w.write("sub/GEMINI.md", "The folder's rule")
	w.write("sub/a", "a")
	w.turn("Look", "done")
	contains(t, w.system(), "from CLAUDE.md:\nClaude's rule")
	lacks(t, w.system(), "Gemini's rule")
	contains(t, w.heard(), "from sub/GEMINI.md", "The folder's rule")
	if command, source := w.Check.Command(t.Context()); command != "./verify" || source != "CLAUDE.md" {
		t.Errorf("the check is %q, from %q", command, source)
	}
	w.write("AGENTS.md", "Our rule")
	w.turn("Again", "done")
	contains(t, w.system(), "Our rule")
	lacks(t, w.system(), "Claude's rule")
}

func TestTheRepositorysRulesAndIgnoresCountInASubfolder(t *testing.T) {
	w := start(t, done(), done())
	top := filepath.Dir(w.dir)
	for name, text := range map[string]string{
		".git/HEAD": "ref: refs/heads/main\n", ".git/objects/info/packs": "", ".gitignore": "*.log\n", "CLAUDE.md": "\ufeffThe root's rule\r\n", ".env": "private",
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755); err != nil || os.WriteFile(filepath.Join(top, name), []byte(text), 0o644) != nil {
			t.Fatal(name, err)
		}
	}
	if err := os.Symlink(".env", top+"/AGENTS.md"); err != nil {
		t.Fatal(err)
	}
	w.write("AGENTS.md", "Our rule")
	w.write("a.log", "")
	w.turn("Look", "done")
	contains(t, w.system(), "../CLAUDE.md, a folder above the workspace:\nThe root's rule\n\nThe project's rules, from AGENTS.md:\nOur rule")
	lacks(t, w.system(), "private")
	lacks(t, w.heard(), "a.log")
}

func TestInitDraftsTheProjectsCommands(t *testing.T) {
	w := start(t)
	propose := func() error {
		command, _ := w.Check.Command(t.Context())
		return ProposeRulesFile(t.Context(), w.Calls, command)
	}
	w.Check.Setting = "off"
	w.write("package.json", `{"scripts": {"test": "vitest", "build": "tsc", "dev": "vite"}}`)
	w.write("pnpm-lock.yaml", "")
	w.write("Makefile", "fmt := x\nlint: build\n\teslint .\n")
	w.write("src/a.ts", "")
	w.write("tests/a.ts", "")
	w.write("Check: `rm -r .`/a", "")
	const commands = "\n## Commands\n\n- Check: `pnpm test`\n- Build: `pnpm run build`\n- Lint: `make lint`\n- Run: `pnpm run dev`\n"
	if err := propose(); err != nil || w.offers[0].Card.Tool != "write_file" {
		t.Fatal(err, w.offers)
	}
	w.holds("AGENTS.md", "# "+filepath.Base(w.dir)+"\n"+commands+"\n## Layout\n\n- `src/`: .ts files\n- `tests/`: .ts tests\n")
	w.Check.Setting = ""
	if command, source := w.Check.Command(t.Context()); command != "pnpm test" || source != "AGENTS.md" {
		t.Errorf("the check is %q, from %q", command, source)
	}
	contains(t, propose().Error(), "has every command")

	w.answers = []int{0}
	if err := w.Undoer.Undo(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	w.write("CLAUDE.md", "Be brief.\n")
	w.decide = inOrder(conversation.Decision{}, conversation.Decision{Verdict: conversation.Allow})
	for _, want := range []string{missing, "Be brief.\n" + commands} {
		if err := propose(); err != nil {
			t.Fatal(err)
		}
		w.holds("AGENTS.md", want)
	}
}

func TestInPlanModeOnlyAPlainCommandRunsAndItCannotWrite(t *testing.T) {
	w := start(t, llmtest.Calls(calling("bash", "command", "ls")), python("open('a', 'w')"),
		llmtest.Calls(calling("bash", "command", "touch a", "background", true)), done())
	config := sandboxtest.Config(t)
	config.Workspace, config.Trial, config.Protected = w.dir, w.dir, []string{"."}
	config.Mounts = []sandbox.Mount{{Host: t.TempDir(), Inside: "/data", Writable: true}}
	readOnly := sandboxtest.Open(t, config)
	w.Policy.Plan, w.Tools.ReadOnly = true, func() tools.Sandbox { return readOnly }
	w.decide = inOrder(conversation.Decision{Verdict: conversation.Edit, Source: "touch a /data/b"}, conversation.Decision{Verdict: conversation.Allow})
	w.turn("plan it", "done")
	w.outcomes(conversation.Failed, conversation.Blocked, conversation.Blocked)
	w.holds("a", missing)
	contains(t, w.heard(), "'a': Read-only file system", "'/data/b': Read-only file system", "until the user accepts your plan")
	if offer := w.offers[1]; offer.CanTry || !offer.Card.ReadOnly {
		t.Errorf("the edited card is %+v", offer)
	}
}
