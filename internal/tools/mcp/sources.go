package mcp

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"sandpiper/internal/config"
	"sandpiper/internal/trust"
)

// Sources lists what a server's command line and variables show that it runs: its program, the files that they name,
// and the code beside each script. Folders and files of data, which a server is there to work on, are left out.
func Sources(server config.MCPServer) (sources []trust.Source) {
	if server.URL != "" {
		return nil
	}
	folders := []string{""}
	if !strings.Contains(server.Command, "/") {
		folders = filepath.SplitList(os.Getenv("PATH"))
	}
	for _, folder := range folders {
		sources = append(sources, fileSources(fromHome(filepath.Join(folder, server.Command)))...)
	}
	words := []string{filepath.Base(server.Command)}
	for _, arg := range server.Args {
		// An argument may be one path with blanks in it, --flag=path, or a whole line for a shell.
		parts := strings.FieldsFunc(arg, func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(`="';&|`, r)
		})
		if _, err := os.Lstat(fromHome(arg)); err == nil {
			parts = []string{arg}
		}
		words = append(words, parts...)
	}
	for i, word := range words[1:] {
		if isDataFile(word) || strings.HasPrefix(word, "-") {
			continue
		}
		sources = append(sources, fileSources(fromHome(word))...)
		if takesProject(words[i]) && !trust.IsCode(word) {
			sources = append(sources, trust.Source{Kind: trust.Code, Path: fromHome(word)})
		}
	}
	for _, variable := range []string{"PATH", "PYTHONPATH", "NODE_PATH"} {
		value, _ := expand(server.Env[variable]) // starting the server reports a variable that is not set
		for _, folder := range filepath.SplitList(value) {
			sources = append(sources, trust.Source{Kind: trust.Code, Path: fromHome(folder)})
		}
	}
	return sources
}

// takesProject reports whether a folder after this word is code to run.
func takesProject(word string) bool {
	words := []string{
		"--directory", "--project", "--prefix", "--cwd", "--from", "--with", "--with-editable", "-C", "cd", "run",
		"python", "node", "npx", "uvx", "bun", "deno", "tsx",
	}
	return slices.Contains(words, strings.TrimRight(filepath.Base(word), "0123456789."))
}

func isDataFile(name string) bool {
	extensions := []string{".db", ".sqlite", ".sqlite3", ".duckdb", ".csv", ".jsonl", ".parquet", ".log"}
	return slices.Contains(extensions, filepath.Ext(name))
}

func fileSources(name string) []trust.Source {
	sources := []trust.Source{{Kind: trust.FileSource, Path: name}}
	if _, err := os.Stat(name); err != nil {
		return sources
	}
	target := trust.RealPath(name)
	if trust.IsCode(target) {
		sources = append(sources, trust.Source{Kind: trust.Code, Path: filepath.Dir(target)})
	}
	venv := filepath.Dir(filepath.Dir(name))
	if _, err := os.Stat(filepath.Join(venv, "pyvenv.cfg")); err == nil {
		sources = append(sources, trust.Source{Kind: trust.Code, Path: venv})
	}
	return sources
}

// serverFolder is where servers start. Launchers load code and settings from there, so no call may write to it.
func serverFolder() string {
	home, _ := os.UserHomeDir()
	return cmp.Or(home, "/")
}

// fromHome is a path as a server, or the shell that starts it, would read it.
func fromHome(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(serverFolder(), strings.TrimPrefix(strings.TrimPrefix(name, "~/"), "$HOME/"))
}
