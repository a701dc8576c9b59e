package environment

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"

	"sandpiper/internal/config"
)

// variables are those that the user gives to calls. Flags come first, then the project's, then config.toml.
func (s Setup) variables() map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, s.Config.Env)
	if frozen := s.trusted(sandboxTopic()); frozen != "" {
		own, _ := projectVariables(frozen) // a file with a mistake is never offered for trust
		maps.Copy(variables, own)
	}
	maps.Copy(variables, s.Config.FlagVariables())
	return variables
}

// projectVariables reads [env] from a frozen copy of .sandpiper.
func projectVariables(frozen string) (map[string]string, error) {
	name := path.Join(projectFolder, ConfigName)
	variables, err := config.LoadProjectEnv(filepath.Join(frozen, name), name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return variables, err
}
