package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func cachesFolder() string { return filepath.Join(state.CacheDir(), "builds") }

// BuildCache is the host's side of one sandbox's /cache. Its zero value has none yet.
type BuildCache struct {
	mu     sync.Mutex
	folder *state.BuildCache
	// source is the workspace's cache, if folder is a copy's.
	source *state.BuildCache
	limit  int64
}

// Open opens a sandbox. One with a project's image gets a cache on disk. A copy gets its own, which Close removes.
func (c *BuildCache) Open(ctx context.Context, config sandbox.Config) (*sandbox.Sandbox, error) {
	if config.Project == nil || config.Fresh {
		c.Close()
		return sandbox.Open(ctx, config)
	}
	if err := c.openFolders(&config); err != nil {
		return nil, fmt.Errorf("open the build cache: %w; `sandpiper sandbox prune` removes it", err)
	}
	return sandbox.Open(ctx, config)
}

// openFolders opens the cache's folders on the host, and adds them to config.
func (c *BuildCache) openFolders(config *sandbox.Config) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folder == nil {
		c.folder, err = state.OpenBuildCache(cachesFolder(), config.Workspace)
	}
	if err == nil && config.Trial != "" && c.source == nil {
		c.source = c.folder
		c.folder, err = state.OpenThrowawayCache(cachesFolder())
	}
	if err == nil && config.Trial != "" {
		// All of it is mounted, since a call could have made its folder for Go a link to anywhere on the host.
		source := sandbox.Mount{Host: c.source.Dir, Inside: state.WorkspaceCacheMount}
		config.Mounts = append(slices.Clip(config.Mounts), source)
	}
	if err != nil {
		c.closeFolders()
		return err
	}
	config.Cache, c.limit = c.folder.Dir, config.Limits.CacheBytes()
	_, err = c.folder.Trim(c.limit)
	return err
}

// Trim comes after each call. It returns a note if it emptied the cache.
func (c *BuildCache) Trim() (notes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folder == nil {
		return nil
	}
	switch emptied, err := c.folder.Trim(c.limit); {
	case err != nil:
		return []string{fmt.Sprintf("/cache could not be kept within its limit: %v", err)}
	case emptied:
		return []string{
			fmt.Sprintf(
				"/cache reached its limit of %s and was emptied, so the next build starts over.",
				workspace.Size(c.limit),
			),
		}
	}
	return nil
}

// Reset removes what earlier runs left in a copy's sandbox, and fills its cache from the workspace's.
func (c *BuildCache) Reset(ctx context.Context, box *sandbox.Sandbox) error {
	c.Trim()
	if err := box.RestoreFolders(ctx); err != nil {
		return err
	}
	result, err := box.Run(ctx, sandbox.Call{Code: state.ResetCopyProgram, Isolated: true, Timeout: 5 * time.Minute})
	if err == nil && !result.Success {
		return cmp.Or(ctx.Err(), errors.New(strings.TrimSpace(result.Error)))
	}
	return err
}

// Close releases the folders. Close the sandbox first.
func (c *BuildCache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeFolders()
}

func (c *BuildCache) closeFolders() {
	for _, folder := range []*state.BuildCache{c.folder, c.source} {
		if folder != nil {
			folder.Close()
		}
	}
	c.folder, c.source = nil, nil
}

// PruneCache removes the build caches and frozen copies that nothing uses, and returns their names.
func PruneCache() ([]string, error) {
	caches, cacheErr := state.PruneBuildCaches(cachesFolder())
	copies, err := pruneCopies()
	return append(caches, copies...), errors.Join(cacheErr, err)
}
