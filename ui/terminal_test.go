package ui

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit"
	"sandpiper/internal/workspace"
)

const workspaceVariable = "SANDPIPER_UI_TEST_WORKSPACE"

// TestMain turns the test binary into the real screen over a scripted session, for the tests that need a terminal.
func TestMain(m *testing.M) {
	dir := os.Getenv(workspaceVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	if err := scriptedScreen(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func scriptedScreen(dir string) error {
	w, err := workspace.Open(dir)
	if err != nil {
		return err
	}
	breaks := make(chan func() error)
	s := &script{run: func(ctx context.Context, u conversation.User) error {
		show(u, ready...)
		select {
		case f := <-breaks:
			return f()
		case <-ctx.Done():
			time.Sleep(20 * time.Millisecond) // long enough for a Run that does not wait to get away
			return os.WriteFile(filepath.Join(dir, "cleaned-up"), nil, 0o600)
		}
	}}
	s.submit = func(ctx context.Context, u conversation.User, text string) error {
		switch text {
		case "panic in submit":
			panic("broken on purpose")
		case "panic in run":
			breaks <- func() error { panic("broken on purpose") }
		case "error in run":
			breaks <- func() error { return errors.New("broken on purpose") }
		case "panic elsewhere":
			go panic("broken on purpose")
		case "call":
			decision, err := u.Approve(ctx, conversation.Offer{Card: runTests})
			u.Show(conversation.Notice{Text: "verdict " + string(decision.Verdict)})
			return err
		default:
			u.Show(conversation.Replied{Text: "heard " + text})
		}
		return nil
	}
	return Run(context.Background(), Options{Workspace: w, Mouse: true, Start: func(u conversation.User) Session { s.user = u; return s }})
}

// screenProcess runs the scripted screen, or a shell line that runs it as "$0".
func screenProcess(t testing.TB, shell string, env ...string) (cmd *exec.Cmd, dir string) {
	t.Helper()
	dir = t.TempDir()
	self, err := os.Executable()
	if err := errors.Join(err, sampleFiles(dir), writePlot(filepath.Join(dir, "plot.png"))); err != nil {
		t.Fatal(err)
	}
	cmd = exec.Command(self)
	if shell != "" {
		cmd = exec.Command("bash", "-c", shell, self)
	}
	cmd.Dir = dir
	cmd.Env = append([]string{workspaceVariable + "=" + dir, "PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, env...)
	return cmd, dir
}

func launch(t testing.TB, shell string, env ...string) (*testkit.Terminal, string) {
	t.Helper()
	cmd, dir := screenProcess(t, shell, env...)
	term := testkit.StartTerminal(t, cmd, 100, 30)
	term.Shows("qwen3.5:9b", "README.md")
	return term, dir
}

func say(term *testkit.Terminal, text string) {
	term.Type(text)
	term.Press("enter")
}

func wrote(term *testkit.Terminal, sequence string) {
	term.Until(fmt.Sprintf("the sequence %q", sequence), func(string) bool { return bytes.Contains(term.Raw(), []byte(sequence)) })
}

func TestEveryWayToQuitRestoresTheTerminalAndAwaitsTheSession(t *testing.T) {
	for name, quit := range map[string]func(*testkit.Terminal){
		"ctrl+c": func(term *testkit.Terminal) { term.Press("ctrl+c") },
		"ctrl+d": func(term *testkit.Terminal) { term.Press("ctrl+d") },
		"/quit":  func(term *testkit.Terminal) { say(term, "/quit") },
		"SIGINT": func(term *testkit.Terminal) { term.Signal(syscall.SIGINT) },
		"SIGHUP": func(term *testkit.Terminal) { term.Signal(syscall.SIGHUP) },
		"SIGTERM": func(term *testkit.Terminal) {
			say(term, "call")
			term.Shows("waiting for you")
			term.Signal(syscall.SIGTERM)
		},
	} {
		t.Run(name, func(t *testing.T) {
			term, dir := launch(t, "")
			quit(term)
			equal(t, "the exit code", term.Wait(), 0)
			equal(t, "restored", term.Restored(), true)
			if _, err := os.Stat(filepath.Join(dir, "cleaned-up")); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestFailureRestoresTheTerminalAndIsReported(t *testing.T) {
	for _, how := range []string{"panic in submit", "panic in run", "error in run", "panic elsewhere"} {
		t.Run(how, func(t *testing.T) {
			term, _ := launch(t, `"$0"; echo "ended $?"; read -r`)
			say(term, how)
			term.Until("the report on the normal screen", func(screen string) bool {
				_, after, _ := bytes.Cut(term.Raw(), []byte("\x1b[?1049l"))
				return bytes.Contains(after, []byte("broken on purpose")) && bytes.Contains(term.Raw(), []byte("ended "))
			})
			equal(t, "restored", term.Restored(), true)
			equal(t, "success", bytes.Contains(term.Raw(), []byte("ended 0")), false)
		})
	}
}

func TestWithoutATerminalTheErrorNamesTheOtherWay(t *testing.T) {
	cmd, _ := screenProcess(t, "")
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "sandpiper run") {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestMuteTerminalResizesAndDecides(t *testing.T) {
	cmd, _ := screenProcess(t, "")
	term := testkit.StartTerminal(t, cmd, 100, 30, testkit.Mute())
	term.Shows("README.md")
	term.Resize(1, 1)
	term.Hides("Conversation")
	term.Resize(60, 20)
	term.Shows("[Conversation]")
	term.Type("ca\x1b[Oll") // the window loses the focus between two keys
	term.Shows("› call")
	term.Press("enter")
	term.Shows("y run")
	wrote(term, "\x1b]9;Sandpiper: waiting")
	term.Press("y")
	term.Shows("verdict allow")
}

func TestSuspendGivesTheTerminalBack(t *testing.T) {
	term, _ := launch(t, `set -m; "$0"; echo "stopped here"; read -r; fg`)
	term.Type("kept")
	term.Press("ctrl+z")
	term.Shows("stopped here")
	equal(t, "restored", term.Restored(), true)
	term.Press("enter")
	term.Shows("› kept")
	say(term, " on")
	term.Shows("heard kept on")
}

func TestOutsideProgramsNeverRunInTheWorkspace(t *testing.T) {
	bin := t.TempDir()
	for name, body := range map[string]string{
		"editor":   `echo editing; read -r words; echo "$words" >>"$2"; [ -e README.md ] && echo inside >>"$2"; exit 0`,
		"xclip":    `{ ls README.md; cat; } >"$0.got" 2>/dev/null; echo copied >/dev/tty`,
		"xdg-open": `[ -e README.md ] || exit 7`,
	} {
		names := map[string]string{"xclip": "pbcopy", "xdg-open": "open"}
		for _, name := range strings.Fields(name + " " + names[name]) {
			if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+body), 0o700); err != nil {
				t.Fatal(err)
			}
		}
	}
	term, _ := launch(t, "", "PATH="+bin+":"+os.Getenv("PATH"), "EDITOR=editor --wait", "DISPLAY=unused")
	term.Type("draft")
	term.Press("ctrl+g")
	term.Shows("editing")
	say(term, "ed")
	term.Shows("› drafted")
	term.Press("enter")
	term.Shows("heard drafted")

	term.Press("tab")
	term.Shows("● Conversation")
	term.Press("c")
	wrote(term, "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("heard drafted")))
	wrote(term, "copied")
	got, _ := filepath.Glob(filepath.Join(bin, "*.got"))
	if text, err := os.ReadFile(got[0]); string(text) != "heard drafted" {
		t.Fatalf("the clipboard got %q, %v", text, err)
	}

	term.Press("ctrl+l")
	term.Click(86, 3) // the mouse works again after the editor
	term.Shows("160×90")
	term.Press("o", "q")
	term.Shows("status 7") // which the opener gives only outside the workspace
}

func TestSharpImageIsDrawnAndErased(t *testing.T) {
	term, _ := launch(t, "", "TERM=xterm-kitty")
	term.Click(86, 3)
	wrote(term, ",a=T")
	term.Press("q")
	wrote(term, "\x1b_Gq=2,d=A,a=d\x1b\\")
	term.Shows("Conversation")
}

func TestPastesKeepTheirPlaceAmongKeys(t *testing.T) {
	term, _ := launch(t, "")
	term.Type("<\x1b[200~first\x1b[201~-\x1b[200~" + strings.Repeat("語", 3000) + " last\x1b[201~>\r")
	term.Shows("last>", "› Ask")
	term.Press("tab", "g")
	term.Shows("heard <first-語")
}

func TestTheTerminalsCursorFollowsTyping(t *testing.T) {
	term, _ := launch(t, "")
	term.Type("日本語")
	wrote(term, "\x1b[28;10H\x1b[?2026l")
}
