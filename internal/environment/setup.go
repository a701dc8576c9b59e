package environment

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sandpiper/internal/checkpoint"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/state"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
	"sandpiper/skills"
)

// The names of the two files that define a sandbox, wherever they lie.
const (
	ComposeName    = "docker-compose.yml"
	DockerfileName = "Dockerfile.sandbox"
)

// The files of settings in the config folder.
const (
	ConfigName   = "config.toml"
	ProfilesName = "profiles.toml"
)

// Files are the built-in compose file and Dockerfile.
type Files struct{ Compose, Dockerfile []byte }

// Setup is the settings of one run. Workspace is nil for a command that has none.
type Setup struct {
	Files     Files
	Config    config.Config
	Workspace *workspace.Workspace
	// NoCalls is set by a command that only builds or removes images, so that nothing is within a call's reach.
	NoCalls bool
}

// History is the store of the user's conversations.
func History() conversation.Store {
	return conversation.Store{Dir: filepath.Join(state.Dir(), "conversations")}
}

// Memory is what is remembered about the workspace.
func (s Setup) Memory() *trust.Store { return trust.Open(state.Dir(), s.Workspace.Dir()) }

// Checkpoints opens the workspace's store.
func (s Setup) Checkpoints() (*checkpoint.Store, error) {
	return checkpoint.Open(s.Workspace, filepath.Join(state.Dir(), "checkpoints"),
		checkpoint.StoreOptions(s.Config.Checkpoints))
}

// Skills loads the built-in skills, the user's, and the workspace's if they are trusted.
func (s Setup) Skills() *skills.Set {
	var folders []string
	for _, source := range userSkills() {
		if Ledger().Check(source) == nil { // Review names the others
			folders = append(folders, source.Path)
		}
	}
	if frozen := s.trusted(skillsTopic()); frozen != "" {
		folders = append(folders, skills.WorkspaceFolders(frozen)...)
	}
	return skills.Load(folders...)
}

// Sandbox returns the sandbox that the settings describe, with set at /skills.
func (s Setup) Sandbox(set *skills.Set) (sandbox.Config, error) {
	box, err := s.userSandbox()
	if err != nil {
		return box, err
	}
	box.Env = s.variables()
	if set != nil {
		dir, err := set.Export(state.CacheDir())
		if err != nil {
			return box, err
		}
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: dir, Inside: "/skills"})
	}
	if s.Workspace == nil {
		return box, s.guard(box)
	}
	repository, err := GitMounts(s.Workspace, state.CacheDir())
	if err != nil {
		return box, err
	}
	box.Mounts = append(box.Mounts, repository...)
	if frozen := s.trusted(sandboxTopic()); frozen != "" {
		box = s.withProjectFiles(box, frozen)
	}
	box.BuildDir = cmp.Or(box.BuildDir, s.Images().builtBase())
	if recipe := s.Images().builtRecipe(); recipe != nil {
		box.Project = recipe.Project()
	}
	return box, s.guard(box)
}

// userSandbox is the sandbox of the user's own settings, without any file of the workspace.
func (s Setup) userSandbox() (sandbox.Config, error) {
	c := s.Config
	box := sandbox.Config{
		Compose: s.Files.Compose, ComposeTested: true, Dockerfile: s.Files.Dockerfile,
		ComposeFile: c.ComposeFile, Engine: c.Sandbox,
		Fresh: c.Fresh, KeepState: c.KeepState,
		AllowHosts: c.AllowHosts, AllowImports: c.AllowImports, AllowCommands: c.AllowCommands,
		Limits: sandbox.Limits{
			Timeout: c.Timeout, CPUSeconds: c.Limits.CPUSeconds, DiskBytes: c.Limits.DiskBytes,
			OutputBytes: int(c.Limits.OutputBytes),
		},
	}
	if own := filepath.Join(state.ConfigDir(), ComposeName); box.ComposeFile == "" && exists(own) {
		box.ComposeFile = own
	}
	if s.Workspace != nil {
		box.Workspace, box.Protected = s.Workspace.Dir(), slices.Clone(workspace.Protected)
		if s.Workspace.HidesAny() {
			box.Hidden = s.Workspace.HiddenPaths
		}
	} else if len(c.HideFlags) > 0 {
		return box, errors.New("--hide needs a workspace on this machine, and this sandbox has none; " +
			"leave the flag out")
	}
	for _, text := range c.Mounts {
		mount, err := sandbox.ParseMount(text)
		if err != nil {
			return box, err
		}
		box.Mounts = append(box.Mounts, mount)
	}
	return box, nil
}

// withProjectFiles applies a frozen copy of .sandpiper to box. A compose file that the user named comes first.
func (s Setup) withProjectFiles(box sandbox.Config, frozen string) sandbox.Config {
	folder := filepath.Join(frozen, projectFolder)
	if compose := filepath.Join(folder, ComposeName); s.Config.ComposeFile == "" && exists(compose) {
		box.ComposeFile, box.ComposeOrigin = compose, filepath.Join(s.Workspace.Dir(), projectFolder)
	} else if exists(filepath.Join(folder, DockerfileName)) {
		box.BuildDir = folder
	}
	return box
}

func pruneCopies() ([]string, error) {
	keep, err := trust.Values(state.Dir(), builtFrom)
	bases, baseErr := trust.Values(state.Dir(), baseFrom)
	if err := cmp.Or(err, baseErr); err != nil {
		return nil, err
	}
	return state.CollectFiles(state.CacheDir(), append(keep, bases...))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
