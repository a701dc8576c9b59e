package checkpoint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandpiper/internal/workspace"
)

func TestDeletedFilesAreListedAndRestored(t *testing.T) {
	for name, git := range map[string]string{"in a repository": "git init -q; git add tracked .gitignore; git commit -qm one", "with none": ""} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "echo 1 >tracked; echo 2 >untracked; echo KEY=3 >.env; echo .env >.gitignore;"+git)
			before := photograph(r.top)
			id, changes := r.call("rm tracked untracked .env")
			equal(t, workspace.Summarize(changes), "deleted .env, tracked, untracked")
			equal(t, changes[0].Diff.String(), "@@ -1 +0,0 @@\n-KEY=3\n")
			r = r.restart()
			equal(t, workspace.Summarize(r.undo(id).Changes), "added .env, tracked, untracked")
			looksLike(t, r.top, before)
		})
	}
}

func TestHugeFilesAndDependenciesAreNamedButNeverCopied(t *testing.T) {
	r := newRig(t, `head -c 300000 /dev/urandom >huge; cp huge moved; mkdir -p node_modules/x venv vendor
		echo dep >node_modules/x/a.js; echo dep >venv/pyvenv.cfg; echo mine >vendor/a`, StoreOptions{MaxFileBytes: 1000})
	_, changes := r.call("cat huge node_modules/x/a.js >/dev/null")
	equal(t, changes, nil)
	id, changes := r.call("echo >>huge; mv moved here; echo DEP >node_modules/x/a.js; touch node_modules/b; rm -r venv vendor")
	equal(t, workspace.Summarize(changes), "added here (not undoable); modified huge (not undoable), node_modules/ (not undoable); "+
		"deleted moved (not undoable), vendor/, vendor/a, venv/ (not undoable)")
	contains(t, byPath(changes)["huge"].NotUndoable, "max_file")
	equal(t, byPath(changes)["node_modules"].Detail, "2 paths")
	equal(t, workspace.Summarize(must(r.Since(ctx, []string{id}))), workspace.Summarize(changes))
	for h, size := range must(r.objects.list()) {
		if size > 2000 || h == sum([]byte("dep\n")) || h == sum([]byte("DEP\n")) {
			t.Errorf("an uncovered file of %d bytes is in the store", size)
		}
	}
	equal(t, len(must(r.PlanUndo(ctx, id)).NotUndoable), 5)
	r.undo(id)
	r.holds("vendor/a", "mine")
	r.sh("cmp -n 300000 here huge")
}

func TestUndoAsksBeforeDestroyingWhatHasNoCopy(t *testing.T) {
	r := newRig(t, "echo small >a; head -c 5000 /dev/urandom >huge", StoreOptions{MaxFileBytes: 1000})
	id, _ := r.call("mv huge a")
	plan := must(r.PlanUndo(ctx, id))
	equal(t, plan.Conflicts, []string{"a"})
	must(plan.Apply(ctx, plan.Conflicts))
	r.holds("a", "small")
}

func TestUsersChangesAreOverwrittenOnlyByNameAndRedoBringsThemBack(t *testing.T) {
	r := newRig(t, "for f in a b c d; do echo old >$f; done")
	id, _ := r.call("for f in a b c d; do echo call >$f; done; mkdir new; echo call >new/x")
	r.sh("echo mine >a; echo mine >b; echo mine >new/y; echo mine >unrelated")
	plan := must(r.PlanUndo(ctx, id))
	equal(t, plan.Conflicts, []string{"a", "b"})
	r.sh("echo just now >d")
	edited := photograph(r.top)
	applied := must(plan.Apply(ctx, []string{"a", "d"}))
	equal(t, applied.Skipped, []string{"b", "d"})
	equal(t, photograph(r.top).differences(edited), []string{"a", "c", "new/x"})
	r.holds("a", "old")
	r = r.restart()
	must(r.Warm(ctx))
	equal(t, r.redo(id).Skipped, nil)
	looksLike(t, r.top, edited)
}

func TestRewindSparesAnEditBetweenTwoCalls(t *testing.T) {
	r := newRig(t, "echo 0 >a; echo 0 >b")
	first, _ := r.call("echo 1 >>a; echo 1 >>b")
	r.sh("echo mine >>a")
	idle, _ := r.call("true")
	second, _ := r.call("echo 2 >>a; echo 2 >>b")
	equal(t, r.undo(first, idle, second).Skipped, []string{"a"})
	r.holds("b", "0")
	equal(t, must(r.Since(ctx, []string{first, second}))[0].Diff.String(), "@@ -1 +1,4 @@\n 0\n+1\n+mine\n+2\n")
}

