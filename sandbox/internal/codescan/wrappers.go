package codescan

import (
	"cmp"
	"slices"
	"strings"
)

// wrapper describes a command that runs the command in its arguments.
type wrapper struct {
	// flags and valued list its options without and with a value. Any other could hide where the command starts.
	flags, valued []string
	// operands is the number of arguments between the options and the command.
	operands int
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "env":
		return wrapper{
			flags:  []string{"-", "-i", "-0", "-v", "--ignore-environment", "--null"},
			valued: []string{"-u", "-C", "--unset", "--chdir"},
		}, true
	case "xargs":
		return wrapper{
			flags: []string{"-0", "-r", "-t", "-x", "--null", "--no-run-if-empty", "--verbose"},
			valued: []string{
				"-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s", "--arg-file", "--delimiter", "--max-args",
				"--max-procs",
			},
		}, true
	case "timeout":
		return wrapper{
			flags:  []string{"-v", "--foreground", "--preserve-status", "--verbose"},
			valued: []string{"-k", "-s", "--kill-after", "--signal"}, operands: 1,
		}, true
	case "sudo", "doas":
		return wrapper{flags: []string{"-E", "-H", "-n"}, valued: []string{"-u", "-g", "--user", "--group"}}, true
	case "nice", "ionice":
		return wrapper{valued: []string{"-n", "-c", "--adjustment"}}, true
	case "stdbuf":
		return wrapper{valued: []string{"-i", "-o", "-e", "--input", "--output", "--error"}}, true
	case "time":
		return wrapper{flags: []string{"-p", "-v", "--verbose"}, valued: []string{"-f", "--format"}}, true
	case "exec":
		return wrapper{flags: []string{"-c", "-l"}, valued: []string{"-a"}}, true
	case "command", "builtin", "nohup", "busybox":
		return wrapper{flags: []string{"-p"}}, true
	case "setsid":
		return wrapper{flags: []string{"-f", "-w", "--fork", "--wait"}}, true
	case "taskset", "flock", "chroot":
		return wrapper{flags: []string{"-c", "-n", "-s", "-x"}, operands: 1}, true
	}
	return wrapper{}, false
}

// split returns the wrapped command and the values of the options; ok is false when they cannot be told apart.
func (w wrapper) split(args []word) (command []word, values map[string]string, ok bool) {
	values = map[string]string{}
	for len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
		option := args[0]
		args = args[1:]
		if option.text == "--" {
			break
		}
		name, value, attached := strings.Cut(option.text, "=")
		if !strings.HasPrefix(name, "--") {
			name, value, attached = w.lastOfCluster(option.text)
		}
		switch {
		case option.splits, !option.known && name == "-I":
			return nil, nil, false
		case len(option.text) > 1 && strings.Trim(option.text[1:], "0123456789") == "": // nice -10
		case name == "-i" && oneOf("-I", w.valued...):
			values["-I"] = cmp.Or(value, "{}")
		case oneOf(name, w.flags...) && !attached:
		case oneOf(name, w.valued...) && attached:
			values[name] = value
		case oneOf(name, w.valued...) && len(args) > 0 && !args[0].splits && (args[0].known || name != "-I"):
			values[name], args = args[0].text, args[1:]
		default:
			return nil, nil, false
		}
	}
	skipped := args[:min(w.operands, len(args))]
	return args[len(skipped):], values, !slices.ContainsFunc(skipped, func(w word) bool { return w.splits })
}

// lastOfCluster drops the leading flags of short options, so that -0n1 gives -n and 1.
func (w wrapper) lastOfCluster(text string) (name, value string, attached bool) {
	letters := text[1:]
	for len(letters) > 1 && oneOf("-"+letters[:1], w.flags...) {
		letters = letters[1:]
	}
	n := min(len(letters), 1)
	return "-" + letters[:n], letters[n:], len(letters) > 1
}

