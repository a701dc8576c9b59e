package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// maxDiffBytes bounds the diffs of a card, which is stored with the conversation.
const maxDiffBytes = 1 << 20

// draft turns a form into a card, and into the commit that the card shows.
type draft struct {
	survey
	workspace         *workspace.Workspace
	head              Head
	author, committer Person
	// paths are those that the conversation changed, in order. notes hold for any choice of them.
	paths, notes []string
	// missing has a sentence for each part of the work whose files are not known.
	missing []string
	// hooks are those that git would run.
	hooks []string
}

// proposed chooses every change that can be separated from the user's work.
func (d *draft) proposed() (lines []line) {
	for _, rel := range d.paths {
		switch f := d.files[rel]; {
		case f.blockedReason != "":
		case f.mixedReason != "":
			lines = append(lines, line{skip, rel})
		case f.taken != d.committed[f.name]:
			lines = append(lines, line{take, rel})
		}
	}
	return lines
}

// leftOut names, with the reason, each changed file that could not be taken and is not among those chosen.
func (d *draft) leftOut(chosen Files) (sentences []string) {
	for _, rel := range d.paths {
		f := d.files[rel]
		switch _, isChosen := chosen[f.name]; {
		case isChosen, f.ignored:
		case f.blockedReason != "":
			sentences = append(sentences, fmt.Sprintf("%s is left out: %s", quoteName(rel), f.blockedReason))
		case f.mixedReason != "":
			sentences = append(sentences, fmt.Sprintf("%s is left out unless you commit the whole file: %s",
				quoteName(rel), f.mixedReason))
		}
	}
	return append(sentences, d.missing...)
}

func (d *draft) prepare(ctx context.Context, source string) (tools.Card, func(context.Context) (string, error), error) {
	f, err := parseForm(source)
	if err != nil {
		return tools.Card{}, nil, err
	}
	commit := Commit{Message: f.message, Author: d.author, Committer: d.committer, Onto: d.head}
	where := "on the branch " + d.head.Branch
	switch {
	case f.branch != "" && f.branch != d.head.Branch:
		commit.NewBranch, where = f.branch, "on the new branch "+f.branch
		err = d.repository.CheckNewBranch(ctx, f.branch)
	case d.head.Branch == "":
		where = "on no branch (HEAD is detached)"
	}
	if err != nil {
		return tools.Card{}, nil, err
	}
	changes, err := d.choose(ctx, f.lines, &commit)
	if err != nil {
		return tools.Card{}, nil, err
	}
	subject, _, _ := strings.Cut(f.message, "\n")
	shown := &tools.Commit{Message: f.message, Changes: changes, LeftOut: d.leftOut(commit.Files)}
	card := tools.Card{Summary: tools.Head(subject, 200), Source: source, Language: "commit.txt", Commit: shown}
	card.Notes = append([]string{fmt.Sprintf("%s, as %s <%s>", where, d.author.Name, d.author.Address)}, d.notes...)
	if len(d.hooks) > 0 {
		card.Notes = slices.Insert(card.Notes, 1,
			"hooks are skipped: "+strings.Join(d.hooks, ", "), "to run them afterwards: `"+d.hooksCommand(commit)+"`")
	}
	return card, func(ctx context.Context) (string, error) {
		if len(changes) == 0 {
			return "", errors.New("nothing was committed, since every changed file is left out")
		}
		id, err := d.repository.Commit(ctx, commit)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Committed %s as %.7s %s.", textutil.Count(len(changes), "file"), id, where), nil
	}, nil
}

// hooksCommand makes the commit again with git. Hooks look at what is staged, so amending would show them nothing.
func (d *draft) hooksCommand(commit Commit) string {
	takeBack := "git reset --soft HEAD~"
	if d.head.Commit == "" {
		takeBack = "git update-ref ORIG_HEAD HEAD && git update-ref -d HEAD"
	}
	if maps.Equal(d.committed.With(commit.Files), d.staged.With(commit.Restaged)) {
		return takeBack + " && git commit -C ORIG_HEAD"
	}
	// An index of its own keeps out what else the user has staged.
	return takeBack + " && (export GIT_INDEX_FILE=$(mktemp -d)/index; " +
		"git read-tree ORIG_HEAD && git commit -C ORIG_HEAD)"
}

