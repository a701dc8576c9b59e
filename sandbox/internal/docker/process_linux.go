package docker

import (
	"fmt"
	"os"
	"strings"
)

// pidScope is empty where it cannot be told, which makes a label that no sweep trusts.
func pidScope() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	if err != nil || namespace == "" {
		return ""
	}
	return strings.TrimSpace(string(boot)) + "/" + namespace
}

// startTime is in clock ticks since boot. A zombie has none.
func startTime(pid int) (string, bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The second field is a name in brackets, and may hold anything.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if err != nil || len(fields) < 20 {
		return "", false
	}
	if fields[0] == "Z" {
		return "", true
	}
	return fields[19], true
}
