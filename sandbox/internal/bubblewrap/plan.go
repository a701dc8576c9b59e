package bubblewrap

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandpiper/sandbox/internal/engine"
)

const (
	// pythonLinks holds the names python and python3.
	pythonLinks = "/run/sandpiper/bin"
	systemPath  = "/usr/local/bin:/usr/bin:/bin"
	shmBytes    = 64 << 20
)

// systemFolders are the host's programs and libraries.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"}

// systemSettings are the parts of /etc that programs need. The rest may hold secrets.
var systemSettings = []string{
	"alternatives", "ca-certificates", "crypto-policies", "fonts", "java-*", "ld.so.cache", "ld.so.conf",
	"ld.so.conf.d", "localtime", "matplotlibrc", "mime.types", "os-release", "pki/ca-trust", "pki/tls/certs",
	"protocols", "python3*", "services", "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf", "terminfo",
}

// plan is one start of bwrap.
type plan struct {
	options, command []string
	// inputs become the descriptors from firstInput on.
	inputs [][]byte
}

func (p *plan) add(options ...string) { p.options = append(p.options, options...) }

// input returns the descriptor from which bwrap reads data.
func (p *plan) input(data []byte) string {
	p.inputs = append(p.inputs, data)
	return strconv.Itoa(firstInput + len(p.inputs) - 1)
}

// systemProgram finds a program that really lies in a system folder, unlike a pyenv shim or a link into a home.
func systemProgram(name string) string {
	for _, dir := range filepath.SplitList(systemPath) {
		resolved, err := filepath.EvalSymlinks(filepath.Join(dir, name))
		inSystem := slices.ContainsFunc(systemFolders, func(folder string) bool {
			return strings.HasPrefix(resolved, folder+"/")
		})
		if err == nil && inSystem && unix.Access(resolved, unix.X_OK) == nil {
			return resolved
		}
	}
	return ""
}

// chooseUser decides who calls run as. Only root can become someone else.
func (e *Engine) chooseUser() error {
	e.asksForUser = e.service.User != e.user.String()
	if os.Getuid() != 0 {
		e.user = engine.User{UID: os.Getuid(), GID: os.Getgid()}
		return nil
	}
	var named engine.User
	if _, err := fmt.Sscanf(e.service.User, "%d:%d", &named.UID, &named.GID); err == nil {
		e.user = named
	}
	if e.switchesUser() && systemProgram("setpriv") == "" {
		return errors.New("bubblewrap needs setpriv to run calls as the workspace's owner; install util-linux")
	}
	return nil
}

func (e *Engine) switchesUser() bool { return os.Getuid() == 0 && e.user != engine.User{} }

// pids returns the limit that RLIMIT_NPROC can keep.
// It counts by user namespace from Linux 5.14 on, and never binds root.
func (e *Engine) pids() int64 {
	var kernel unix.Utsname
	var major, minor int
	if unix.Uname(&kernel) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(kernel.Release[:]), "%d.%d", &major, &minor)
	}
	if os.Getuid() == 0 || major*1000+minor < 5014 || systemProgram("prlimit") == "" {
		return 0
	}
	return e.service.Pids
}

func (e *Engine) plan(binds []engine.Bind, command []string) plan {
	var p plan
	p.add("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--as-pid-1", "--die-with-parent",
		"--new-session")
	p.add("--cap-drop", "ALL", "--hostname", e.hostname(), "--chdir", engine.Workdir)
	if !e.service.Network() {
		p.add("--unshare-net")
	}
	if filter := seccompFilter(); filter != nil {
		p.add("--seccomp", p.input(filter))
	}
	e.addSystem(&p)
	e.addMounts(&p, binds)

	environment := append([]string{"PATH=" + pythonLinks + ":" + systemPath, "HOME=/tmp"}, e.service.Environment...)
	if e.switchesUser() {
		// The environment is set only after the last capability is gone, or LD_PRELOAD would run with them.
		p.add("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP")
		p.add("--cap-add", "CAP_DAC_READ_SEARCH")
		p.command = slices.Concat([]string{
			systemProgram("setpriv"), "--reuid", strconv.Itoa(e.user.UID), "--regid", strconv.Itoa(e.user.GID),
			"--clear-groups", "--bounding-set=-all", "--inh-caps=-all", "--ambient-caps=-all", "--pdeathsig=KILL",
			"/usr/bin/env",
		}, environment, command)
		return p
	}
	p.add("--unshare-user")
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		p.add("--setenv", name, value)
	}
	if pids := e.pids(); pids > 0 {
		p.command = []string{systemProgram("prlimit"), fmt.Sprintf("--nproc=%d", pids), "--"}
	}
	p.command = append(p.command, command...)
	return p
}