func TestFileToolCheckpointSeesOnlyItsPath(t *testing.T) {
	r := newRig(t, "mkdir src; echo 1 >src/other")
	id, changes := r.call("mkdir src/new; echo x >src/new/a; echo 2 >src/other", "/workspace/src/new/a")
	equal(t, workspace.Summarize(changes), "added src/new/, src/new/a")
	r.undo(id)
	r.sh("test ! -e src/new")
	r.holds("src/other", "2")
}

func TestLockedFoldersAndFilesHideNothing(t *testing.T) {
	r := newRig(t, "mkdir ro shut open; for d in ro shut open; do echo old >$d/a; done; chmod 0 shut/a shut; chmod 555 ro")
	before := photograph(r.top)
	id, changes := r.call("chmod 700 ro shut shut/a; rm ro/a open/a; echo new >shut/a; chmod 0 shut/a shut open; chmod 555 ro .")
	equal(t, workspace.Summarize(changes), "modified ./, open/, shut/a (+1 -1); deleted open/a, ro/a")
	equal(t, r.undo(id).Skipped, nil)
	looksLike(t, r.top, before)
}

func TestHardLinksComeBackAsLinks(t *testing.T) {
	r := newRig(t, "echo 1 >a; ln a b; echo 2 >c; ln c d")
	id, _ := r.call("rm b; echo more >>c")
	r.undo(id)
	r.sh("test a -ef b; test c -ef d")
	r.holds("d", "2")
}

func TestPlantedSymlinksAreNeverFollowed(t *testing.T) {
	r := newRig(t, "mkdir ../outside d e; echo secret >../outside/a; echo old >d/a; echo old >e/a; echo old >f")
	outside, before := photograph(filepath.Join(r.home, "outside")), photograph(r.top)
	id, _ := r.call("rm -r d f e/a; ln -s ../outside d; ln -s ../outside/a f")
	if r.objects.has(sum([]byte("secret\n")), 7) {
		t.Error("a file outside was copied")
	}
	plan := must(r.PlanUndo(ctx, id))
	r.sh("rmdir e; ln -s ../outside e")
	equal(t, must(plan.Apply(ctx, []string{"e/a"})).Skipped, []string{"e/a"})
	equal(t, photograph(r.top).differences(before), []string{"e", "e/a"})
	looksLike(t, filepath.Join(r.home, "outside"), outside)
}

func TestUndoBringsBackAFolderThatTheUserRemoved(t *testing.T) {
	r := newRig(t, "mkdir -p d/e; echo old >d/e/a")
	before := photograph(r.top)
	id, _ := r.call("rm d/e/a")
	r.sh("rm -r d")
	r.undo(id)
	looksLike(t, r.top, before)
}

func TestRepositories(t *testing.T) {
	const repo = "git init -q; git add .; git commit -qm one"
	t.Run("the user's own git at work is no change", func(t *testing.T) {
		r := newRig(t, "echo 1 >a;"+repo)
		_, changes := r.call("git commit -q --allow-empty -m two")
		equal(t, changes, nil)
	})
	t.Run("a new one is flagged and undone", func(t *testing.T) {
		r := newRig(t, "echo 1 >a")
		before := photograph(r.top)
		id, changes := r.call(repo)
		equal(t, workspace.Summarize(changes), "added .git/, .git/config")
		contains(t, changes[0].Warning, "git repository")
		r.call("true")
		r.undo(id)
		looksLike(t, r.top, before)
	})
	t.Run("one that was used since stays whole but for a planted hook", func(t *testing.T) {
		r := newRig(t, "echo 1 >a")
		id, _ := r.call(repo + "; mkdir -p .git/hooks; echo evil >.git/hooks/pre-push")
		r.sh("git commit -q --allow-empty -m mine")
		used := photograph(r.top)
		contains(t, must(r.PlanUndo(ctx, id)).NotUndoable[0].NotUndoable, "changed since")
		r.undo(id)
		equal(t, photograph(r.top).differences(used), []string{".git/hooks/pre-push"})
	})
	t.Run("a deleted nested one comes back", func(t *testing.T) {
		r := newRig(t, "mkdir sub; cd sub; echo 1 >a;"+repo)
		before := photograph(r.top)
		id, _ := r.call("rm -rf sub")
		r.undo(id)
		looksLike(t, r.top, before)
	})
}