// choose fills in the commit's files. Of several lines for one file, the last counts.
func (d *draft) choose(ctx context.Context, lines []line, commit *Commit) (changes []workspace.Change, err error) {
	verbs := map[string]verb{}
	var paths, unseen []string
	for _, l := range lines {
		rel, err := d.workspace.Clean("./" + l.path)
		if path.IsAbs(l.path) {
			rel, err = d.workspace.Clean(l.path)
		}
		if err != nil {
			return nil, err
		}
		if verbs[rel] == "" {
			paths = append(paths, rel)
			if d.files[rel] == nil {
				unseen = append(unseen, rel)
			}
		}
		verbs[rel] = l.verb
	}
	if len(unseen) > 0 {
		if err := d.look(ctx, unseen); err != nil {
			return nil, err
		}
	}
	commit.Files, commit.Staged, commit.Restaged = Files{}, Files{}, Files{}
	room := maxDiffBytes
	for _, rel := range paths {
		f := d.files[rel]
		taken, restaged := f.taken, f.restaged
		_, isChanged := slices.BinarySearch(d.paths, rel)
		switch {
		case verbs[rel] == skip:
			continue
		case f.blockedReason != "":
			return nil, fmt.Errorf("%s cannot be committed here: %s; commit it with git",
				quoteName(rel), f.blockedReason)
		case !f.now.Exists() && !d.committed[f.name].Exists() && d.edits[rel] == nil:
			return nil, fmt.Errorf("there is no file %s; name a file by its path in the workspace", quoteName(rel))
		case verbs[rel] == whole:
			taken, restaged = f.now, f.now
		case !isChanged:
			return nil, fmt.Errorf("the conversation did not change %s; it can only be committed whole", quoteName(rel))
		case f.mixedReason != "":
			return nil, fmt.Errorf("%s can only be committed whole: %s", quoteName(rel), f.mixedReason)
		}
		if taken == d.committed[f.name] {
			continue
		}
		commit.Files[f.name], commit.Staged[f.name], commit.Restaged[f.name] = taken, d.staged[f.name], restaged
		change := d.describe(f, taken, room > 0)
		changes, room = append(changes, change), room-change.Diff.Size()
	}
	return changes, errors.Join(checkFolders(d.committed, commit.Files), checkFolders(d.staged, commit.Restaged))
}

// checkFolders refuses a file at a path where a folder remains, or the reverse.
// Git would silently drop what is in the way.
func checkFolders(old, changed Files) error {
	exists := func(name string) bool {
		entry, isChanged := changed[name]
		return entry.Exists() || !isChanged && old[name].Exists()
	}
	for _, files := range []Files{old, changed} {
		for name := range files {
			for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
				if exists(dir) && exists(name) {
					return fmt.Errorf("%s and %s cannot both be in git; take both files whole, or neither",
						quoteName(dir), quoteName(name))
				}
			}
		}
	}
	return nil
}

func (d *draft) describe(f *file, to Entry, withDiff bool) workspace.Change {
	from := d.committed[f.name]
	change := workspace.Change{Path: f.path, Kind: workspace.Modified, Warning: f.warning}
	var details []string
	switch {
	case !from.Exists():
		change.Kind = workspace.Added
	case !to.Exists():
		change.Kind, change.Warning = workspace.Deleted, ""
	}
	switch {
	case to.Mode == Link:
		details = append(details, "symlink → "+d.texts[to.ID])
	case to.Mode == Executable && from.Mode != to.Mode:
		details = append(details, "executable")
	case to.Mode == Plain && from.Mode == Executable:
		details = append(details, "no longer executable")
	}
	before, hasBefore := d.text(from)
	after, hasAfter := d.text(to)
	switch {
	case from.ID == to.ID, to.Mode == Link:
	case !hasBefore || !hasAfter:
		details = append(details, "not shown as text")
	case !withDiff:
		details = append(details, "diff left out: too many changes")
	default:
		before, _ = textutil.DecodeRaw([]byte(before))
		after, _ = textutil.DecodeRaw([]byte(after))
		change.Diff, change.Added, change.Removed = workspace.Diff(before, after)
		for _, hunk := range change.Diff {
			for i, line := range hunk.Lines {
				hunk.Lines[i].Text = strings.ReplaceAll(line.Text, "\r\n", "\n")
			}
		}
	}
	if to != f.now {
		details = append(details, "your own edits stay uncommitted")
	}
	change.Detail = strings.Join(details, ", ")
	return change
}
