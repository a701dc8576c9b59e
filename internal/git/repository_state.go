package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sandpiper/internal/workspace"
)

// Head is what is checked out. Commit is empty on an unborn branch, and Branch on a detached HEAD.
type Head struct{ Commit, Branch string }

// Head fails while git is in the middle of something that a plain commit would upset.
func (r *Repository) Head(ctx context.Context) (head Head, err error) {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
		{"sequencer", "cherry-pick"},
	} {
		_, missing := os.Lstat(filepath.Join(r.Git, sign[0]))
		if missing != nil && strings.HasSuffix(sign[0], "_HEAD") && r.settings["extensions.refstorage"] == "reftable" {
			_, missing = r.inReal(ctx, "rev-parse", "-q", "--verify", sign[0])
		}
		if missing == nil {
			return head, fmt.Errorf("`git %s` is in progress; "+
				"finish it with `git %[1]s --continue`, or cancel it with --abort", sign[1])
		}
	}
	ref, err := r.inReal(ctx, "symbolic-ref", "-q", "HEAD")
	if err != nil && !errors.Is(err, errAnsweredNo) {
		return head, err
	}
	head.Branch = strings.TrimPrefix(ref, "refs/heads/")
	head.Commit, err = r.inReal(ctx, "rev-parse", "-q", "--verify", "HEAD")
	if errors.Is(err, errAnsweredNo) {
		err = nil
	}
	return head, err
}

// CheckNewBranch says why a branch of this name cannot be started.
func (r *Repository) CheckNewBranch(ctx context.Context, name string) error {
	_, err := r.inReal(ctx, "check-ref-format", "refs/heads/"+name)
	if err != nil || name == "HEAD" || name == "@" || name[0] == '-' {
		return fmt.Errorf("%q cannot name a branch; choose one such as fix-parser", name)
	}
	branches, err := r.inReal(ctx, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads")
	for branch := range strings.SplitSeq(branches, "\n") {
		if workspace.HoldsRepository(branch, name) || workspace.HoldsRepository(name, branch) {
			return fmt.Errorf("the branch %s exists already; choose a new name, or switch to it with git first", branch)
		}
	}
	return err
}

// Person is an author or a committer.
type Person struct{ Name, Address string }

// People returns the user as git knows them. It takes no address that git would make up from the machine's name.
func (r *Repository) People(ctx context.Context) (author, committer Person, err error) {
	var people [2]Person
	for i, role := range []string{"AUTHOR", "COMMITTER"} {
		line, err := r.inReal(ctx, "-c", fmt.Sprint("user.useConfigOnly=", os.Getenv("EMAIL") == ""), "var",
			"GIT_"+role+"_IDENT")
		if err != nil {
			return author, committer, errors.Join(ctx.Err(), errors.New(
				"git does not know who you are; "+
					"run `git config --global user.name NAME` and `git config --global user.email ADDRESS`"))
		}
		people[i].Name, line, _ = strings.Cut(line, " <")
		people[i].Address, _, _ = strings.Cut(line, ">")
	}
	return people[0], people[1], nil
}

// Signs reports whether `git commit` would sign.
func (r *Repository) Signs() bool { return r.settings.isOn("commit.gpgsign", false) }

// Hooks names those that `git commit` would run.
func (r *Repository) Hooks() (hooks []string) {
	dir := filepath.Join(r.Common, "hooks")
	if set := r.settings["core.hookspath"]; set != "" {
		dir = workspace.GitRelativeTo(r.Top, set)
	}
	for _, name := range commitHooks {
		if isProgram(filepath.Join(dir, name)) {
			hooks = append(hooks, name)
		}
	}
	return append(hooks, r.settings.namedHooks()...)
}

// commitHooks are those that `git commit` would run.
var commitHooks = []string{
	"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-index-change",
	"reference-transaction",
}