func TestFilesThatTheHostRunsAreFlagged(t *testing.T) {
	r := newRig(t, `mkdir -p .git/hooks sub/.git/hooks .vscode .github/workflows scripts src bare/objects bare/refs node_modules/.bin
		touch .git/config sub/.git/config bare/HEAD; ln -s ../../scripts/check .git/hooks/pre-push; echo '{}' >package.json`)
	_, changes := r.call(`mkdir -p new/.GIT
		for f in .envrc src/.ENVRC .vscode/tasks.json .github/workflows/ci.yml .git/hooks/pre-commit .git/config sub/.git/hooks/post-merge \
			sub/.git/config scripts/check bare/config suid node_modules/.bin/tsc src/config src/main.py; do echo x >$f; done
		chmod 4755 suid; ln -s /etc out; ln -s ../x .husky; ln -s src in; echo '{"scripts": {"postinstall": "x"}}' >package.json`)
	var plain []string
	for _, c := range changes {
		if c.Warning == "" {
			plain = append(plain, c.Path)
		}
	}
	equal(t, len(changes), 20)
	equal(t, plain, []string{"in", "new", "src/config", "src/main.py"})
	_, changes = r.call("echo y >scripts/check; echo ref: >src/HEAD", "scripts/check", "src/HEAD")
	contains(t, changes[0].Warning, "git hook")
	contains(t, changes[1].Warning, "git repository")
}

func TestDetailsTellWhatADiffCannot(t *testing.T) {
	r := newRig(t, `echo a >mode; echo a >swap; printf 'a\n' >ends; printf 'a\0' >bin`)
	_, changes := r.call(`chmod 755 mode; rm swap; ln -s mode swap; printf 'a\r\n' >ends; printf 'bb\0' >bin; seq 50000 >long; : >none`)
	details := map[string]string{}
	for _, c := range changes {
		details[c.Path] = c.Detail
	}
	equal(t, details, map[string]string{"mode": "mode 644 → 755", "swap": "was a file, symlink → mode", "ends": "line endings changed",
		"bin": "binary, 2 B → 3 B", "long": "diff cut at 64 KB", "none": "empty"})
	equal(t, byPath(changes)["long"].Added, 50000)
}

func TestOldFileIsNotReadAgainYetASneakyWriteShows(t *testing.T) {
	r := newRig(t, "echo 1 >a")
	for r.cache.tree == nil || r.cache.tree.child("a").racy {
		must(r.Warm(ctx))
	}
	r = r.restart()
	check(r.locked(ctx, func() error { r.cache.load(); return nil }))
	cached := r.cache.tree.child("a")
	must(r.Warm(ctx))
	if r.cache.tree.child("a") != cached {
		t.Error("the stat cache did not survive the restart")
	}
	_, changes := r.call("cp -p a ../time; echo 2 >a; touch -r ../time a")
	equal(t, workspace.Summarize(changes), "modified a (+1 -1)")
}

// On a coarse clock a second write can leave the whole stamp as it was. That is staged here by giving the cache the new stamp.
func TestWriteWithinOneTickShows(t *testing.T) {
	r := newRig(t, "")
	name := filepath.Join(r.top, "a")
	var c *Checkpoint
	for c == nil || !c.before.child("a").racy {
		check(os.WriteFile(name, []byte("1"), 0o644))
		c = must(r.Begin(ctx))
	}
	check(os.WriteFile(name, []byte("2"), 0o644))
	c.before.child("a").stamp = must(statAt(r.disk.fd, "a")).stamp
	equal(t, workspace.Summarize(must(c.End(ctx))), "modified a (+1 -1)")
}

func TestUndoNeedsOnlyTheOldVersion(t *testing.T) {
	for name, limits := range map[string]StoreOptions{"too large": {MaxFileBytes: 1000}, "store full": {QuotaBytes: 5000}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "echo small >a; echo small >b", limits)
			before := photograph(r.top)
			first, changes := r.call("for f in a b new; do head -c 9000 /dev/urandom >$f; done")
			equal(t, strings.Contains(workspace.Summarize(changes), "not undoable"), false)
			second, _ := r.call("echo >>a")
			third, _ := r.call("rm b")
			equal(t, r.undo(first, second, third).Skipped, nil)
			looksLike(t, r.top, before)
			contains(t, must(r.PlanRedo(ctx, first)).NotUndoable[0].NotUndoable, "[checkpoints]")
		})
	}
}

func TestAnEditOfAResultWithNoCopyIsStillAConflict(t *testing.T) {
	r := newRig(t, "echo small >a", StoreOptions{MaxFileBytes: 1000})
	id, _ := r.call("head -c 9000 /dev/urandom >a")
	r.sh("echo mine >>a")
	equal(t, r.undo(id).Skipped, []string{"a"})
}

