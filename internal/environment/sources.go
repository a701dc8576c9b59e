package environment

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/config"
	"sandpiper/internal/state"
	"sandpiper/internal/tools/mcp"
	"sandpiper/internal/trust"
	"sandpiper/sandbox"
	"sandpiper/skills"
)

// namedComposeFiles is the workspace's memory of each compose file that was used there, one a line.
// A run that does not name one could change it for the next run that does.
const namedComposeFiles = "compose_files"

// Ledger records which of the files that Sandpiper loads are within reach of calls.
func Ledger() trust.Ledger { return trust.OpenLedger(state.Dir()) }

func ownFile(name string) trust.Source {
	return trust.Source{Kind: trust.FileSource, Path: filepath.Join(state.ConfigDir(), name)}
}

// OwnFile returns the path of a file in the config folder, or an error if a call may have changed it.
func OwnFile(name string) (string, error) { return ownFile(name).Path, Ledger().Check(ownFile(name)) }

func userSkills() (sources []trust.Source) {
	home, _ := os.UserHomeDir()
	for _, folder := range skills.UserFolders(home, state.ConfigDir()) {
		sources = append(sources, trust.Source{Kind: trust.Tree, Path: folder})
	}
	return sources
}

func sourcesOf(f sandbox.Footprint) (sources []trust.Source) {
	for _, name := range f.Reads {
		sources = append(sources, trust.Source{Kind: trust.FileSource, Path: name})
	}
	for _, pattern := range f.Copies {
		sources = append(sources, trust.Source{Kind: trust.Glob, Path: pattern})
	}
	return sources
}

// MCPServer returns how to start a server, or an error if a call may have changed what that would run.
func (s Setup) MCPServer(name string) (config.MCPServer, error) {
	server := s.Config.MCP[name]
	sources := mcp.Sources(server)
	if slices.ContainsFunc(sources, func(source trust.Source) bool { return source.Kind == trust.Code }) {
		// Python rewrites __pycache__ as it runs, so that cannot be watched, and must not be read.
		server.Env = map[string]string{"PYTHONPYCACHEPREFIX": filepath.Join(state.CacheDir(), "python")}
		maps.Copy(server.Env, s.Config.MCP[name].Env)
	}
	return server, Ledger().Check(sources...)
}

// composeFiles lists the one that the settings name, the user's own, and those used earlier in the workspace.
func (s Setup) composeFiles() []string {
	names := []string{s.Config.ComposeFile, ownFile(ComposeName).Path}
	if s.Workspace != nil {
		names = append(names, strings.Split(s.Memory().Get(namedComposeFiles), "\n")...)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))),
		func(name string) bool { return name == "" })
}

// sources lists the files that this run or a later one loads.
// The workspace's own settings are left out, since they are trusted by their content.
func (s Setup) sources() []trust.Source {
	sources := append(userSkills(), ownFile(ConfigName), ownFile(ProfilesName))
	for _, server := range s.Config.MCP {
		sources = append(sources, mcp.Sources(server)...)
	}
	box, _ := s.userSandbox() // a bad mount is reported where it counts
	for _, box.ComposeFile = range s.composeFiles() {
		footprint, _ := sandbox.FootprintOf(box) // a file that does not load is still listed
		sources = append(sources, sourcesOf(footprint)...)
	}
	return sources
}

// Watch records which of Sandpiper's settings a call could change, through the workspace or these further places.
// Call it before any call runs.
func (s Setup) Watch(reach ...string) error {
	if s.Workspace != nil {
		reach = append(reach, s.Workspace.Dir())
	}
	sources := s.sources()
	// A .env at the workspace's root is not read from there, but is from any other workspace.
	for _, name := range s.composeFiles() {
		sources = append(sources, trust.Source{Kind: trust.FileSource, Path: filepath.Join(filepath.Dir(name), ".env")})
	}
	return Ledger().Watch(reach, sources)
}

// guard refuses a sandbox that a call may have redefined, or whose calls could write Sandpiper's state or cache.
func (s Setup) guard(box sandbox.Config) error {
	if err := s.rememberComposeFile(); err != nil {
		return err
	}
	footprint, _ := sandbox.FootprintOf(box) // a broken compose file is reported when the sandbox opens
	if err := Ledger().Check(sourcesOf(footprint)...); err != nil || s.NoCalls {
		return err
	}
	if err := checkOwnFolders(footprint.Writes); err != nil {
		return err
	}
	return s.Watch(footprint.Writes...)
}

func (s Setup) rememberComposeFile() error {
	if s.Workspace == nil || s.Config.ComposeFile == "" {
		return nil
	}
	known := s.Memory().Get(namedComposeFiles)
	if slices.Contains(strings.Split(known, "\n"), s.Config.ComposeFile) {
		return nil
	}
	return s.Memory().Set(namedComposeFiles, known+"\n"+s.Config.ComposeFile)
}

// ownFolderParts are the entries of Sandpiper's state and cache folders.
var ownFolderParts = []string{
	"conversations", "checkpoints", "trust", "rules", "watch", "prompts.jsonl", "trusted", "skills", "git", "python",
	"figures", "images", "tools", "builds", "auditions", "covers", "placeholder-key",
}

// checkOwnFolders refuses calls that could write in those folders. Trust cannot allow that, since it is stored there.
func checkOwnFolders(reach trust.Reach) error {
	for variable, top := range map[string]string{"XDG_STATE_HOME": state.Dir(), "XDG_CACHE_HOME": state.CacheDir()} {
		place := reach.Decides(top)
		// Any of the parts may be a link to another disk.
		for _, part := range ownFolderParts {
			if place == "" {
				place = reach.Touches(filepath.Join(top, part))
			}
		}
		if place != "" {
			return fmt.Errorf("calls could change Sandpiper's own files in %s through %s; "+
				"give them a narrower folder or a read-only mount, or set %s to another place", top, place, variable)
		}
	}
	return nil
}

// Reach lists what calls can write on the host, as far as the settings can be read.
func (s Setup) Reach() trust.Reach {
	box, _ := s.userSandbox() // settings that cannot be read open no sandbox
	if frozen := s.trusted(sandboxTopic()); frozen != "" {
		box = s.withProjectFiles(box, frozen)
	}
	footprint, _ := sandbox.FootprintOf(box)
	return footprint.Writes
}

// ConfigInWorkspace reports whether config.toml is a link into the workspace, or leads through it.
func (s Setup) ConfigInWorkspace() bool {
	return trust.Reach{s.Workspace.Dir()}.Decides(ownFile(ConfigName).Path) != ""
}
