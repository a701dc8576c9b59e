package project

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"sandpiper/sandbox"
)

//go:embed runnable.py
var runnableScript string

// step is a simple command of a shell line, with the folder in which it runs.
type step struct {
	Dir  string   `json:"dir"`
	Args []string `json:"args"`
}

// Runnable returns the first command whose programs exist in the sandbox, or else why none can run.
// It runs no code of the project.
func Runnable(ctx context.Context, box Sandbox, files fs.FS, commands []string) (command, whyNot string) {
	if len(commands) == 0 {
		return "", ""
	}
	steps, problems := make([][]step, len(commands)), make([]string, len(commands))
	for i, command := range commands {
		steps[i], problems[i] = stepsOf(command)
		for _, s := range steps[i] {
			problems[i] = cmp.Or(problems[i], s.cannotStart(files))
		}
	}
	input, _ := json.Marshal(steps) // only strings
	result, err := box.Run(ctx, sandbox.Call{Code: runnableScript, Input: input, Isolated: true, WantData: true})
	if err != nil {
		return "", "The sandbox could not be asked for its programs: " + err.Error()
	}
	var missing []string
	if json.Unmarshal(result.Data, &missing) != nil || len(missing) != len(commands) {
		return "", "The sandbox could not be asked for its programs: " + strings.TrimSpace(result.Error)
	}
	var reasons []string
	for i, command := range commands {
		problem := cmp.Or(problems[i], missing[i])
		if problem == "" {
			return command, ""
		}
		reasons = append(reasons, fmt.Sprintf("`%s` cannot start: %s.", command, problem))
	}
	return "", strings.Join(reasons, " ")
}

// stepsOf leaves out what only running the line could tell, and what may fail without harm.
func stepsOf(command string) (steps []step, problem string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, "it is not a valid shell command"
	}
	dir := "."
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell:
			outer := dir
			for _, statement := range node.Stmts {
				syntax.Walk(statement, visit)
			}
			dir = outer
			return false
		case *syntax.BinaryCmd:
			// Either side of || may stand in for the other.
			return node.Op != syntax.OrStmt || keepsFailure(node.Y)
		case *syntax.IfClause, *syntax.FuncDecl:
			return false
		case *syntax.CallExpr:
			args := literals(node.Args)
			if len(args) == 2 && args[0] == "cd" {
				dir = path.Join(dir, args[1])
				if path.IsAbs(args[1]) {
					dir = args[1]
				}
			} else if len(args) > 0 {
				steps = append(steps, step{dir, args})
			}
			return false
		}
		return true
	}
	syntax.Walk(file, visit)
	return steps, ""
}

// keepsFailure reports whether the right side of || only notes the failure in a variable, or ends in `exit 1`.
func keepsFailure(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return len(command.Args) == 0 || slices.Equal(literals(command.Args), []string{"exit", "1"})
	case *syntax.Subshell:
		return len(command.Stmts) > 0 && keepsFailure(command.Stmts[len(command.Stmts)-1])
	}
	return false
}

// literals returns the words before the first that depends on a variable or a command.
func literals(words []*syntax.Word) (args []string) {
	for _, word := range words {
		text, err := expand.Literal(&expand.Config{NoUnset: true}, word)
		if err != nil || strings.HasPrefix(text, "~") {
			break
		}
		args = append(args, text)
	}
	return args
}

func (s step) cannotStart(files fs.FS) (why string) {
	for _, facts := range allFacts() {
		if facts.CannotStart != nil {
			why = cmp.Or(why, facts.CannotStart(s, files))
		}
	}
	return why
}