// runsOthers checks the commands that name would run, and says whether that dealt with all of its arguments.
func (s *script) runsOthers(name string, line int, args []word) bool {
	if s.nesting >= maxNesting {
		s.unreadable(line, errTooDeep.Error())
		return true
	}
	s.nesting++
	defer func() { s.nesting-- }()
	w, wraps := wrapperNamed(name)
	switch {
	case name == "command" && len(args) > 0 && oneOf(args[0].text, "-v", "-V"):
	case wraps:
		s.wrapped(name, line, w, args)
	case oneOf(name, "sh", "bash", "dash", "zsh", "ksh", "ash"):
		return s.shell(name, line, args)
	case name == "eval":
		s.add(line, dynamic, "runs text as commands (eval)")
		known := !slices.ContainsFunc(args, func(w word) bool { return !w.known })
		s.nested(name, word{text: join(args), line: line, known: known})
	case name == "trap":
		args = operands(args)
		if len(args) > 1 {
			s.nested(name, args[0])
		}
	case name == "find":
		s.find(line, args)
	case oneOf(name, "source", "."):
		s.forbid(line, "runs the commands in a file ("+name+")")
		if len(args) > 0 && (strings.HasPrefix(args[0].text, "…") || isStream(args[0].text)) {
			s.add(line, dynamic, "runs commands that are not shown ("+name+")")
		}
		return false
	case oneOf(name, "alias", "enable", "watch", "parallel", "script", "su", "strace"),
		name == "hash" && hasOption(args, 'p', "--path"),
		oneOf(name, "awk", "gawk", "mawk") && strings.Contains(strings.ReplaceAll(join(args), " ", ""), "system("):
		s.unreadable(line, "runs commands that are not screened ("+name+")")
	case oneOf(name, "read", "mapfile", "readarray"), name == "printf" && has(args, "-v"):
		for _, arg := range args {
			s.assign(line, arg.text)
		}
	default:
		return false
	}
	return true
}

func (s *script) wrapped(name string, line int, w wrapper, args []word) {
	command, values, ok := w.split(args)
	if !ok {
		s.unreadable(line, "cannot tell which command "+name+" runs")
		return
	}
	for oneOf(name, "env", "sudo") && len(command) > 0 && !command[0].splits && strings.Contains(command[0].text, "=") {
		variable, _, _ := strings.Cut(command[0].text, "=")
		s.assign(line, variable)
		command = command[1:]
	}
	if len(command) == 0 {
		return
	}
	if mark, replaces := values["-I"]; replaces {
		command = markReplaced(command, mark)
	} else if name == "xargs" {
		command = append(slices.Clone(command), word{text: "…", line: line, splits: true})
	}
	s.command(command)
}

// markReplaced marks as unknown the words in which xargs or find will replace mark.
func markReplaced(words []word, mark string) []word {
	words = slices.Clone(words)
	for i, w := range words {
		words[i].known = w.known && !strings.Contains(w.text, mark)
	}
	return words
}

func (s *script) shell(name string, line int, args []word) bool {
	inline, stdin := false, false
	for len(args) > 0 && strings.IndexAny(args[0].text, "-+") == 0 {
		option := args[0].text
		args = args[1:]
		if option == "--version" {
			return true
		}
		if !strings.HasPrefix(option, "--") {
			inline, stdin = inline || strings.Contains(option, "c"), stdin || strings.Contains(option, "s")
			if strings.ContainsAny(option, "oO") && len(args) > 0 {
				args = args[1:]
			}
		}
	}
	switch {
	case inline && len(args) > 0:
		s.nested(name+" -c", args[0])
		return true
	case stdin || len(args) == 0 || strings.HasPrefix(args[0].text, "…") || isStream(args[0].text):
		s.unreadable(line, "runs commands that are not screened ("+name+")")
	default:
		s.forbid(line, "runs the commands in a file ("+name+")")
	}
	return false
}

// nested checks text that a shell will read as commands.
func (s *script) nested(runner string, source word) {
	if !source.known {
		s.unreadable(source.line, "runs commands made at run time ("+runner+")")
		return
	}
	(&script{notes: s.notes, offset: source.line - 1, nesting: s.nesting}).check(source.text)
}

func (s *script) find(line int, args []word) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case oneOf(arg.text, "-exec", "-execdir", "-ok", "-okdir"):
			start := i + 1
			for i = start; i < len(args) && args[i].text != ";" && (args[i].text != "+" || args[i-1].text != "{}"); {
				i++
			}
			if i > start {
				s.command(markReplaced(args[start:i], "{}"))
			}
		case arg.splits, oneOf(arg.text, ";", "+"):
			// Either may be part of an -exec that only appears at run time.
			s.forbid(line, "gives find arguments made at run time")
		default:
			s.paths(args[i : i+1])
		}
	}
}