func TestWhatWasCoveredStaysSoInAFolderThatBecomesADependency(t *testing.T) {
	const venv = "mkdir -p env/bin env/lib/site-packages; echo x | tee env/pyvenv.cfg env/bin/activate env/lib/site-packages/a.py"
	r := newRig(t, "mkdir env; echo mine >env/prod.yml; echo mine >.env")
	before := photograph(r.top)
	id, changes := r.call("rm env/* .env; mkdir .env; touch .env/pyvenv.cfg;" + venv)
	equal(t, strings.Contains(workspace.Summarize(changes), "not undoable"), false)
	contains(t, byPath(changes)["env/bin"].Warning, "(env/bin/activate)")
	equal(t, r.undo(id).Skipped, nil)
	looksLike(t, r.top, before)

	r.call(venv)
	r = r.restart()
	edit, _ := r.call("echo edited >env/prod.yml", "env/prod.yml")
	removal, _ := r.call("rm -r env")
	r.undo(edit, removal)
	r.holds("env/prod.yml", "mine")
}

func TestNewDependencyFolderIsRemovedWholeOrNotAtAll(t *testing.T) {
	r := newRig(t, "")
	id, _ := r.call("mkdir -p web/node_modules/x; touch web/node_modules/x/a web/node_modules/x/b")
	r.sh("echo mine >web/node_modules/x/a")
	used, plan := photograph(r.top), must(r.PlanUndo(ctx, id))
	equal(t, workspace.Summarize(plan.NotUndoable), "modified web/node_modules/ (not undoable)")
	must(plan.Apply(ctx, plan.Conflicts))
	looksLike(t, r.top, used)
}

func TestFileToolOnAHardLinkIsUndoneInAllItsNames(t *testing.T) {
	r := newRig(t, "echo old >a; ln a b")
	c := must(r.Begin(ctx, "a"))
	check(r.workspace.WriteFile("a", []byte("new and longer\n")))
	equal(t, workspace.Summarize(must(c.End(ctx))), "modified a (+1 -1), b (+1 -1)")
	r.undo(c.ID())
	r.sh("test a -ef b")
	r.holds("b", "old")
	r.redo(c.ID())
	r.sh("echo mine >>b")
	must(must(r.PlanUndo(ctx, c.ID())).Apply(ctx, []string{"a"}))
	r.holds("a", "old")
	r.holds("b", "new and longer\nmine")
}

func TestScriptsWriteThroughAHardLinkIsUndoneOutsideToo(t *testing.T) {
	r := newRig(t, "echo old >a; ln a ../outside")
	id, _ := r.call("echo more >>a")
	r.undo(id)
	r.sh("test a -ef ../outside")
	r.holds("../outside", "old")
}

func TestSkippedPathsBelongToTheirCallsAndCanBeUndoneLater(t *testing.T) {
	const odd = "b\xff"
	r := newRig(t, "")
	first, _ := r.call("echo 1 >a")
	second, _ := r.call("echo 2 >" + odd + "; echo 2 >c")
	r.sh("echo mine >" + odd)
	equal(t, r.undo(first, second).SkippedOf, map[string][]string{second: {odd}})
	r.sh("echo mine >c")
	plan := must(r.PlanRest(ctx, []string{second}, map[string][]string{second: {"b\ufffd"}}))
	equal(t, plan.Conflicts, []string{odd})
}

func TestFlagsDoNotDependOnTheSizeOfTheChange(t *testing.T) {
	r := newRig(t, "git init -q; git config core.hooksPath tools/hooks; mkdir -p z .venv/bin; echo {} >z/package.json; touch .venv/bin/activate")
	first, changes := r.call(`for i in $(seq 310); do echo $i >f$i; done; mkdir -p tools/hooks; echo x >tools/hooks/pre-push
		echo '{"scripts":{"post\u0069nstall":"x"}}' >z/package.json; echo x >.venv/bin/activate`)
	second, _ := r.call("echo >>z/package.json")
	for _, changes := range [][]workspace.Change{changes, must(r.Since(ctx, []string{first, second}))} {
		contains(t, byPath(changes)["z/package.json"].Warning, "postinstall")
		contains(t, byPath(changes)["tools/hooks/pre-push"].Warning, "git hook")
		contains(t, byPath(changes)[".venv"].Warning, "(.venv/bin/activate)")
	}
}

// On a disk that ignores case, a call may reach these as .GIT.
func TestAllSettingsInTheRepositoryAreFlaggedAndUndone(t *testing.T) {
	r := newRig(t, "git init -q; mkdir -p .git/modules/m/hooks")
	before := photograph(r.top)
	id, changes := r.call("cd .git; echo x | tee commondir config.worktree modules/m/config modules/m/hooks/pre-push")
	equal(t, len(changes), 4)
	for _, c := range changes {
		contains(t, c.Warning, "git")
	}
	r.undo(id)
	looksLike(t, r.top, before)
}
