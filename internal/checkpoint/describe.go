package checkpoint

import (
	"fmt"
	"io"
	"os"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// Changes are stored with the conversation and held on screen, so their diffs are capped.
const (
	maxDiffSource = 2 << 20
	maxDiff       = 64 << 10
	maxDiffs      = 1 << 20
	maxDiffFiles  = 300
)

// hiddenReason is why no plan touches a hidden path.
const hiddenReason = "hidden, so it is left as it is"

func (o StoreOptions) reason(why skip) string {
	if why == tooLarge && o.MaxFileBytes >= o.QuotaBytes {
		why = overQuota
	}
	switch why {
	case covered:
		return ""
	case dependency:
		return "a dependency folder, of which no copy is kept"
	case repository:
		return "git's own data, of which no copy is kept"
	case tooLarge:
		return "over " + workspace.Size(o.MaxFileBytes) + " (max_file under [checkpoints])"
	case overQuota:
		return "no room for a copy in " + workspace.Size(o.QuotaBytes) + " (quota under [checkpoints])"
	case diskFull:
		return "the disk was too full for a copy"
	case special:
		return "a socket, pipe or device"
	}
	return "it could not be read"
}

// outline is a step's change without its content.
func outline(st step) workspace.Change {
	c := workspace.Change{Path: string(st.Path), Kind: workspace.Modified, Dir: st.To.isDir(), Warning: st.Warning}
	c.Doubtful = st.Doubtful
	switch {
	case !st.From.exists():
		c.Kind = workspace.Added
	case !st.To.exists():
		c.Kind, c.Dir = workspace.Deleted, st.From.isDir()
	}
	return c
}

// describer puts steps into words and diffs.
type describer struct {
	disk    *disk
	objects *objects
	options StoreOptions
	hides   func(rel string) bool
}

// describe turns steps into changes.
// Content that the store lacks is read from the workspace for From, and from result for To.
func (d describer) describe(steps []step, result *disk) []workspace.Change {
	var changes []workspace.Change
	bytesLeft, filesLeft := maxDiffs, maxDiffFiles
	for _, st := range fold(steps, func(step) bool { return true }) {
		c := outline(st)
		if c.Warning == "" && st.To.isFile() && workspace.MayHaveScripts(c.Path) && !st.From.sameContent(st.To) {
			c.Warning = d.manifestWarning(st, result)
		}
		c.NotUndoable = d.options.reason(st.uncovered())
		if d.hides(c.Path) {
			c.NotUndoable = hiddenReason
		}
		details := attributeDetails(st)
		switch size := max(fileSize(st.From), fileSize(st.To)); {
		case st.Folded > 1 || st.Folded == 1 && c.Dir:
			details = []string{textutil.Count(st.Folded, "path")}
		case !st.From.isFile() && !st.To.isFile() || st.From.sameContent(st.To):
		case d.hides(c.Path):
			details = append(details, "hidden")
		case size == 0:
			details = append(details, "empty")
		case size > maxDiffSource:
			details = append(details, sizes(st))
		case bytesLeft <= 0 || filesLeft <= 0:
			details = append(details, sizes(st), "diff left out: too many changes")
		default:
			details = append(details, d.addDiff(&c, st, result)...)
			bytesLeft, filesLeft = bytesLeft-c.Diff.Size(), filesLeft-1
		}
		c.Detail = strings.Join(details, ", ")
		changes = append(changes, c)
	}
	return changes
}

// manifestWarning reads the file itself, since its diff may be cut or left out.
func (d describer) manifestWarning(st step, result *disk) string {
	before, _ := d.content(d.disk, st.Path, st.From)
	after, ok := d.content(result, st.Path, st.To)
	if !ok {
		return "it could not be checked for scripts that package tools run on the host"
	}
	return workspace.NewScripts(string(st.Path), before, after)
}

func (d describer) addDiff(c *workspace.Change, st step, result *disk) (details []string) {
	before, haveBefore := d.content(d.disk, st.Path, st.From)
	after, haveAfter := d.content(result, st.Path, st.To)
	if !haveBefore || !haveAfter {
		return []string{sizes(st)}
	}
	old, oldIsText := textutil.DecodeRaw(before)
	text, isText := textutil.DecodeRaw(after)
	switch {
	case !oldIsText || !isText:
		return []string{"binary", sizes(st)}
	case old == text:
		return []string{"encoding changed"}
	case strings.ReplaceAll(old, "\r\n", "\n") == strings.ReplaceAll(text, "\r\n", "\n"):
		return []string{"line endings changed"}
	case strings.Count(old, "\n") == strings.Count(old, "\r\n") &&
		strings.Count(text, "\n") == strings.Count(text, "\r\n"):
		old, text = strings.ReplaceAll(old, "\r\n", "\n"), strings.ReplaceAll(text, "\r\n", "\n")
	}
	var cut bool
	c.Diff, c.Added, c.Removed = workspace.Diff(old, text)
	c.Diff, cut = c.Diff.Head(maxDiff)
	if cut {
		details = []string{"diff cut at " + workspace.Size(maxDiff)}
	}
	return details
}

// content returns the bytes that a state stands for; anything but a file has none.
func (d describer) content(from *disk, rel raw, st fileState) (data []byte, ok bool) {
	if !st.isFile() || st.Hash == "" {
		return nil, !st.isFile()
	}
	data, err := d.objects.get(st.Hash)
	if err == nil {
		return data, true
	}
	err = from.read(rel, func(file *os.File, _ fileState) (err error) {
		data, err = io.ReadAll(io.LimitReader(file, st.Size))
		return err
	})
	return data, err == nil && sum(data) == st.Hash
}

func attributeDetails(st step) (details []string) {
	from, to := st.From, st.To
	both := from.exists() && to.exists()
	switch {
	case both && from.kind() != to.kind():
		details = append(details, "was a "+kindName(from))
	case both && from.perm() != to.perm():
		details = append(details, fmt.Sprintf("mode %03o → %03o", from.perm(), to.perm()))
	}
	if from.kind() != to.kind() && to.isFile() && to.perm()&0o7111 != 0 {
		details = append(details, fmt.Sprintf("mode %03o", to.perm()))
	}
	if both && (from.UID != to.UID || from.GID != to.GID) {
		details = append(details, fmt.Sprintf("owner %d:%d → %d:%d", from.UID, from.GID, to.UID, to.GID))
	}
	if both && from.kind() == to.kind() && from.Attrs.Differs(to.Attrs) {
		details = append(details, "extended attributes changed")
	}
	if !to.exists() {
		to = from
	}
	switch {
	case to.isLink():
		details = append(details, "symlink → "+string(to.Link))
	case !to.isFile() && !to.isDir():
		details = append(details, kindName(to))
	}
	return details
}

func kindName(s fileState) string {
	switch {
	case s.isDir():
		return "folder"
	case s.isFile():
		return "file"
	case s.isLink():
		return "symlink"
	}
	return "special file"
}

func fileSize(s fileState) int64 {
	if !s.isFile() {
		return 0
	}
	return s.Size
}

func sizes(st step) string {
	if st.From.isFile() && st.To.isFile() && st.From.Size != st.To.Size {
		return workspace.Size(st.From.Size) + " → " + workspace.Size(st.To.Size)
	}
	return workspace.Size(max(fileSize(st.From), fileSize(st.To)))
}
