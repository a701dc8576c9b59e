package environment

import (
	_ "embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
)

const (
	// gitSettingsMount has the file "config", which the runner makes git's system settings.
	gitSettingsMount = "/run/sandpiper/git"
	maxIncludeDepth  = 5
)

// harmlessGitSettings change git's answers, and neither name a program nor hold a secret.
var harmlessGitSettings = []string{
	"core.abbrev", "core.autocrlf", "core.checkstat", "core.eol", "core.filemode", "core.ignorecase",
	"core.precomposeunicode", "core.safecrlf", "core.symlinks", "core.trustctime", "core.whitespace",
	"diff.algorithm", "diff.ignoresubmodules", "diff.indentheuristic", "diff.renamelimit", "diff.renames",
	"init.defaultbranch", "log.follow", "log.mailmap", "merge.conflictstyle", "merge.renames",
	"status.renames", "status.showuntrackedfiles",
}

//go:embed lfs.py
var lfsProgram string

// gitSettingsFiles returns the folder "settings", and the stand-in for git-lfs if the user has LFS.
func gitSettingsFiles(workspaceDir, gitDir, commonDir string) []state.FrozenFile {
	values := map[string]string{}
	for _, name := range workspace.SharedGitSettings() {
		readGitSettings(name, workspaceDir, gitDir, values, 0)
	}
	var config strings.Builder
	// The file tools take names as they are, and not in git's octal escapes.
	config.WriteString("[include]\npath = /etc/gitconfig\n[safe]\ndirectory = *\n[core]\nquotepath = false\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, key := range harmlessGitSettings {
		section, name, _ := strings.Cut(key, ".")
		value, isSet := values[key]
		if isSet && value == "" {
			value = "true"
		}
		if isSet {
			fmt.Fprintf(&config, "[%s]\n%s = \"%s\"\n", section, name, escape(value))
		}
	}
	var files []state.FrozenFile
	for _, rules := range [][2]string{{"excludesfile", "ignore"}, {"attributesfile", "attributes"}} {
		source, isSet := values["core."+rules[0]]
		if !isSet {
			source = path.Join(workspace.GitUserFolder(), rules[1])
		}
		data := workspace.ReadGitFile(resolveUserFile(source, "/"), maxRuleBytes)
		files = append(files, state.FrozenFile{Path: "settings/" + rules[1], Data: data})
		fmt.Fprintf(&config, "[core]\n%s = %s/%s\n", rules[0], gitSettingsMount, rules[1])
	}
	isLFS := func(setting workspace.GitSetting) bool { return setting.Subsection == "lfs" }
	hasLFS := values["filter.lfs.process"] != "" || values["filter.lfs.clean"] != ""
	if hasLFS || slices.ContainsFunc(workspace.GitSettings(path.Join(commonDir, "config")), isLFS) {
		config.WriteString("[filter \"lfs\"]\nprocess = git-lfs filter-process\n")
		launcher := "#!/bin/sh\nexec python3 -IS " + gitSettingsMount + "/lfs.py \"$@\"\n"
		files = append(files,
			state.FrozenFile{Path: "settings/lfs.py", Data: []byte(lfsProgram)},
			state.FrozenFile{Path: "commands/git-lfs", Data: []byte(launcher), Executable: true})
	}
	return append(files, state.FrozenFile{Path: "settings/config", Data: []byte(config.String())})
}

// readGitSettings adds a file's settings to values, with those of the files that it includes for this repository.
func readGitSettings(name, workspaceDir, gitDir string, values map[string]string, depth int) {
	// Dotfiles are often links. Only the listed settings leave the file.
	target, _ := filepath.EvalSymlinks(name)
	if workspace.HoldsRepository(workspaceDir, target) {
		return // a call could name any file of the host as the rules to copy
	}
	for _, setting := range workspace.GitSettings(target) {
		isIncluded := setting.Key == "include.path" ||
			setting.Key == "includeif.path" && gitDirMatches(setting.Subsection, gitDir)
		section, variable, _ := strings.Cut(setting.Key, ".")
		switch {
		case isIncluded && depth < maxIncludeDepth:
			readGitSettings(resolveUserFile(setting.Value, path.Dir(name)), workspaceDir, gitDir, values, depth+1)
		case setting.Subsection == "":
			values[setting.Key] = setting.Value
		default:
			values[section+"."+setting.Subsection+"."+variable] = setting.Value
		}
	}
}

// gitDirMatches evaluates the condition of an includeIf, of which it knows only gitdir.
func gitDirMatches(condition, gitDir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	pattern = resolveUserFile(pattern, "/**")
	if kind == "gitdir/i" {
		kind, pattern, gitDir = "gitdir", strings.ToLower(pattern), strings.ToLower(gitDir)
	}
	return kind == "gitdir" && doublestar.MatchUnvalidated(pattern, gitDir)
}

// resolveUserFile makes a path of git's settings absolute.
func resolveUserFile(name, dir string) string {
	home, _ := os.UserHomeDir()
	rest, inHome := strings.CutPrefix(name, "~/")
	switch {
	case inHome:
		return path.Join(home, rest)
	case path.IsAbs(name):
		return name
	}
	return path.Join(dir, name)
}
