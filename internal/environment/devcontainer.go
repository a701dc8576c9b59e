package environment

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/project"
	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/internal/trust"
	"sandpiper/sandbox/redact"
)

// Keys of the workspace's memory: the frozen build that was trusted, and a digest of what was last offered.
const (
	baseFrom    = "devcontainer.built_from"
	baseOffered = "devcontainer.offered"
)

// builtBase returns the folder from which the workspace's devcontainer is built, or "" if it is not in use.
func (i Images) builtBase() string {
	if dir := i.setup.Memory().Get(baseFrom); dir != "" && exists(dir) && i.devcontainerFile() != "" {
		return dir
	}
	return ""
}

// devcontainerFile is "" if the project has its own sandbox files in .sandpiper, which come first.
func (i Images) devcontainerFile() string {
	own := filepath.Join(i.setup.Workspace.Dir(), projectFolder)
	if exists(filepath.Join(own, DockerfileName)) || exists(filepath.Join(own, ComposeName)) {
		return ""
	}
	return project.FindDevcontainer(i.setup.Workspace)
}

// Base is a devcontainer that could be built, from a copy of its files.
type Base struct {
	*project.Devcontainer
	files  []trust.File
	digest string
}

// Base returns the workspace's devcontainer, if it has one. With onlyNew, it returns only one that
// was never offered, or that the user accepted and that has changed since.
func (i Images) Base(ctx context.Context, onlyNew bool) (*Base, error) {
	name, offered := i.devcontainerFile(), i.setup.Memory().Get(baseOffered)
	if name == "" || i.setup.Config.Sandbox == "bubblewrap" {
		return nil, nil
	}
	b, err := i.readBase(ctx, name)
	digest := fmt.Sprint("refused: ", err)
	if err == nil {
		digest = b.digest
	}
	declined := offered != "" && !strings.HasPrefix(offered, "refused: ") && i.builtBase() == ""
	if onlyNew && (digest == offered || declined) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the devcontainer cannot be used: %w", err),
			i.setup.Memory().Set(baseOffered, digest))
	}
	return b, nil
}

func (i Images) readBase(ctx context.Context, name string) (*Base, error) {
	described, err := project.ReadDevcontainer(ctx, i.setup.Workspace, name)
	if err != nil {
		return nil, err
	}
	content, err := trust.Snapshot(i.setup.Workspace.Dir(), described.Copies...)
	if err != nil {
		return nil, err
	}
	b := &Base{Devcontainer: described, files: []trust.File{{Path: DockerfileName, Data: []byte(described.Dockerfile)}}}
	// A Dockerfile may copy the project's code too. An edit to that is no reason to ask again.
	deciding := slices.Clone(b.files)
	for _, file := range content.Files {
		file.Data = redact.FileWithoutSecrets(file.Path, file.Data)
		if project.IsManifest(file.Path) {
			file.Data = []byte(redact.URLsWithoutCredentials(string(file.Data)))
		}
		if strings.HasPrefix(file.Path, ".devcontainer/") || project.IsManifest(file.Path) {
			deciding = append(deciding, file)
		}
		file.Path = strings.TrimPrefix(file.Path, b.Context+"/")
		if file.Path != DockerfileName {
			b.files = append(b.files, file)
		}
	}
	b.digest = state.DigestFiles(deciding)
	return b, nil
}

func (b *Base) text() string {
	lines := []string{
		fmt.Sprintf("%s names %s. The sandbox would start from that, with Python, bash and git added, "+
			"and stay as locked down as it is.", b.File, b.From),
		"The build uses the network, and sees no file of the project.",
	}
	if count := len(b.Copies); count > 0 {
		names := strings.Join(b.Copies[:min(count, 5)], ", ")
		if count > 5 {
			names += " and " + textutil.Count(count-5, "other file")
		}
		lines[1] = "The build uses the network, and sees " + names + "."
	}
	if len(b.Ignored) > 0 {
		lines = append(lines, "Not honoured: "+strings.Join(b.Ignored, ", ")+".")
	}
	return strings.Join(lines, "\n")
}

// OfferBase asks whether to trust a devcontainer, and builds it. It reports whether the sandbox has another base now.
func (i Images) OfferBase(
	ctx context.Context, user conversation.User, b *Base, lead ...conversation.Section,
) (changed bool, err error) {
	if b == nil {
		return false, nil
	}
	inUse, details := i.builtBase() != "", sections(trust.Content{Files: b.files[:min(len(b.files), 20)]})
	details[0].Text, details[0].Language = "", "Dockerfile"
	for _, file := range b.files[len(details):] {
		details = append(details, conversation.Section{Text: path.Join(b.Context, file.Path)})
	}
	question := conversation.Question{
		Title:   "Trust this project's devcontainer?",
		Body:    append(slices.Clip(lead), conversation.Section{Text: b.text()}),
		Choices: []conversation.Choice{{Key: 'y', Label: "trust and build it"}, {Key: 'n', Label: "go without"}},
	}
	const trusted, without = 0, 1
	answer, err := askWithDetails(ctx, user, question, "Dockerfile", details...)
	if err != nil {
		return false, err
	}
	offered := b.digest
	switch answer {
	case trusted:
		err = i.buildBase(ctx, user, b)
		changed = err == nil
		if !changed {
			offered = "" // a failed build is no refusal
		}
	case without:
		changed, err = inUse, i.setup.Memory().Set(baseFrom, "")
	}
	if ctx.Err() != nil {
		return changed, err
	}
	if i.builtBase() == "" {
		const text = "The devcontainer is not used. /trust offers it again."
		user.Show(conversation.Notice{Level: conversation.Info, Text: text})
	}
	return changed, errors.Join(err, i.setup.Memory().Set(baseOffered, offered))
}

func (i Images) buildBase(ctx context.Context, user conversation.User, b *Base) error {
	box, err := i.setup.Sandbox(nil)
	if err != nil {
		return err
	}
	box.BuildDir, err = (trust.Content{Files: b.files}).Export(state.CacheDir())
	if err != nil {
		return err
	}
	recipe := i.builtRecipeOn(true)
	if recipe != nil {
		box.Project = recipe.Project()
	}
	if err := build(ctx, user, box); err != nil {
		return err
	}
	user.Show(conversation.Notice{Level: conversation.Info, Text: "The sandbox now starts from " + b.From + "."})
	return i.setup.Memory().Set(baseFrom, box.BuildDir)
}
