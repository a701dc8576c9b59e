package verify

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/project"
)

// This file finds the build commands in a shell line: those whose output follows from the project's files alone.

// buildIn returns the parts of a shell line that build, as one command, or "". It leaves out all that edits a file in
// another way, and what runs tests.
func buildIn(line string, isScript func(name string) bool) string {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return ""
	}
	var steps []string
	dir, upToLastBuild := ".", 0
	syntax.Walk(parsed, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		if !ok {
			return true
		}
		words := plainWords(statement)
		command := project.ReadBuildCommand(words)
		written := strings.TrimRight(line[statement.Pos().Offset():statement.End().Offset()], ";& ")
		runsTask := command.RunsTask || isScript(path.Join(dir, command.Script))
		parts := strings.Fields(strings.ReplaceAll(command.Words, ":", " "))
		tests := slices.ContainsFunc(parts, namesACheck().MatchString)
		switch {
		case len(words) == 2 && words[0] == "cd":
			steps = append(steps, written)
			dir = path.Join(dir, words[1])
			if path.IsAbs(words[1]) {
				dir = path.Clean("." + strings.TrimPrefix(words[1], "/workspace"))
			}
		case len(words) > 1 && words[0] == "mkdir":
			steps = append(steps, "mkdir -p "+strings.Join(words[1:], " "))
		case command.Compiles, runsTask && !tests:
			steps = append(steps, written)
			upToLastBuild = len(steps)
		}
		return true
	})
	if upToLastBuild == 0 {
		return ""
	}
	return "(" + strings.Join(steps[:upToLastBuild], "; ") + ")"
}

// plainWords returns the words of a simple command, or nothing if it has an input or a word that is not plain.
func plainWords(statement *syntax.Stmt) (words []string) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	for _, redirect := range statement.Redirs {
		isOutput := slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.DplOut, syntax.RdrAll}, redirect.Op)
		if !isOutput || redirect.Word.Lit() == "" {
			return nil
		}
	}
	for _, variable := range call.Assigns {
		if variable.Value == nil || plainText(variable.Value) == "" {
			return nil
		}
	}
	for _, word := range call.Args {
		text := plainText(word)
		if text == "" {
			return nil
		}
		words = append(words, text)
	}
	return words
}

// plainText returns a word without its quotes. It returns "" for one that could hold a command of its own, as in
// make CC='echo >file', and for any expansion but the number of CPUs.
func plainText(word *syntax.Word) string {
	var written strings.Builder
	_ = syntax.NewPrinter().Print(&written, word) // a Builder cannot fail
	text := strings.NewReplacer("$(nproc)", "1", `"`, "", "'", "").Replace(written.String())
	if strings.ContainsAny(text, " \t\n$`<>|;&()") {
		return ""
	}
	return text
}
