package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/image"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox/internal/engine"
)

// The lines that start a layer of a project's Dockerfile, as sandbox.Project describes.
const (
	layerMark   = "# layer: "
	updatedMark = "# updated layer: "
)

// maxSeedLayers leaves room below the 125 or so layers that an image can have.
const maxSeedLayers = 90

// projectRecipes has a recipe for each layer. The first builds on the image from, and all are tagged below base.
func projectRecipes(project engine.Project, from, base string) (recipes []recipe) {
	parts := []string{""}
	for line := range strings.Lines(project.Dockerfile) {
		if parts[0] != "" && (strings.HasPrefix(line, layerMark) || strings.HasPrefix(line, updatedMark)) {
			parts = append(parts, "")
		}
		parts[len(parts)-1] += line
	}
	for n, part := range parts {
		r := recipe{files: map[string]file{}, args: map[string]*string{"SANDBOX": new(from)}}
		mark, _, _ := strings.Cut(part, "\n")
		r.updated = strings.HasPrefix(mark, updatedMark)
		if r.updated || strings.HasPrefix(mark, layerMark) {
			_, r.layer, _ = strings.Cut(mark, ": ")
			r.title = fmt.Sprintf("%d/%d %s", n+1, len(parts), r.layer)
		}
		// A layer that saw the files of later ones would be built again whenever they change.
		sources := textutil.DockerfileSources(part)
		for name, data := range project.Files {
			if r.title == "" || slices.ContainsFunc(sources,
				func(source string) bool { return strings.HasPrefix(name+"/", source+"/") }) {
				r.files[name] = file{Data: data}
			}
		}
		r.files[dockerfileName] = file{Data: []byte(part)}
		r.tag = base + "-" + r.hash()
		recipes, from = append(recipes, r), r.tag
	}
	return recipes
}

// workspaceTags names two images that belong to one workspace: r as an update of an earlier image,
// and the one to update next.
// An update keeps what earlier installs left behind, so no other workspace may get it.
func (ib imageBuilder) workspaceTags(r recipe) (update, seed string) {
	name := func(purpose, of string) string {
		key := recipe{
			target: strings.Join([]string{purpose, of, cmp.Or(ib.engine.spec.CopyOf, ib.engine.spec.Workspace)},
				"\x00"),
		}
		return r.tag[:len(r.tag)-hashLength] + key.hash()
	}
	return name("update", r.tag), name("seed", *r.args["SANDBOX"])
}

// ensureProject returns the name of the project's image.
func (ib imageBuilder) ensureProject(ctx context.Context, recipes []recipe, force bool) (name string, err error) {
	// Start at the last layer that exists, since Prune may have removed the tags of those beneath it.
	for n, r := range slices.Backward(recipes) {
		update, _ := ib.workspaceTags(r)
		if !force && (ib.engine.hasImage(ctx, r.tag) || r.updated && ib.engine.hasImage(ctx, update)) {
			recipes = recipes[n:]
			break
		}
	}
	for n, r := range recipes {
		if ib.engine.service.Config.Build != nil {
			r.network = ib.engine.service.Config.Build.Network
		}
		name = r.tag
		if r.updated && n == len(recipes)-1 {
			name, err = ib.ensureUpdated(ctx, r, force)
		} else {
			err = ib.ensureBuilt(ctx, r, force)
		}
		if err != nil {
			return "", &engine.LayerError{Title: r.layer, Err: err}
		}
	}
	return name, nil
}

// ensureUpdated builds on the workspace's previous image if there is one, so that one more package costs only itself.
func (ib imageBuilder) ensureUpdated(ctx context.Context, r recipe, force bool) (string, error) {
	update, seed := ib.workspaceTags(r)
	updated, clean := ib.engine.hasImage(ctx, update), ib.engine.hasImage(ctx, r.tag)
	earlier, err := ib.engine.api.ImageInspect(ctx, seed)
	if !force && (updated || !clean && err == nil && len(earlier.RootFS.Layers) < maxSeedLayers) {
		r.tag, r.args = update, map[string]*string{"SANDBOX": &seed}
	}
	if err := ib.ensureBuilt(ctx, r, force); err != nil {
		return "", err
	}
	if force && updated {
		_, _ = ib.engine.api.ImageRemove(ctx, update, image.RemoveOptions{Force: true})
	}
	if !updated && !clean || force || earlier.ID == "" {
		// Without it the next build only takes longer.
		_ = ib.engine.api.ImageTag(ctx, r.tag, seed)
	}
	return r.tag, nil
}

// hasImage leaves an error for the build that follows to report.
func (d *daemon) hasImage(ctx context.Context, name string) bool {
	found, _ := d.exists(ctx, name)
	return found
}
