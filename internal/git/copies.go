package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"sandpiper/internal/conversation"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// longLineBytes is the length from which two people do not write the same line by chance.
const longLineBytes = 60

// step is what is known of how a call changed files.
type step struct {
	// typed is the code or the content that the model wrote out.
	typed string
	// inputs are the base names that its code mentions and does not change. removed are the paths that it deleted.
	inputs, removed []string
	finished        time.Time
}

// stepsByPath returns the steps that changed each file.
func (d *draft) stepsByPath(calls []*conversation.Call) map[string][]*step {
	byPath := map[string][]*step{}
	var onCopy []*conversation.Call
	for _, c := range calls {
		if c.OnCopy && c.IsWork() {
			onCopy = append(onCopy, c)
		}
		if !c.IsWork() || !c.HasActiveChanges() {
			continue
		}
		// The card of an attempt shows its result. What the model typed is on the cards that ran on the copy.
		authors := []*conversation.Call{c}
		if c.Card.Tool == "apply" {
			authors, onCopy = onCopy, nil
		}
		s := &step{finished: c.Finished}
		for _, author := range authors {
			s.typed += author.Card.Source + "\n" + author.Card.Diff.String() + "\n"
			if author.Card.Place == tools.InSandbox {
				s.inputs = append(s.inputs, fileNames(author.Card.Source)...)
			}
		}
		changed := map[string]bool{}
		for _, change := range c.Result.Changes {
			byPath[change.Path] = append(byPath[change.Path], s)
			changed[path.Base(change.Path)] = true
			if change.Kind == workspace.Deleted && !d.moves.away[change.Path] {
				s.removed = append(s.removed, change.Path)
			}
		}
		s.inputs = slices.DeleteFunc(s.inputs, func(name string) bool { return changed[name] })
	}
	return byPath
}

// fileNames returns the words of some code that could be the last part of a path.
func fileNames(code string) []string {
	words := strings.FieldsFunc(code, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("/\"'`<>|&;=,()[]{}", r)
	})
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

// addition is what a file would bring into the repository.
type addition struct {
	*file
	steps []*step
	// lines are all of the file's, and fresh indexes those that its committed version lacks.
	lines []string
	fresh []int
}

