package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sandpiper/sandbox/internal/engine"
)

// Loosened says what other's compose file and Dockerfile add to base's or loosen, one line each, for a user to review.
// It starts nothing, and of other's it reads only the compose file and the .env beside it, neither through a link.
// It names every variable that they take from the environment, and never gives a value that they set in the sandbox.
func Loosened(base, other Config) ([]string, error) {
	if other.ComposeFile != "" && other.ComposeFile != base.ComposeFile {
		for _, name := range []string{other.ComposeFile, filepath.Join(filepath.Dir(other.ComposeFile), ".env")} {
			if info, err := os.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
				return nil, fmt.Errorf("%s is a symbolic link, which could lead to any file of yours; "+
					"replace it with a regular file", name)
			}
		}
	}
	was, err := base.loadForReview()
	if err != nil {
		return nil, err
	}
	is, err := other.loadForReview()
	if err != nil {
		return nil, err
	}
	lines := engine.Loosened(was, is)
	if is.Config.Build != nil && is.Dockerfile() == "" && !bytes.Equal(base.Dockerfile, other.Dockerfile) {
		lines = append(lines, "builds its image from its own Dockerfile, with network access and your proxy, "+
			"index and CA settings")
	}
	return lines, nil
}

func (c Config) loadForReview() (*engine.Service, error) {
	spec := engine.Spec{
		Compose: c.Compose, ComposeFile: c.ComposeFile, ComposeOrigin: c.ComposeOrigin, BuildDir: c.BuildDir,
		ComposeTested: c.ComposeTested,
	}
	if c.Workspace != "" {
		var err error
		spec.Workspace, err = filepath.Abs(c.Workspace)
		if err != nil {
			return nil, err
		}
	}
	// A workspace that is yet to be made will be the user's.
	user, err := engine.Owner(spec.Workspace)
	if err != nil {
		user = engine.User{UID: os.Getuid(), GID: os.Getgid()}
	}
	return engine.LoadService(context.Background(), spec, user)
}
