package docker

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// pidScope is empty where it cannot be told, which makes a label that no sweep trusts.
func pidScope() string {
	boot, _ := unix.Sysctl("kern.bootsessionuuid")
	return boot
}

func startTime(pid int) (string, bool) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", false
	}
	return fmt.Sprintf("%d.%d", process.Proc.P_starttime.Sec, process.Proc.P_starttime.Usec), true
}
