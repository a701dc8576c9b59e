package bubblewrap

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"
)

// seccompFilter refuses what namespaces do not confine (the user's keyrings, sockets to a VM's host), and the ways into
// the kernel that Docker's default profile closes too. It is nil on an architecture that it does not know.
func seccompFilter() []byte {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil
	}
	// Offsets in struct seccomp_data.
	const number, architecture, firstArgument = 0, 4, 16
	const x32 = 0x40000000
	var program []unix.SockFilter
	load := func(offset uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	jump := func(test uint16, value uint32, ifTrue, ifFalse uint8) {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | test, K: value, Jt: ifTrue, Jf: ifFalse})
	}
	fail := func(errno unix.Errno) {
		program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
	}

	load(architecture)
	jump(unix.BPF_JEQ, arch, 1, 0)
	fail(unix.ENOSYS)
	load(number)
	jump(unix.BPF_JGE, x32, 0, 1)
	fail(unix.ENOSYS)
	// A filter cannot read clone3's flags. ENOSYS makes libc use clone.
	jump(unix.BPF_JEQ, unix.SYS_CLONE3, 0, 1)
	fail(unix.ENOSYS)
	for _, call := range []uint32{
		unix.SYS_ADD_KEY, unix.SYS_KEYCTL, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_USERFAULTFD, unix.SYS_IO_URING_SETUP, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_SYSLOG,
	} {
		jump(unix.BPF_JEQ, call, 0, 1)
		fail(unix.EPERM)
	}
	failWhen := func(call uint32, test uint16, argument uint32) {
		load(number)
		jump(unix.BPF_JEQ, call, 0, 3)
		load(firstArgument)
		jump(test, argument, 0, 1)
		fail(unix.EPERM)
	}
	failWhen(unix.SYS_CLONE, unix.BPF_JSET, unix.CLONE_NEWUSER)
	failWhen(unix.SYS_SOCKET, unix.BPF_JEQ, unix.AF_VSOCK)
	program = append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	encoded, _ := binary.Append(nil, binary.NativeEndian, program)
	return encoded
}
