package audition

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sandpiper/sandbox"
)

//go:embed installed.py
var findInstalled string

// installedCopy is a release of the project in the image, such as one that a test tool depends on.
type installedCopy struct {
	Path string `json:"path"`
	Dir  bool   `json:"dir"`
}

// hideInstalledCopies mounts something empty over each, since a release has the fixes that the tasks ask for.
// It also refuses a sandbox in which calls should not run unasked.
func (r *Repository) hideInstalledCopies(ctx context.Context) error {
	if err := r.refuseWritableMounts(); err != nil {
		return err
	}
	box, err := r.openSandbox(ctx, r.box.Workspace, "")
	if err != nil {
		return err
	}
	defer box.Close()
	if box.Info().Network {
		return errors.New("your compose file gives the sandbox a network, and an audition runs calls without asking; " +
			"use --compose-file to name one without a network")
	}
	call := sandbox.Call{Code: findInstalled, Isolated: true, WantData: true, Timeout: 2 * time.Minute}
	result, err := box.Run(ctx, call)
	err = errors.Join(err, ctx.Err())
	if err != nil {
		return err
	}
	var copies []installedCopy
	if !result.Success || json.Unmarshal(result.Data, &copies) != nil {
		return fmt.Errorf("cannot look for installed copies of the project: %s", result.Error)
	}
	emptyDir, emptyFile := filepath.Join(r.copies, "empty"), filepath.Join(r.copies, "empty-file")
	if err := errors.Join(os.MkdirAll(emptyDir, 0o755), os.WriteFile(emptyFile, nil, 0o644)); err != nil {
		return err
	}
	r.covers = nil
	for _, installed := range copies {
		mount := sandbox.Mount{Host: emptyFile, Inside: installed.Path}
		if installed.Dir {
			mount.Host = emptyDir
		}
		r.covers = append(r.covers, mount)
	}
	r.box.Mounts = append(r.box.Mounts, r.covers...)
	return nil
}

func (r *Repository) refuseWritableMounts() error {
	footprint, err := sandbox.FootprintOf(r.box)
	if err != nil {
		return err
	}
	for _, dir := range footprint.Writes {
		if dir != r.box.Workspace {
			return fmt.Errorf("your compose file lets calls write in %s, and an audition runs calls without asking; "+
				"use --compose-file to name one without that mount", dir)
		}
	}
	return nil
}
