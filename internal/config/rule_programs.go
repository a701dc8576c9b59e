package config

import (
	"path"
	"slices"
	"strings"
)

// These lists decide how wide a proposed rule is. A program in none of them gets a rule for just the exact command.
var (
	// runners take a command among their arguments, or change what later commands mean.
	runners = []string{
		"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "ash", "busybox", "env", "xargs", "sudo", "doas",
		"su", "runuser", "timeout", "time", "nice", "ionice", "nohup", "setsid", "stdbuf", "taskset", "flock",
		"chroot", "unshare", "nsenter", "watch", "parallel", "script", "strace", "ltrace", "gdb", "ssh", "eval",
		"exec", "command", "builtin", "source", ".", "trap", "alias", "hash", "enable", "export", "declare",
		"typeset", "local", "readonly", "read", "mapfile", "readarray", "let", "unset", "wait", "getopts",
		"compgen", "fc",
	}
	// destroyers overwrite or remove whatever they are pointed at.
	destroyers = []string{
		"rm", "rmdir", "unlink", "shred", "mv", "cp", "dd", "ln", "install", "rsync", "truncate", "tee", "chmod",
		"chown", "chgrp", "patch", "tar", "unzip", "curl", "wget", "kill", "pkill", "killall", "sed", "awk",
		"gawk", "mawk", "ed",
	}
	// predictable programs do one kind of thing, whatever their arguments are.
	predictable = []string{
		"ls", "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "rg", "find", "tree", "diff", "cmp", "sort",
		"cut", "tr", "nl", "stat", "file", "du", "pwd", "echo", "which", "cd", "true", "jq", "mkdir", "pytest",
		"unittest", "doctest", "py_compile", "mypy", "pyright", "flake8", "pylint", "black", "isort", "tsc",
		"eslint", "prettier", "jest", "vitest", "mocha", "ava", "xo", "gofmt", "rspec", "rubocop", "phpunit",
		"ctest", "shellcheck",
	}
	interpreters = []string{"python", "node", "ruby", "perl", "php", "lua", "Rscript"}
)

// subcommands lists those of a program that are predictable too.
func subcommands(program string) []string {
	switch program {
	case "git":
		return []string{
			"status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list",
			"describe", "shortlog", "cat-file",
		}
	case "go":
		return []string{"test", "build", "vet", "fmt", "list", "doc", "version"}
	case "cargo":
		return []string{"test", "build", "check", "clippy", "fmt", "doc", "tree"}
	case "npm", "pnpm", "yarn", "bun":
		return []string{"test", "ls"}
	case "pip":
		return []string{"list", "show", "freeze"}
	case "ruff":
		return []string{"check", "format"}
	case "dotnet", "deno":
		return []string{"test", "build", "check", "lint"}
	}
	return nil
}

// dangerousOptions lists the options with which a program runs another, or writes or deletes where it is told.
func dangerousOptions(program string) []string {
	switch program {
	case "find":
		return []string{
			"-exec", "-execdir", "-ok", "-okdir", "-delete", "-fprint", "-fprint0", "-fprintf", "-fls",
		}
	case "git":
		return []string{
			"--output", "--ext-diff", "--open-files-in-pager", "-O", "--upload-pack", "--receive-pack", "--exec",
		}
	case "rg":
		return []string{"--pre", "--hostname-bin"}
	case "sort":
		return []string{"-o", "--output", "--compress-program"}
	case "tree":
		return []string{"-o"}
	case "go":
		return []string{"-exec", "-toolexec", "-vettool", "-ldflags"}
	case "cargo":
		return []string{"--config"}
	case "npm", "pnpm", "yarn":
		return []string{"--script-shell", "--node-options"}
	case "pytest":
		return []string{"--basetemp"}
	case "printf", "test":
		return []string{"-v"}
	}
	return nil
}

// program gives /usr/bin/python3.12 as python.
func (w word) program() string {
	name := path.Base(w.text)
	if strings.HasPrefix(name, "python") || strings.HasPrefix(name, "pip") {
		return strings.TrimRight(name, "0123456789.")
	}
	return name
}

// operand reports whether the command has a word at i that is not an option.
func (c ShellCommand) operand(i int) bool { return i < len(c) && !strings.HasPrefix(c[i].text, "-") }

// ruleLength says how many words a proposed rule spells out, 0 for no rule, and whether any may follow them.
func (c ShellCommand) ruleLength() (named int, open bool) {
	program, second := c[0].program(), ""
	if len(c) > 1 {
		second = c[1].text
	}
	switch launch := program + " " + second; {
	case program == "npx":
		return c.ruleLengthAfter(1)
	case program == "timeout" && c.operand(1),
		slices.Contains([]string{"python -m", "uv run", "poetry run", "pipenv run", "pdm run", "bundle exec",
			"pnpm exec"}, launch):
		return c.ruleLengthAfter(2)
	case slices.Contains(runners, program), slices.Contains(destroyers, program):
		return 0, false
	case slices.Contains(predictable, program):
		return 1, true
	case slices.Contains(subcommands(program), second), launch == "node --test",
		slices.Contains(interpreters, program) && c.operand(1):
		return 2, true
	case launch == "git --no-pager" && len(c) > 2 && slices.Contains(subcommands(program), c[2].text),
		second == "run" && slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "go"}, program) && c.operand(2):
		return 3, true
	case slices.Contains(interpreters, program),
		program == "git" && !slices.Contains([]string{"branch", "remote", "tag"}, second):
		return 0, false
	}
	return len(c), false
}

// ruleLengthAfter is ruleLength for a launcher such as "uv run", which is as harmless as what it launches.
func (c ShellCommand) ruleLengthAfter(launcher int) (named int, open bool) {
	if !c.operand(launcher) {
		return 0, false
	}
	named, open = c[launcher:].ruleLength()
	if named == 0 {
		return 0, false
	}
	return launcher + named, open
}

// changesMeaning reports whether the words after those that a rule spells out make the command do something that the
// rule did not mean.
func (c ShellCommand) changesMeaning(named int) bool {
	namesProgram := func(w word) bool {
		return w.text != "" && !strings.ContainsAny(w.text[:1], "-0123456789") && !strings.Contains(w.text, "=") &&
			!slices.Contains(runners, w.program())
	}
	if slices.Contains(runners, c[0].program()) && !slices.ContainsFunc(c[:named], namesProgram) {
		return true
	}
	// Options before a subcommand are settings, and a setting can be a command.
	if c[0].program() == "git" && named < 2 && len(c) > 1 && !c.operand(1) &&
		(c[1].text != "--no-pager" || !c.operand(2)) {
		return true
	}
	for i, w := range c {
		for _, option := range dangerousOptions(w.program()) {
			if slices.ContainsFunc(c[max(i+1, named):], func(arg word) bool { return arg.mayBe(option) }) {
				return true
			}
		}
	}
	return false
}

// mayBe reports whether the word could be the option: abbreviated, combined with others, or matched by a glob.
func (w word) mayBe(option string) bool {
	name, _, _ := strings.Cut(w.text, "=")
	switch {
	case w.glob != "":
		return strings.ContainsAny(w.glob[:1], "-*?[")
	case strings.HasPrefix(option, "--"):
		return len(name) > 2 && strings.HasPrefix(option, name)
	case len(option) == 2:
		return strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--") && strings.Contains(name, option[1:])
	}
	return name == option || name == "-"+option
}
