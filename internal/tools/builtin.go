package tools

import (
	"context"
	"slices"
)

// tool is a built-in tool. Descriptions are terse because every request carries them.
type tool struct {
	name, description string
	place             Place
	params            []param
	// source names the argument that the user edits; empty means all of them, as JSON.
	source  string
	aliases []string
	prepare func(*Set, context.Context, arguments) (*Call, error)
}

type param struct {
	name, description string
	integer, optional bool
	// blankOK is set where an empty string means something.
	blankOK bool
	aliases []string
}

// builtIn has the file tools first: small models lean on what they read first, and would do all in Python.
func builtIn() []tool {
	path := param{name: "path", aliases: []string{"file", "filepath", "filename", "dir", "directory", "folder", "targetfile", "absolutepath"}}
	timeout := param{name: "timeout", description: "seconds; only for slow work", integer: true, optional: true, aliases: []string{"timeoutseconds", "timeoutsecs"}}
	within := path
	within.optional, within.description = true, "folder or file"
	return []tool{{
		name: "read_file", description: "Read a text file, or list a folder. Do this first to fix or change a file.",
		place: HostReads, prepare: (*Set).prepareRead,
		params: []param{
			path,
			{name: "offset", description: "first line; omit to start at the top", integer: true, optional: true, aliases: []string{"start", "startline", "linestart"}},
			{name: "limit", description: "most lines; omit to read the whole file", integer: true, optional: true, aliases: []string{"lines", "maxlines", "numlines"}},
		},
		aliases: []string{"read", "cat", "view", "viewfile", "openfile", "ls", "listdir", "listdirectory", "listfiles"},
	}, {
		name: "search", description: "Find lines that match a regular expression in the workspace's files.",
		place: HostReads, prepare: (*Set).prepareSearch,
		params: []param{
			{name: "pattern", aliases: []string{"query", "regex", "text"}},
			within,
			{name: "glob", description: "such as *.py", optional: true, aliases: []string{"include", "filepattern"}},
		},
		aliases: []string{"grep", "rg", "searchfiles", "searchcode", "grepsearch"},
	}, {
		name: "write_file", description: "Create a file, or replace all of its content.",
		place: HostWrites, source: "content", prepare: (*Set).prepareWrite,
		params:  []param{path, {name: "content", blankOK: true, aliases: []string{"contents", "text", "data", "filetext", "code"}}},
		aliases: []string{"write", "createfile", "savefile", "writetofile"},
	}, {
		name: "edit_file", description: "Change a file that you have read: replace one piece of its text.",
		place: HostWrites, source: "new", prepare: (*Set).prepareEdit,
		params: []param{
			path,
			{name: "old", description: "exact text, found once in the file", blankOK: true, aliases: []string{"oldstring", "oldstr", "oldtext", "oldcontent", "search", "find"}},
			{name: "new", description: "text to put in its place", blankOK: true, aliases: []string{"newstring", "newstr", "newtext", "newcontent", "replace", "replacement"}},
		},
		aliases: []string{"edit", "replace", "strreplace", "replaceinfile", "searchreplace"},
	}, {
		name: "python", description: "Run Python once, to compute, analyse data or plot (numpy, pandas, matplotlib). The code is not saved.",
		place: InSandbox, source: "code", prepare: (*Set).preparePython,
		params:  []param{{name: "code", aliases: []string{"script", "source", "python", "pythoncode", "program", "input", "command"}}, timeout},
		aliases: []string{"python3", "py", "runpython", "executepython", "execpython", "runcode", "executecode", "codeinterpreter", "ipython"},
	}, {
		name: "bash", description: "Run a shell command: pytest, git diff, mv, rm.",
		place: InSandbox, source: "command", prepare: (*Set).prepareBash,
		params:  []param{{name: "command", aliases: []string{"cmd", "commands", "script", "code", "input"}}, timeout},
		aliases: []string{"sh", "shell", "terminal", "runcommand", "runshell", "runbash", "runshellcommand", "executecommand", "executebash"},
	}, {
		name: "load_skill", description: "Get the instructions of a skill.",
		place: HostReads, prepare: (*Set).prepareSkill,
		params:  []param{{name: "name", aliases: []string{"skill", "skillname"}}},
		aliases: []string{"skill", "useskill", "activateskill"},
	}, {
		name: "read_resource", description: "Read a further file of a skill.",
		place: HostReads, prepare: (*Set).prepareResource,
		params: []param{{name: "skill", aliases: []string{"name", "skillname"}}, path},
	}}
}

func lookUp(name string) (tool, bool) {
	return find(func(t tool) bool { return t.name == name })
}

func find(match func(tool) bool) (tool, bool) {
	all := builtIn()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	return tool{}, false
}