func (e *Engine) hostname() string { return cmp.Or(e.service.Config.Hostname, "sandbox") }

func (e *Engine) addSystem(p *plan) {
	for _, folder := range systemFolders {
		if target, err := os.Readlink(folder); err == nil {
			p.add("--symlink", target, folder)
		} else {
			p.add("--ro-bind-try", folder, folder)
		}
	}
	settings := slices.Clone(systemSettings)
	if e.service.Network() {
		settings = append(settings, "resolv.conf")
	}
	for _, pattern := range settings {
		matches, _ := filepath.Glob("/etc/" + pattern)
		for _, name := range matches {
			p.add("--dir", filepath.Dir(name), "--ro-bind-try", name, name)
		}
	}
	hosts := "127.0.0.1 localhost " + e.hostname() + "\n::1 localhost\n"
	for name, addresses := range e.service.Config.ExtraHosts {
		for _, address := range addresses {
			hosts += address + " " + name + "\n"
		}
	}
	for _, file := range [][2]string{
		{"/etc/passwd", fmt.Sprintf("sandbox:x:%s::/tmp:/bin/bash\n", e.user)},
		{"/etc/group", fmt.Sprintf("sandbox:x:%d:\n", e.user.GID)},
		{"/etc/gitconfig", "[safe]\n\tdirectory = *\n"},
		{"/etc/hosts", hosts},
	} {
		p.add("--perms", "0444", "--file", p.input([]byte(file[1])), file[0])
	}
	p.add("--dir", pythonLinks, "--symlink", e.python, pythonLinks+"/python3")
	p.add("--symlink", e.python, pythonLinks+"/python")
	p.add("--proc", "/proc", "--dev", "/dev")
	if e.user.UID == 0 {
		// The kernel lets uid 0 write these without a capability, and some of them start programs on the host.
		for _, name := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/fs", "/proc/acpi", "/proc/scsi"} {
			p.add("--ro-bind-try", name, name)
		}
	}
}

// addMounts goes from parents to children, whatever their kind.
func (e *Engine) addMounts(p *plan, binds []engine.Bind) {
	mounts := map[string][]string{}
	tmpfs := map[string]string{"/dev/shm": fmt.Sprintf("size=%d", cmp.Or(int64(e.service.Config.ShmSize), shmBytes))}
	maps.Copy(tmpfs, e.service.Tmpfs)
	for target, options := range tmpfs {
		if size := engine.TmpfsBytes(options); size > 0 && e.canSizeTmpfs {
			mounts[target] = []string{"--size", strconv.FormatInt(size, 10)}
		}
		mounts[target] = append(mounts[target], "--perms", "1777", "--tmpfs", target)
		if slices.Contains(strings.Split(options, ","), "ro") {
			mounts[target] = append(mounts[target], "--remount-ro", target)
		}
	}
	for _, bind := range binds {
		kind := "--bind"
		if bind.ReadOnly {
			kind = "--ro-bind"
		}
		mounts[bind.Target] = []string{kind, bind.Source, bind.Target}
	}
	for _, target := range slices.Sorted(maps.Keys(mounts)) {
		// The parents that bwrap makes by itself can be closed to the user whom root becomes.
		p.add("--dir", filepath.Dir(target))
		p.add(mounts[target]...)
	}
	p.add("--remount-ro", "/dev")
	if e.service.Config.ReadOnly {
		p.add("--remount-ro", "/")
	}
}
