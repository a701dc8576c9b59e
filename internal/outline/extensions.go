package outline

import (
	"path"
	"slices"
	"strings"
)

// fileKinds tell a source file's language by its extension. Of two rows with one extension, the first is the likelier.
var fileKinds = []struct {
	language *language
	// labels name it on a Markdown code block, as the extension also may. The usual one is first.
	labels     []string
	extensions []string
}{
	{python, []string{"python", "py", "python3"}, []string{".py", ".pyi", ".pyw", ".pyx", ".pxd", ".bzl"}},
	{golang, []string{"go", "golang"}, []string{".go"}},
	{script, []string{"javascript", "js"}, []string{".js", ".mjs", ".cjs", ".jsx", ".vue", ".svelte"}},
	{script, []string{"typescript", "ts"}, []string{".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte"}},
	{rust, []string{"rust"}, []string{".rs"}},
	{likeC, []string{"c"}, []string{".c", ".h"}},
	{likeC, []string{"cpp", "c++"}, []string{".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".cu"}},
	{likeC, []string{"java"}, []string{".java"}},
	{likeC, []string{"csharp"}, []string{".cs"}},
	{likeC, nil, []string{".m", ".mm", ".d", ".sol"}},
	{likeKotlin, []string{"kotlin"}, []string{".kt", ".kts"}},
	{likeKotlin, nil, []string{".swift", ".scala", ".zig"}},
	{likePHP, nil, []string{".php", ".dart", ".groovy"}},
	{likeRuby, []string{"ruby"}, []string{".rb", ".rake"}},
	{likeRuby, nil, []string{".cr", ".ex", ".exs", ".jl", ".nim", ".gd"}},
	{likeShell, []string{"bash", "sh"}, []string{".sh", ".bash", ".zsh"}},
	{likeShell, nil, []string{".pl", ".pm", ".r", ".ps1"}},
	{lua, nil, []string{".lua"}},
	{plain, nil, []string{
		".hs", ".ml", ".fs", ".elm", ".erl", ".clj", ".lisp", ".el", ".scm", ".f90", ".pas", ".vb", ".tcl", ".sql",
	}},
}

func languageOf(file string) *language {
	extension := strings.ToLower(path.Ext(file))
	for _, kind := range fileKinds {
		if slices.Contains(kind.extensions, extension) {
			return kind.language
		}
	}
	return nil
}

// IsCode reports whether a file's name is that of a programming language.
func IsCode(file string) bool { return languageOf(file) != nil }

// Labels returns those that a code block with the file's code may have, besides its extension. The usual one is first.
func Labels(file string) (labels []string) {
	extension := strings.ToLower(path.Ext(file))
	for _, kind := range fileKinds {
		if slices.Contains(kind.extensions, extension) {
			labels = append(labels, kind.labels...)
		}
	}
	return labels
}

// LineComment returns what starts a comment in the file, or "" if that is not known.
func LineComment(file string) string {
	if !IsCode(file) {
		return ""
	}
	return languageOf(file).comment
}
