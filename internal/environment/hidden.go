package environment

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
)

// HiddenNotice tells the user what is hidden, or warns of what is not. It is empty without a glob.
func (s Setup) HiddenNotice() (text string, isWarning bool) {
	if !s.Workspace.HidesAny() {
		return "", false
	}
	paths, err := s.Workspace.HiddenPaths()
	if err != nil {
		return textutil.SafeLine(fmt.Sprintf("No call can run: %v.", err)), true
	}
	if len(paths) == 0 {
		return textutil.SafeLine("Nothing is hidden yet: no path in the workspace matches " +
			firstFew(s.Config.HideGlobs()) + "."), true
	}
	var tracked []string
	tracks := workspace.NewTracker()
	for _, name := range paths {
		if tracks(path.Join(s.Workspace.Dir(), name)) {
			tracked = append(tracked, name)
		}
	}
	text = fmt.Sprintf("Hiding %s: %s.", textutil.Count(len(paths), "path"), firstFew(paths))
	if len(tracked) > 0 {
		text += fmt.Sprintf(" Git tracks %s, so calls can still read that from the history.", firstFew(tracked))
	}
	return textutil.SafeLine(text), len(tracked) > 0
}

// snapshot leaves out the hidden files, since calls see a copy of a skill's folder.
func (s Setup) snapshot(paths []string) (trust.Content, error) {
	content, err := trust.Snapshot(s.Workspace.Dir(), paths...)
	content.Files = slices.DeleteFunc(content.Files, func(file trust.File) bool {
		hidden := s.Workspace.HidesAny() && s.Workspace.Resolve(file.Path) == ""
		if hidden {
			content.Skipped = append(content.Skipped, file.Path+": hidden")
		}
		return hidden
	})
	return content, err
}

func firstFew(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
