package environment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/conversation"
	"sandpiper/internal/state"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
	"sandpiper/skills"
)

const projectFolder = ".sandpiper"

// topic is a part of the workspace that counts only once the user has trusted its present content.
type topic struct {
	name, what string
	paths      []string
	// effect says what trusting a frozen copy would do.
	effect func(s Setup, frozen string) (string, error)
}

func skillsTopic() topic {
	return topic{"skills", "skills", skills.WorkspaceFolders("."), func(_ Setup, frozen string) (string, error) {
		text := "Their text becomes instructions to the model, and their files appear at /skills in the sandbox."
		for _, skill := range skills.Load(skills.WorkspaceFolders(frozen)...).List() {
			if strings.HasPrefix(skill.Source, frozen) {
				text += fmt.Sprintf("\n• %s: %s", skill.Name, skill.Description)
			}
		}
		return text, nil
	}}
}

func sandboxTopic() topic {
	return topic{
		"sandbox",
		"sandbox files (.sandpiper)",
		[]string{projectFolder},
		func(s Setup, frozen string) (string, error) {
			base, err := s.userSandbox()
			if err != nil {
				return "", err
			}
			variables, err := projectVariables(frozen)
			if err != nil {
				return "", err
			}
			loosened, err := sandbox.Loosened(base, s.withProjectFiles(base, frozen))
			if len(variables) > 0 {
				names := slices.Sorted(maps.Keys(variables))
				loosened = append(loosened, "variables for every call and the check: "+strings.Join(names, ", "))
			}
			text := "They make no setting less strict."
			if len(loosened) > 0 {
				list := strings.Join(loosened, "\n• ")
				text = "They add or loosen:\n• " + strings.ReplaceAll(list, frozen+"/", "")
			}
			return text, err
		},
	}
}

// trusted returns a frozen copy of the topic's files if the user has trusted just these, or else "".
func (s Setup) trusted(t topic) string {
	if s.Workspace == nil {
		return ""
	}
	content, err := s.snapshot(t.paths)
	if err != nil || content.Empty() || !s.Memory().Trusted(t.name, content) {
		return ""
	}
	frozen, _ := content.Export(state.CacheDir())
	return frozen
}

// Review shows the user each part of the workspace, and each changed file of their own, that waits for trust,
// and reports whether any was given. What stays unused is named in a notice.
func (s Setup) Review(ctx context.Context, user conversation.User) (changed bool) {
	changed, err := s.reviewChanges(ctx, user)
	if err != nil && ctx.Err() == nil {
		user.Show(conversation.Notice{Level: conversation.Warning, Text: err.Error()})
	}
	for _, t := range []topic{skillsTopic(), sandboxTopic()} {
		trusted, err := s.review(ctx, user, t)
		if err != nil && ctx.Err() == nil {
			text := fmt.Sprintf("This workspace's %s are not used: %v", t.what, err)
			user.Show(conversation.Notice{Level: conversation.Warning, Text: text})
		}
		changed = changed || trusted
	}
	return changed
}

func (s Setup) review(ctx context.Context, asker conversation.Asker, t topic) (bool, error) {
	content, err := s.snapshot(t.paths)
	if err != nil || content.Empty() || s.Memory().Trusted(t.name, content) {
		return false, err
	}
	frozen, err := content.Export(state.CacheDir())
	if err != nil {
		return false, err
	}
	effect, err := t.effect(s, frozen)
	if err != nil {
		return false, err
	}
	answer, err := asker.Ask(ctx, conversation.Question{
		Title: fmt.Sprintf("Trust this workspace's %s?", t.what),
		Body:  append([]conversation.Section{{Text: effect}}, sections(content)...),
		Choices: []conversation.Choice{
			{Key: 'y', Label: "trust them as they are now"}, {Key: 'n', Label: "go without"},
		},
	})
	if err != nil {
		return false, err
	}
	if answer != 0 {
		return false, fmt.Errorf("you have not trusted them as they are now; `sandpiper trust` or /trust shows them")
	}
	return true, s.Memory().Trust(t.name, content)
}

// reviewChanges asks about the files outside the workspace's own settings that a call may have changed.
func (s Setup) reviewChanges(ctx context.Context, asker conversation.Asker) (bool, error) {
	changes, err := Ledger().Changes(s.sources()...)
	if len(changes) == 0 {
		return false, err
	}
	var names []string
	for _, change := range changes {
		names = append(names, change.Names...)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	const effect = "Sandpiper loads or runs these outside the sandbox, and they changed while a call could write there."
	answer, err := asker.Ask(ctx, conversation.Question{
		Title: "Trust these changed files?",
		Body:  append([]conversation.Section{{Text: effect}}, presentVersions(names)...),
		Choices: []conversation.Choice{
			{Key: 'y', Label: "trust them as they are now"}, {Key: 'n', Label: "go without"},
		},
	})
	if err != nil {
		return false, err
	}
	if answer != 0 {
		return false, fmt.Errorf("%s is not used: it %w", names[0], trust.ErrChanged)
	}
	return true, Ledger().Accept(changes)
}

// presentVersions names every file, and shows as many as can be read through.
func presentVersions(names []string) (body []conversation.Section) {
	room := int64(4 << 20)
	for _, name := range names {
		title := name
		if target := trust.RealPath(name); target != name {
			title += " → " + target
		}
		data, err := trust.HeadOf(name, room+1)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			body = append(body, conversation.Section{Text: title + " (removed)"})
		case err != nil || !utf8.Valid(data) || int64(len(data)) > room:
			body = append(body, conversation.Section{Text: title + " (not shown: it is not text, or too large)"})
		default:
			room -= int64(len(data))
			body = append(body, conversation.Section{Text: title, Code: string(data), Language: path.Base(name)})
		}
	}
	return body
}

func sections(content trust.Content) (body []conversation.Section) {
	for _, file := range content.Files {
		if utf8.Valid(file.Data) {
			body = append(body,
				conversation.Section{Text: file.Path, Code: string(file.Data), Language: path.Base(file.Path)})
		} else {
			size := workspace.Size(int64(len(file.Data)))
			body = append(body, conversation.Section{Text: fmt.Sprintf("%s (not text, %s)", file.Path, size)})
		}
	}
	for _, skipped := range content.Skipped {
		body = append(body, conversation.Section{Text: "Left out: " + skipped})
	}
	return body
}
