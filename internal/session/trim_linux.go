package session

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapIdleCode takes the program's file out of its resident set; what is used again comes back from the page cache.
// The libraries' start-up touches nearly all of it once, and the kernel is slow to reclaim mapped code when a model needs the room.
func unmapIdleCode() {
	self, _ := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	ours := false
	for line := range strings.Lines(string(smaps)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			ours = err == nil && self != "" && strings.HasSuffix(line, " "+self+"\n") && !strings.Contains(fields[1], "w")
		// Anonymous pages were written, by relocation or a debugger, and the file could not bring them back.
		case fields[0] == "Anonymous:" && fields[1] == "0" && ours:
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // only advice
		}
	}
}
