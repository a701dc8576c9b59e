package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// FilesPlaceholder stands for the changed files in a hook's command.
const FilesPlaceholder = "{files}"

// Hooks says what runs in the sandbox after the model's edits.
type Hooks struct {
	// AfterEdit is the user's own command.
	AfterEdit string `toml:"after_edit"`
	// Lint runs the project's compiler, type checker or linter.
	Lint bool `toml:"lint"`
}

// HookScript returns a hook's command with "$@" for each placeholder, so that the names of files reach it as
// arguments. A placeholder inside a longer word is an error: in sh -c "fmt {files}", names would become shell text.
func HookScript(command string) (string, error) {
	if !strings.Contains(command, FilesPlaceholder) {
		return command, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return "", fmt.Errorf("it is not a valid shell command: %w", err)
	}
	spellings := []string{FilesPlaceholder, `"` + FilesPlaceholder + `"`, `'` + FilesPlaceholder + `'`}
	var script strings.Builder
	var done uint
	for node := range syntax.Preorder(file) {
		from, to := node.Pos().Offset(), node.End().Offset()
		if _, isWord := node.(*syntax.Word); isWord && from >= done && slices.Contains(spellings, command[from:to]) {
			script.WriteString(command[done:from] + `"$@"`)
			done = to
		}
	}
	script.WriteString(command[done:])
	if strings.Contains(script.String(), FilesPlaceholder) {
		return "", errors.New(`{files} must be an argument of its own, as in "ruff format {files}" or ` +
			`"for f in {files}; do …; done"`)
	}
	return script.String(), nil
}
