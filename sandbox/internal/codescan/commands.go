package codescan

import (
	"path"
	"slices"
	"strings"
)

// command checks one simple command, and any that it runs in turn.
func (s *script) command(words []word) {
	first, args := words[0], words[1:]
	if !first.known {
		s.unreadable(first.line, "runs a command whose name is made at run time")
		return
	}
	s.checkAllowed(first.line, first.text)
	name := path.Base(first.text)
	if kind, note := effect(name, args); kind != "" {
		s.add(first.line, kind, note+" ("+shorten(join(words), 60)+")")
	}
	if !s.runsOthers(name, first.line, args) &&
		!oneOf(name, "echo", "printf", "basename", "dirname", "tr", "cut", "expr", "df") {
		// The first operand of these is a pattern or a program, which may look like a path.
		if files := operands(args); oneOf(name, "sed", "awk", "grep", "rg") && len(files) > 0 {
			args = files[1:]
		}
		s.paths(args)
	}
}

// effect says what a command does that deserves a note.
func effect(name string, args []word) (kind, note string) {
	switch {
	case oneOf(name, "rm", "rmdir", "unlink", "shred", "truncate"), name == "find" && has(args, "-delete"):
		return deletes, "deletes files"
	case name == "mv":
		return writes, "moves files"
	case oneOf(name, "cp", "dd", "install", "ln", "mkdir", "touch", "chmod", "chown", "chgrp", "patch", "mkfifo",
		"split", "unzip", "zip"),
		name == "tee" && slices.ContainsFunc(operands(args), func(w word) bool { return !isStream(w.text) }),
		name == "find" && has(args, "-fprint", "-fprint0", "-fprintf", "-fls"),
		name == "sed" && hasOption(args, 'i', "--in-place"),
		name == "sort" && hasOption(args, 'o', "--output"),
		name == "tar" && !hasOption(args, 't', "--list") && (len(args) == 0 || !strings.HasPrefix(args[0].text, "t")),
		oneOf(name, "gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz") && len(operands(args)) > 0 &&
			!hasOption(args, 'c', "--stdout"):
		return writes, "writes files"
	case oneOf(name, "curl", "wget", "nc", "ncat", "netcat", "socat", "ssh", "scp", "sftp", "rsync", "ftp", "telnet",
		"ping", "dig", "nslookup", "npx"):
		return network, "uses the network"
	case oneOf(name, "pip", "pip3", "uv", "npm", "yarn", "pnpm", "apt", "apt-get", "apk", "conda", "cargo", "gem",
		"go") &&
		has(args, "install", "add", "get", "ci", "download", "sync"),
		strings.HasPrefix(name, "python") && has(args, "pip") && has(args, "install", "download"):
		return network, "downloads packages"
	case oneOf(name, "kill", "pkill", "killall"):
		return process, "signals a process"
	case oneOf(name, "nohup", "setsid", "disown", "crontab", "at"):
		return process, "starts a background process"
	case oneOf(name, "sudo", "su", "doas", "chroot", "unshare", "nsenter", "mount", "umount"):
		return process, "asks for more rights"
	case name == "git":
		return gitEffect(args)
	case oneOf(strings.TrimRight(name, "0123456789."), "python", "node", "perl", "ruby", "php", "lua") &&
		runsInlineCode(name, args):
		return dynamic, "runs code that is not screened"
	}
	return "", ""
}

func gitEffect(args []word) (kind, note string) {
	for len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
		if oneOf(args[0].text, "-C", "-c", "--git-dir", "--work-tree") && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	if len(args) == 0 {
		return "", ""
	}
	switch verb := args[0].text; {
	case oneOf(verb, "clean", "rm"), verb == "reset" && has(args, "--hard"):
		return deletes, "deletes files or changes"
	case oneOf(verb, "clone", "fetch", "pull", "push", "ls-remote"):
		return network, "uses the network"
	case oneOf(verb, "add", "am", "apply", "checkout", "cherry-pick", "commit", "init", "merge", "mv", "rebase",
		"reset", "restore", "revert", "switch"),
		verb == "stash" && !has(args, "list", "show"):
		return writes, "changes files"
	}
	return "", ""
}

// runsInlineCode says whether an interpreter takes its program from an option or from standard input.
func runsInlineCode(name string, args []word) bool {
	letters := "eEpr"
	if strings.HasPrefix(name, "python") {
		letters = "c"
	}
	for _, arg := range args {
		switch text := arg.text; {
		case text == "-", oneOf(text, "--eval", "--print", "/dev/stdin"):
			return true
		case !strings.HasPrefix(text, "-"), strings.HasPrefix(text, "-m"),
			oneOf(text, "--version", "-V", "-v", "--help", "-h", "--test"):
			return false
		case !strings.HasPrefix(text, "--") && strings.ContainsAny(text, letters):
			return true
		}
	}
	return true
}

func (s *script) paths(args []word) {
	for _, arg := range args {
		text := arg.text
		if _, value, ok := strings.Cut(text, "="); ok {
			text = value
		}
		if isSystemPath(text) {
			s.add(arg.line, systemPath, "uses the system path "+text)
		}
	}
}

func isSystemPath(text string) bool {
	clean := path.Clean(text)
	if strings.HasPrefix(clean, "../") {
		clean = path.Clean("/" + clean)
	}
	if hidden, ok := strings.CutPrefix(clean, "~/."); ok {
		top, _, _ := strings.Cut(hidden, "/")
		return oneOf(top, "ssh", "aws", "gnupg", "kube", "docker")
	}
	rest, absolute := strings.CutPrefix(clean, "/")
	if !absolute || isStream(clean) || oneOf(rest, "dev/zero", "dev/random", "dev/urandom") ||
		strings.HasPrefix(rest, "usr/share/") {
		return false
	}
	top, _, _ := strings.Cut(rest, "/")
	return rest == "*" || text == "/" ||
		oneOf(top, "etc", "proc", "sys", "dev", "root", "boot", "var", "run", "usr", "bin", "sbin", "lib", "lib64")
}

func isStream(file string) bool {
	return oneOf(file, "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr") || strings.HasPrefix(file, "/dev/fd/")
}

func join(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}

func has(args []word, names ...string) bool {
	return slices.ContainsFunc(args, func(w word) bool { return oneOf(w.text, names...) })
}

// hasOption finds an option by its long name, or by its letter alone or in a cluster.
func hasOption(args []word, letter rune, long string) bool {
	return slices.ContainsFunc(args, func(w word) bool {
		if strings.HasPrefix(w.text, "--") {
			return strings.HasPrefix(w.text, long)
		}
		return strings.HasPrefix(w.text, "-") && strings.ContainsRune(w.text, letter)
	})
}

func operands(args []word) []word {
	return slices.DeleteFunc(slices.Clone(args), func(w word) bool { return strings.HasPrefix(w.text, "-") })
}
