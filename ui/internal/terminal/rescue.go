package terminal

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
)

// rescueScript sleeps on its input. The line "done" dismisses it; anything else is a crash report, and an end of
// input is a kill.
const rescueScript = `trap '' INT HUP TERM TSTP TTOU
IFS= read -r line
[ "$line" = done ] && exit
printf %s "$1"
stty icanon echo isig iexten icrnl ixon opost <&3 2>/dev/null
[ -n "$line" ] && printf '%s\n' "$line" && exec cat`

// Rescue starts a shell that restores the terminal if this process dies with no chance to: a panic in a goroutine
// that nobody guards, a fatal runtime error, SIGKILL. It also repeats the crash report, which would otherwise vanish
// with the alternate screen. The returned function dismisses it. Without a shell there is no rescue, and no error.
func (t *Terminal) Rescue() (dismiss func()) {
	r, w, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer r.Close()
	cmd := exec.Command("/bin/sh", "-c", rescueScript, "sandpiper-rescue", modesOff)
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin"}
	cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = r, t.out, []*os.File{t.in}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // outlives a kill of our process group
	if cmd.Start() != nil {
		w.Close()
		return func() {}
	}
	_ = debug.SetCrashOutput(w, debug.CrashOptions{})
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{})
		_, _ = w.WriteString("done\n")
		w.Close()
		_ = cmd.Wait()
	}
}
