package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"sandpiper/internal/home/buildcache"
	"sandpiper/internal/home/xdg"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func cachesFolder() string { return filepath.Join(xdg.Cache(), "builds") }

// BuildCache is the host's side of one sandbox's /cache. Its zero value has none yet.
type BuildCache struct {
	mu     sync.Mutex
	folder *buildcache.Cache
	limit  int64
}

// Open opens a sandbox, and gives one with a project's image a cache on disk. That of a copy is its own, and ends with Close.
func (c *BuildCache) Open(ctx context.Context, config sandbox.Config) (_ *sandbox.Sandbox, err error) {
	c.Close()
	if config.Project == nil || config.Fresh {
		return sandbox.Open(ctx, config)
	}
	var folder *buildcache.Cache
	if config.Trial != "" {
		folder, err = buildcache.OpenThrowaway(cachesFolder())
	} else {
		folder, err = buildcache.Open(cachesFolder(), config.Workspace)
	}
	if err == nil {
		c.mu.Lock()
		c.folder, c.limit = folder, config.Limits.CacheBytes()
		_, err = folder.Trim(c.limit)
		c.mu.Unlock()
	}
	if err != nil {
		return nil, fmt.Errorf("open the build cache: %w; `sandpiper sandbox prune` removes it", err)
	}
	config.Cache = folder.Dir
	return sandbox.Open(ctx, config)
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
		return []string{fmt.Sprintf("/cache reached its limit of %s and was emptied, so the next build starts over.", workspace.Size(c.limit))}
	}
	return nil
}

// Empty makes the next build start over.
func (c *BuildCache) Empty() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folder == nil {
		return nil
	}
	return c.folder.Empty()
}

// Close comes after that of the sandbox.
func (c *BuildCache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folder != nil {
		c.folder.Close()
		c.folder = nil
	}
}

// PruneCache removes the build caches and frozen copies that no running Sandpiper uses and no project's image rests on, and names them.
func PruneCache() ([]string, error) {
	caches, cacheErr := buildcache.Prune(cachesFolder())
	copies, err := pruneCopies()
	return append(caches, copies...), errors.Join(cacheErr, err)
}
