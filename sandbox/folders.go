package sandbox

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// fillTimeout is for copying the packages of a large repository on a busy machine.
const fillTimeout = 10 * time.Minute

//go:embed folders.py
var foldersProgram string

// RestoreFolders makes each of Project.Folders equal to the image's again, so that nothing a call left there remains.
func (s *Sandbox) RestoreFolders(ctx context.Context) error {
	if len(s.mountPoints.wanted) == 0 {
		return nil
	}
	ctx, release, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := s.ready(ctx); err != nil {
		return err
	}
	_, err = folderFiller{s}.fillFolders(ctx, false)
	return err
}

// folderFiller copies the image's packages into Project.Folders.
type folderFiller struct{ sandbox *Sandbox }

// refillFolders follows a call that failed. Commands such as `npm ci` empty the folder before they find that they have
// no network, and nothing else could bring the packages back.
func (ff folderFiller) refillFolders(ctx context.Context) (notes []string) {
	if ff.sandbox.container == nil || ctx.Err() != nil {
		return nil
	}
	refilled, err := ff.fillFolders(ctx, true)
	if err != nil || len(refilled) == 0 {
		return nil // the next call gets a new sandbox if this one is broken
	}
	return []string{fmt.Sprintf("Packages were missing from %s, and were put back from the image. "+
		"They cannot be installed here, so do not remove them.", safeLine(strings.Join(refilled, ", ")))}
}

// fillFolders copies the image's folders to their mounts, and names those that lacked something.
// With onlyMissing it looks at the top of each, and removes nothing.
func (ff folderFiller) fillFolders(ctx context.Context, onlyMissing bool) (refilled []string, err error) {
	c := ff.sandbox.container
	folders := slices.DeleteFunc(slices.Clone(c.mounts.paths.Folders), func(name string) bool {
		return !slices.Contains(c.info.Volumes, "/workspace/"+name)
	})
	if len(folders) == 0 {
		return nil, nil
	}
	input, _ := json.Marshal(map[string]any{ // only strings, numbers and booleans
		"source": ff.sandbox.config.Project.FoldersFrom, "folders": folders, "filled_at": c.filledAt,
		"only_missing": onlyMissing,
	})
	x := ff.sandbox.exchangeFor(Call{
		Code: foldersProgram, Input: input, Isolated: true, WantData: true, Timeout: fillTimeout,
	})
	// The limits on a call are not for the image's own files.
	x.task.DiskBytes, x.task.CPUSeconds = 1<<40, int(fillTimeout.Seconds())
	ff.sandbox.send(ctx, x)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var output struct {
		FilledAt int64 `json:"filled_at"`
		Refilled []string
	}
	result := x.result(false, c.info)
	if !result.Success || json.Unmarshal(result.Data, &output) != nil {
		return nil, errors.New("copy the project's packages from the image: " + strings.TrimSpace(result.Error))
	}
	if !onlyMissing {
		c.filledAt = output.FilledAt
	}
	return output.Refilled, nil
}