// leaveOutCopies keeps out the files into which a call has copied the user's uncommitted or ignored work.
// Replaying edits cannot see that, since the call did write those lines.
func (d *draft) leaveOutCopies(ctx context.Context, calls []*conversation.Call) error {
	root, err := os.OpenRoot(d.workspace.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	steps := d.stepsByPath(calls)
	additions := d.additions(root, steps)
	if len(additions) == 0 {
		return nil
	}
	mentioned, inputOf := map[string]bool{}, map[*step]string{}
	for _, a := range additions {
		for _, s := range a.steps {
			inputOf[s] = ""
		}
	}
	for s := range inputOf {
		for _, name := range s.inputs {
			mentioned[name] = true
		}
	}
	private, err := d.readPrivate(ctx, root, mentioned, generatedPaths(calls))
	if err != nil {
		return err
	}
	for s := range inputOf {
		inputOf[s] = private.inputOf(s)
	}
	copied, suspects := make([]map[string]string, len(additions)), map[string]bool{}
	for i, a := range additions {
		copied[i] = a.copiedFrom(private)
		for line := range copied[i] {
			suspects[line] = true
		}
	}
	if err := d.dropCommitted(ctx, suspects); err != nil {
		return err
	}
	for i, a := range additions {
		maps.DeleteFunc(copied[i], func(line, _ string) bool { return !suspects[line] })
		if len(copied[i]) > 0 {
			source := slices.Min(slices.Collect(maps.Values(copied[i])))
			d.leaveOut(a.file, source, "it has lines of your own from %s, which are not committed")
			continue
		}
		source := a.derivedFrom(inputOf)
		if source != "" && !d.committed[a.from].Exists() {
			d.leaveOut(a.file, source, "it may be made from %s, which has lines of your own that are not committed")
		}
	}
	return nil
}

// leaveOut also keeps out the removal of the source, since half a move would drop the file from the repository.
func (d *draft) leaveOut(f *file, source, format string) {
	f.mixedReason = fmt.Sprintf(format, quoteName(source))
	old := d.files[source]
	if old != nil && old.mixedReason == "" && !old.now.Exists() && d.committed[old.name].Exists() {
		old.mixedReason = "it seems to have moved to " + quoteName(f.path)
	}
}

// additions returns the files that would go in with new lines.
func (d *draft) additions(root *os.Root, steps map[string][]*step) (additions []addition) {
	for _, rel := range d.paths {
		f := d.files[rel]
		if f.blockedReason != "" || f.mixedReason != "" || !f.taken.Exists() || f.taken.Mode == Link ||
			f.taken.ID == d.committed[f.from].ID {
			continue
		}
		text, isRead := d.texts[f.taken.ID]
		if !isRead {
			text, _ = readHead(root, rel)
		}
		a, isOld := addition{file: f, lines: linesOf(text)}, lineSet(d.texts[d.committed[f.from].ID])
		for i, line := range a.lines {
			if !isOld[line] && hasWords(line) {
				a.fresh = append(a.fresh, i)
			}
		}
		names, _ := d.moves.history(rel)
		for _, name := range slices.Backward(names) {
			a.steps = append(a.steps, steps[name]...)
		}
		if len(a.fresh) > 0 && len(a.steps) > 0 {
			additions = append(additions, a)
		}
	}
	return additions
}

// generatedPaths are those that the check wrote. Its reports and builds often quote the model's lines.
func generatedPaths(calls []*conversation.Call) map[string]bool {
	paths := setOf(conversation.ChangedByCheck(calls))
	for _, c := range calls {
		for _, rel := range c.Card.ByCheck {
			paths[rel] = true
		}
	}
	return paths
}

// typedBy returns the first step in which the model wrote the line out, or nil.
func (a addition) typedBy(line string) *step {
	for _, s := range a.steps {
		if strings.Contains(s.typed, line) {
			return s
		}
	}
	return nil
}

// copiedFrom returns the user's lines that the file has gained, each with a file that has it.
func (a addition) copiedFrom(private *privateLines) map[string]string {
	copied := map[string]string{}
	for _, i := range a.fresh {
		line := a.lines[i]
		found := private.within(line)
		if len(found) == 0 {
			continue
		}
		author := a.typedBy(line)
		for _, theirs := range found {
			for _, at := range private.places[theirs] {
				// A file name in the code does not count as typing a line that consists of that name.
				if author == nil || line == path.Base(at.file.path) || line == theirs && a.retypes(i, at, author) {
					copied[theirs] = at.file.path
					break
				}
			}
		}
	}
	return copied
}

// retypes reports whether a line that the model typed was taken from the user's file. Anybody may write "import os",
// so a short line counts only between the same neighbours.
func (a addition) retypes(i int, at place, author *step) bool {
	if at.file.saved.After(author.finished) {
		return false // the model wrote it before the user saved the file
	}
	ours := around(a.lines, i)
	return len(a.lines[i]) >= longLineBytes ||
		ours == around(at.file.lines, at.line) && len(strings.Join(ours[:], "")) >= partBytes
}

func around(lines []string, i int) (three [3]string) {
	for j := max(i-1, 0); j <= min(i+1, len(lines)-1); j++ {
		three[j-i+1] = lines[j]
	}
	return three
}

// inputOf returns a file with lines of the user's that a step named or removed, or "".
func (p *privateLines) inputOf(s *step) (rel string) {
	if i := slices.IndexFunc(s.removed, func(rel string) bool { return p.paths[rel] }); i >= 0 {
		return s.removed[i]
	}
	for _, name := range s.inputs {
		rel = cmp.Or(rel, p.byName[name])
	}
	return rel
}

// derivedFrom returns a file of the user's that this one may be in another form: packed, or changed in every line.
func (a addition) derivedFrom(inputOf map[*step]string) string {
	input := inputOf[a.steps[0]]
	isComputed := func(i int) bool { return a.typedBy(a.lines[i]) == nil }
	if input == "" || input == a.path || !slices.ContainsFunc(a.fresh, isComputed) {
		return ""
	}
	return input
}

// dropCommitted removes the lines that the last commit has, in whatever file: they are no secret.
func (d *draft) dropCommitted(ctx context.Context, lines map[string]bool) error {
	var ids []string
	for _, entry := range d.committed {
		if entry.Mode == Plain || entry.Mode == Executable {
			ids = append(ids, entry.ID)
		}
	}
	for some := range slices.Chunk(ids, 500) {
		if len(lines) == 0 {
			break
		}
		texts := map[string]string{}
		if err := d.repository.Read(ctx, some, texts); err != nil {
			return err
		}
		for _, text := range texts {
			for _, line := range linesOf(text) {
				delete(lines, line)
			}
		}
	}
	return nil
}
