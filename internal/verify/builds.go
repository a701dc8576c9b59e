package verify

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/textutil"
)

// This file finds the build commands in a shell line: those whose output follows from the project's files alone.

const fromNodeModules = `^(?:(?:npx|pnpm exec|yarn|pnpm|bunx) |\S*node_modules/\.bin/)?`

var (
	// launcher matches what only starts the command that follows it.
	launcher = textutil.Pattern(`^(?:timeout \S+ |(?:uv|poetry|pdm|pipenv) run )+`)
	// compiler matches the tools that only build, even if an argument is named like a test.
	compiler = textutil.Pattern(fromNodeModules + `(?:tsc|vue-tsc|tsup|webpack|rollup|esbuild|babel|swc)(?: |$)|` +
		`^(?:cc|gcc|g\+\+|clang|clang\+\+|javac|rustc|protoc|cython)(?: |$)|` +
		`^cmake (?:-[^E]|[^-])|^(?:go|cargo) (?:build|generate)(?: |$)`)
	// testTarget has CMake run the tests after all.
	testTarget = textutil.Pattern(` (?:--target|-t) (?:test|check)\b`)
	// taskRunner matches those that build or test, depending on the task.
	taskRunner = textutil.Pattern(fromNodeModules + `(?:vite|parcel|next|prisma|turbo|nx|lerna)(?: |$)|` +
		`^(?:npm|pnpm|yarn|bun) (?:\S+ )*(?:run|run-script|build|compile|generate)(?: |$)|` +
		`^(?:make|ninja|meson|just|task|mvn|gradle|buf)(?: |$)`)
	runsScript = textutil.Pattern(`^(?:python3? -m ([\w.]+)|(?:(?:python3?|node|sh|bash|go run) )?([\w./-]+))(?: |$)`)
)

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
		command := launcher().ReplaceAllString(strings.Join(words, " "), "")
		written := strings.TrimRight(line[statement.Pos().Offset():statement.End().Offset()], ";& ")
		runsTask := taskRunner().MatchString(command) || isScript(path.Join(dir, scriptIn(command)))
		tests := slices.ContainsFunc(strings.Fields(strings.ReplaceAll(command, ":", " ")), namesACheck().MatchString)
		switch {
		case len(words) == 2 && words[0] == "cd":
			steps = append(steps, written)
			dir = path.Join(dir, words[1])
			if path.IsAbs(words[1]) {
				dir = path.Clean("." + strings.TrimPrefix(words[1], "/workspace"))
			}
		case len(words) > 1 && words[0] == "mkdir":
			steps = append(steps, "mkdir -p "+strings.Join(words[1:], " "))
		case compiler().MatchString(command) && !testTarget().MatchString(command), runsTask && !tests:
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

// scriptIn returns the file that a command would run, if that were one of the workspace.
func scriptIn(command string) string {
	match := runsScript().FindStringSubmatch(command)
	switch {
	case match == nil:
		return ""
	case match[1] != "":
		return strings.ReplaceAll(match[1], ".", "/") + ".py"
	}
	return match[2]
}
