package docker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

	"sandpiper/internal/state"
	"sandpiper/sandbox/internal/engine"
)

// projectImageAge is how long Prune keeps the images of other projects.
const projectImageAge = 30 * 24 * time.Hour

// Build makes the Spec's images. With force it builds those that exist too, without the engine's cache.
func Build(ctx context.Context, spec engine.Spec, force bool) error {
	e, err := prepare(ctx, spec)
	if err != nil {
		return err
	}
	defer e.api.Close()
	e.retag = true
	_, err = imageBuilder{e}.ensureImage(ctx, force)
	return err
}

// imageBuilder builds or pulls the images that an engine's containers need.
type imageBuilder struct{ engine *Engine }

// ensureImage returns the name of the image to run.
func (ib imageBuilder) ensureImage(ctx context.Context, force bool) (string, error) {
	var base string
	name := ib.engine.service.Config.Image
	if ib.engine.service.Config.Build == nil {
		if err := ib.ensurePulled(ctx, name); err != nil {
			return "", err
		}
		// The id is used, since the name may later point to another image.
		found, err := ib.engine.api.ImageInspect(ctx, name)
		if err != nil {
			return "", fmt.Errorf("inspect the image %s: %w", name, err)
		}
		base = defaultRepository + ":" + strings.TrimPrefix(found.ID, "sha256:")[:hashLength]
	} else {
		sandbox, err := sandboxRecipe(ib.engine.service, ib.engine.spec.Dockerfile)
		if err != nil {
			return "", err
		}
		if err := ib.ensureBuilt(ctx, sandbox, force); err != nil {
			return "", err
		}
		name, base = sandbox.tag, sandbox.tag
		ib.alias(ctx, sandbox)
	}
	if ib.engine.spec.Project == nil {
		return name, nil
	}
	return ib.ensureProject(ctx, projectRecipes(*ib.engine.spec.Project, name, base), force)
}

// alias gives an image the compose file's own name, so that a plain `docker compose up` need not build.
// An edited Dockerfile leaves the stock name alone, which every copy of the compose file shares.
func (ib imageBuilder) alias(ctx context.Context, r recipe) {
	name := ib.engine.service.Config.Image
	if name == "" || !r.stock && repository(name) == defaultRepository {
		return
	}
	if found, _ := ib.engine.exists(ctx, name); !found || ib.engine.retag {
		_ = ib.engine.api.ImageTag(ctx, r.tag, name)
	}
}

func (d *daemon) exists(ctx context.Context, name string) (bool, error) {
	_, err := d.api.ImageInspect(ctx, name)
	if err != nil && !cerrdefs.IsNotFound(err) {
		return false, fmt.Errorf("look for the image %s: %w", name, err)
	}
	return err == nil, nil
}

func (ib imageBuilder) ensurePulled(ctx context.Context, name string) error {
	if found, err := ib.engine.exists(ctx, name); found || err != nil {
		return err
	}
	const fix = "run `docker pull %[1]s`, or give the compose file a build section"
	if ib.engine.service.Config.PullPolicy == "never" {
		return fmt.Errorf("the image %[1]s is missing, and pull_policy is never; "+fix, name)
	}
	if err := ib.engine.pull(ctx, name, ib.engine.progress); err != nil {
		return fmt.Errorf("the image %[1]s is missing and cannot be pulled (%[2]w); "+fix, name, err)
	}
	return nil
}

func (ib imageBuilder) ensureBuilt(ctx context.Context, r recipe, force bool) error {
	if found, err := ib.engine.exists(ctx, r.tag); found && !force || err != nil {
		return err
	}
	unlock, err := ib.lock(ctx, r.tag)
	if err != nil {
		return err
	}
	defer unlock()
	if found, err := ib.engine.exists(ctx, r.tag); found && !force || err != nil {
		return err
	}
	ib.engine.retag = true
	return ib.build(ctx, r, force)
}

// lock keeps two processes from building one image. Without a usable lock file both build, which only costs time.
func (ib imageBuilder) lock(ctx context.Context, tag string) (unlock func(), err error) {
	name := filepath.Join(os.TempDir(), fmt.Sprintf("sandpiper-%d-%s.lock",
		os.Getuid(), tag[strings.LastIndex(tag, ":")+1:]))
	lock, err := state.TryLock(name)
	if errors.Is(err, state.ErrLocked) {
		ib.engine.progress("Waiting for another Sandpiper, which is building " + tag)
		lock, err = state.WaitForLock(ctx, name)
	}
	if err != nil {
		return func() {}, ctx.Err()
	}
	return func() {
		os.Remove(name)
		lock.Close()
	}, nil
}

func (e *Engine) progress(line string) {
	if e.spec.Progress != nil {
		e.spec.Progress(line)
	}
}

// Prune removes the containers of crashed instances, the images of earlier Dockerfiles, and old project images.
// It keeps the stock image, which other workspaces use, and every image that a container uses.
func Prune(ctx context.Context, spec engine.Spec) ([]string, error) {
	e, err := prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer e.api.Close()
	removed, err := e.sweep(ctx)
	if err != nil || e.service.Config.Build == nil {
		return removed, err
	}
	current, err := sandboxRecipe(e.service, spec.Dockerfile)
	if err != nil {
		return removed, err
	}
	stock := repository(current.tag) + ":" + recipe{files: map[string]file{dockerfileName: {Data: spec.Dockerfile}},
		args: map[string]*string{}}.hash()
	keep := []string{current.tag, stock}
	if spec.Project != nil {
		for _, r := range projectRecipes(*spec.Project, current.tag, current.tag) {
			update, seed := imageBuilder{e}.workspaceTags(r)
			keep = append(keep, r.tag, update, seed)
		}
	}
	images, err := e.api.ImageList(ctx, image.ListOptions{})
	if err != nil {
		return removed, fmt.Errorf("list images: %w", err)
	}
	ours := regexp.MustCompile(fmt.Sprintf(`^%s:[0-9a-f]{%[2]d}(-[0-9a-f]{%[2]d})?$`,
		regexp.QuoteMeta(repository(current.tag)), hashLength))
	// Newest first, so that a project's image goes before the one under it.
	slices.SortFunc(images, func(a, b image.Summary) int { return int(b.Created - a.Created) })
	for _, found := range images {
		for _, tag := range found.RepoTags {
			// Podman qualifies local names.
			tag = strings.TrimPrefix(strings.TrimPrefix(tag, "localhost/"), "docker.io/library/")
			onKept := strings.HasPrefix(tag, current.tag+"-") || strings.HasPrefix(tag, stock+"-")
			recent := onKept && time.Since(time.Unix(found.Created, 0)) < projectImageAge
			if !ours.MatchString(tag) || recent || slices.Contains(keep, tag) || e.inUse(ctx, found.ID) {
				continue
			}
			if _, err := e.api.ImageRemove(ctx, tag, image.RemoveOptions{PruneChildren: true}); err == nil {
				removed = append(removed, "image "+tag)
			}
		}
	}
	return removed, ctx.Err()
}

func (d *daemon) inUse(ctx context.Context, id string) bool {
	users, err := d.api.ContainerList(ctx, container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("ancestor", id)),
	})
	return err != nil || len(users) > 0
}
