package checkpoint

import (
	"cmp"
	"slices"
	"strings"

	"sandpiper/internal/workspace"
)

// step takes one path from one state to another. Lists of steps are sorted, so parents come first.
type step struct {
	Path raw       `json:"path"`
	From fileState `json:"from,omitzero"`
	To   fileState `json:"to,omitzero"`
	// The twins are unchanged paths that are hard links to the same file.
	FromTwin raw `json:"from_twin,omitempty"`
	ToTwin   raw `json:"to_twin,omitempty"`
	// Group is the dependency folder or repository that the path is shown as part of.
	Group raw `json:"group,omitempty"`
	// Folded counts the paths of a group that this step stands for.
	Folded  int    `json:"folded,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Doubtful marks a change that may be the user's, wholly or in part.
	Doubtful bool `json:"late,omitempty"`
	// Redo is what was there when the step was undone, if that was not To.
	Redo *fileState `json:"redo,omitempty"`
	// Left is what that undo left there, if it merged.
	Left *fileState `json:"left,omitempty"`
	// Exact marks a path that differs from another in its list by case alone.
	Exact bool `json:"exact,omitempty"`
	// Fresh marks a result that has no copy and needs none to be undone; see markFresh.
	Fresh bool `json:"fresh,omitempty"`
	// InPlace marks a step of a plan that writes into the file that is there; see writtenInPlace.
	InPlace bool `json:"in_place,omitempty"`
	// returns marks a step of a plan that brings back a file which had been removed.
	returns bool
}

func (st step) reversed() step {
	st.From, st.To, st.FromTwin, st.ToTwin, st.Warning = st.To, st.From, st.ToTwin, st.FromTwin, ""
	return st
}

// uncovered says why the step cannot be undone, if it cannot.
func (st step) uncovered() skip {
	switch {
	case st.From.Skip != covered:
		return st.From.Skip
	case st.Fresh, st.To.Skip == special, st.From.exists() && st.To.Skip != unreadable && st.Folded == 0:
		return covered
	}
	return st.To.Skip
}

func (st step) ofDependency() bool { return st.From.Skip == dependency || st.To.Skip == dependency }

func sortSteps(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.Path, b.Path) })
}

// compare returns the steps from one tree to another.
func compare(before, after *node) []step {
	var steps []step
	var visit func(rel, group string, a, b *node)
	visit = func(rel, group string, a, b *node) {
		if a.isMountPoint() && b == nil || a == nil && b.isMountPoint() {
			return
		}
		from, to := a.stateOrNone(), b.stateOrNone()
		if group == "" && (from.Skip == dependency || to.Skip == dependency) {
			group = rel
		}
		// The sandbox cannot write the user's repository, so what changes there is the user's own git at work.
		if !from.same(to) && (cmp.Or(from.Skip, to.Skip) != repository || before.child(".git") == nil ||
			after.child(".git") == nil) {
			repo, _ := repositoryData(rel)
			st := step{Path: raw(rel), From: from, To: to, Group: raw(cmp.Or(group, repo))}
			if from.Skip == covered && (from.exists() || to.Skip == covered) {
				st.Group = raw(repo) // what has a copy never hides in a folder that has none
			}
			steps = append(steps, st)
		}
		if from.Skip != unreadable && to.Skip != unreadable {
			pairs(a, b, func(name string, a, b *node) {
				if a != b {
					visit(join(rel, name), group, a, b)
				}
			})
		}
	}
	visit(".", "", before, after)
	sortSteps(steps)
	return steps
}

// repositoryData returns the .git that rel is or lies in, unless rel is a hook or the settings,
// which are shown by themselves.
func repositoryData(rel string) (repo string, ok bool) {
	repo, inner := splitRepository(rel)
	if repo == "" || runByGit(inner) {
		return "", false
	}
	return repo, true
}

func splitRepository(rel string) (repo, inner string) {
	end := 0
	for name := range strings.SplitSeq(rel, "/") {
		end += len(name) + 1
		if workspace.FoldName(name) == ".git" {
			return rel[:end-1], rel[min(end, len(rel)):]
		}
	}
	return "", ""
}

// maxFresh bounds the new paths of a dependency folder that are recorded one by one, so that undo can remove them.
const maxFresh = 5000

// markFresh finds the results that undo may remove although there is no copy of them. If the call removed a
// file that has no copy either, any of them may be all that is left of it: moved, packed or converted.
func markFresh(steps []step) {
	lost := func(st step) bool {
		grown := st.To.isFile() && st.To.Inode == st.From.Inode && st.To.Size >= st.From.Size
		return st.From.isFile() && st.From.Skip != covered && !grown
	}
	lostFiles, lostDependencies := 0, false
	paths, altered := map[raw]int{}, map[raw]bool{}
	for _, st := range steps {
		paths[st.Group]++
		altered[st.Group] = altered[st.Group] || st.From.Skip != covered
		if lost(st) && st.From.Skip == dependency {
			lostDependencies = true
		} else if lost(st) {
			lostFiles++
		}
	}
	for i, st := range steps {
		switch st.To.Skip {
		case tooLarge, overQuota, diskFull:
			steps[i].Fresh = lostFiles == 0 || lostFiles == 1 && lost(st)
		case dependency:
			// Half an undo would break the folder.
			steps[i].Fresh = lostFiles == 0 && !lostDependencies &&
				(st.Group == "" || !altered[st.Group] && paths[st.Group] <= maxFresh)
		}
	}
}

// wholeFolder is a step that stands for a group.
func wholeFolder(group raw) step {
	folder := fileState{Mode: 0o040000}
	return step{Path: group, Group: group, From: folder, To: folder}
}

// fold replaces the steps that pick chooses by one step for each group.
func fold(steps []step, pick func(step) bool) []step {
	var folded []step
	at := map[raw]int{}
	for _, st := range steps {
		if st.Group == "" || !pick(st) {
			folded = append(folded, st)
			continue
		}
		i, ok := at[st.Group]
		if !ok {
			i, at[st.Group] = len(folded), len(folded)
			folded = append(folded, wholeFolder(st.Group))
		}
		group := &folded[i]
		why := cmp.Or(group.uncovered(), st.uncovered())
		if st.Path == st.Group {
			group.From, group.To = st.From, st.To
		}
		if group.From.exists() {
			group.From.Skip = why
		} else {
			group.To.Skip = why
		}
		group.Folded += max(st.Folded, 1)
		group.Doubtful = group.Doubtful || st.Doubtful
		if group.Warning == "" && st.Warning != "" {
			group.Warning = st.Warning
			if st.Path != st.Group {
				group.Warning += " (" + string(st.Path) + ")"
			}
		}
	}
	sortSteps(folded)
	return folded
}
