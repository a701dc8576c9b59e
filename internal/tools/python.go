package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

var python = &builtIn{
	name: "python",
	description: "Run Python once, to compute, analyse data or plot (numpy, pandas, matplotlib). " +
		"The code is not saved.",
	place: InSandbox, source: "code", prepare: preparePython,
	params: []param{
		{name: "code", aliases: []string{"script", "source", "python", "pythoncode", "program", "input", "command"}},
		timeoutParam,
	},
	aliases: []string{
		"python3", "py", "runpython", "executepython", "execpython", "runcode", "executecode", "codeinterpreter",
		"ipython",
	},
}

func preparePython(ctx context.Context, s *Set, args arguments) (*Call, error) {
	repairs := repairLineBreaks(s, args, "code", "#")
	code := args.text("code")
	call, err := prepareModelCode(ctx, s, sandbox.Call{Language: sandbox.Python, Code: code, Echo: true}, args)
	if err != nil {
		return nil, err
	}
	if command, ok := shellLine(code, call.Card.Findings); ok && !s.Exact {
		call, err = bash.Prepare(ctx, s, marshal(arguments{"command": command, "timeout": args["timeout"]}))
		if err == nil {
			call.Card.Notes = append(call.Card.Notes, "repaired: python → bash")
		}
		return call, err
	}
	call.Card.Notes = append(repairs, call.Card.Notes...)
	call.then(func(ctx context.Context, out *Output) {
		if !out.Failed && strings.TrimSpace(out.ModelText) == "" && out.Figures == nil {
			out.ModelText = explainSilence(ctx, s, code)
		}
	})
	if s.KeepState {
		call.Card.Notes = append(call.Card.Notes, "variables are kept: this may use code from earlier calls")
	}
	return call, nil
}

var (
	definition = textutil.Pattern(`(?m)^(?:async )?((?:def|class) \w+)`)
	// action is a line at the top level that does more than define, import or assign.
	action = textutil.Pattern(`(?m)^(?:[\w.]+\(|(?:assert|for|while|if|with|try|del)\b)`)
)

// explainSilence is for code that defines something and prints nothing: the model often thinks that it has just
// changed a file.
func explainSilence(ctx context.Context, s *Set, code string) string {
	defined := definition().FindStringSubmatch(code)
	if defined == nil {
		return ""
	}
	_, name, _ := strings.Cut(defined[1], " ")
	text := fmt.Sprintf("This code only defines %s and printed nothing. Nothing was saved: "+
		"python does not put code in a file.", name)
	if action().MatchString(code) {
		text = fmt.Sprintf("This code printed nothing. Its %s was not saved: python does not put code in a file.", name)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	found, _ := s.Workspace.Search(ctx, workspace.Query{Pattern: defined[1] + `\b`, Glob: "*.py", Limit: 2})
	if len(found.Matches) == 1 {
		return fmt.Sprintf("%s To change %s, call %s on %s.", text, name, s.firstOffered("edit_file", "write_file"),
			found.Matches[0].Path)
	}
	return fmt.Sprintf("%s To save it, call write_file with a path and the file's whole content.", text)
}

var commonCommands = []string{
	"python", "python3", "pytest", "ls", "cat", "grep", "git", "mv", "cp", "rm", "mkdir", "npm", "go",
}

// shellLine returns code that is not Python but a shell command, as models write it for a notebook.
func shellLine(code string, findings []sandbox.Finding) (string, bool) {
	command := strings.TrimPrefix(strings.TrimSpace(code), "!")
	word, _, _ := strings.Cut(command, " ")
	return command, !strings.Contains(command, "\n") &&
		slices.Contains(commonCommands, word) &&
		slices.ContainsFunc(findings, func(f sandbox.Finding) bool { return f.Kind == "syntax" })
}
