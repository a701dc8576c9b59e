package testkit

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(t testing.TB, script string, options ...TerminalOption) *Terminal {
	return StartTerminal(t, exec.Command("bash", "-c", script), 80, 10, options...)
}

func TestScreenIsWhatAUserWouldSee(t *testing.T) {
	term := shell(t, `printf 'old\r\033[K\033[31m日本\033[0m\033[1;7Hend'; exit 3`)
	if code := term.Wait(); code != 3 {
		t.Errorf("exit code %d", code)
	}
	if got := strings.TrimSpace(term.Screen()); got != "日本  end" {
		t.Errorf("screen %q", got)
	}
	if !strings.HasPrefix(string(term.Raw()), "old\r") {
		t.Errorf("raw %q", term.Raw())
	}
}

func TestInputArrivesOneEventARead(t *testing.T) {
	term := shell(t, `stty raw -echo; printf '\033[?2004h\033[?1002h\033[?1004hready\r\n'
		while :; do printf '(%s)' "$(dd bs=99 count=1 2>/dev/null | cat -v)"; done`)
	term.Shows("ready")
	term.Press("esc", "y", "ctrl+c", "alt+enter", "up")
	term.Paste("a\nb")
	term.Focus(false)
	term.Wheel(0, 1, -1)
	term.Shows("(^[)(y)(^C)(^[^M)(^[[A)(^[[200~a^Mb^[[201~)(^[[O)(^[[<64;1;2M)")
}

func TestResizeAndSignalReachTheProgram(t *testing.T) {
	term := shell(t, `echo ready; read -r; clear; stty size; read -r`)
	term.Shows("ready")
	term.Resize(50, 7)
	term.Press("enter")
	term.Shows("7 50")
	term.Hides("ready")
	term.Signal(syscall.SIGTERM)
	if code := term.Wait(); code != 143 {
		t.Errorf("exit code %d", code)
	}
}

func TestQueriesAreAnsweredUnlessMute(t *testing.T) {
	script := `stty raw -echo; printf '\033]11;?\a\033[6nasked'; read -r -d R reply; echo " got ${reply//$'\033'/}."`
	shell(t, script).Shows("11;rgb:0000/0000/0000", "[1;1.")

	mute := shell(t, script, Mute())
	mute.Shows("asked")
	mute.Type("typedR")
	mute.Shows("got typed.")
}

func TestRestoredNoticesEachThingLeftBehind(t *testing.T) {
	for script, want := range map[string]bool{
		`s=$(stty -g); stty raw; printf '\033[?1049h\033[?25l\033[?1002h\033[?1002l\033[?25h\033[?1049l'; stty $s`: true,

		`stty -echo`:           false,
		`printf '\033[?1049h'`: false,
		`printf '\033[?25l'`:   false,
		`printf '\033[?1002h'`: false,
		`printf '\033[?2004h'`: false,
	} {
		term := shell(t, script)
		term.Wait()
		if term.Restored() != want {
			t.Errorf("%s: restored is not %v", script, want)
		}
	}
}

type failure struct {
	testing.TB
	message chan string
}

func (f failure) Fatalf(format string, args ...any) {
	f.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAWaitThatFailsSaysWhy(t *testing.T) {
	f := failure{t, make(chan string)}
	go shell(f, `echo goodbye`).Shows("goodbye", "missing")
	if got := <-f.message; !strings.Contains(got, "the program ended (exit status 0):\ngoodbye") {
		t.Errorf("failure %q", got)
	}
	go shell(f, `read -r`, Patience(time.Millisecond)).Shows("missing")
	if got := <-f.message; !strings.Contains(got, "«missing», but time ran out") {
		t.Errorf("failure %q", got)
	}
}
