package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/call"
	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/trust"
)

// ErrNothingToCommit is returned when the last commit lacks none of the conversation's changes.
var ErrNothingToCommit = errors.New(
	"there is nothing to commit: this conversation's changes are committed already, or git ignores them")

// CommitRequest is what the card starts with. The user can edit all of it there.
type CommitRequest struct {
	// Message is asked of the model when it is empty.
	Message string
	// Branch, when set, is started.
	Branch string
	// Only, when set, are the files to take. Whole are files to commit as they are, with the user's own edits.
	Only, Whole []string
	// Reach is what calls can write on the host, beside the workspace.
	Reach trust.Reach
}

// ProposeCommit shows a commit for approval, and makes it if it is approved.
// The card's Commit says what went in, and what could not.
func ProposeCommit(
	ctx context.Context, runner *call.Runner, model *agent.Window, request CommitRequest,
) (*conversation.Call, error) {
	recorder := runner.Recorder
	recorder.ClearFault()
	if !slices.ContainsFunc(conversation.Work(recorder.Calls.All), (*conversation.Call).HasActiveChanges) {
		return nil, errors.New("there is nothing to commit: this conversation has changed no file")
	}
	recorder.Show(conversation.Waiting{For: "git"})
	repository, err := OpenRepository(ctx, runner.Tools.Workspace.Dir(), request.Reach, recorder.Folder())
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	d, err := newDraft(ctx, repository, runner.Tools.Site, recorder.Calls.All)
	if err != nil {
		return nil, err
	}
	f, err := d.fill(ctx, model, request)
	if err != nil {
		return nil, err
	}
	prepared, err := runner.Tools.PrepareCommit(ctx, d.prepare, f.String())
	if err != nil {
		return nil, err
	}
	asking := *runner
	asking.Policy = alwaysAsk{runner.Policy}
	finished, err := asking.Run(ctx, call.Proposal{
		Call: call.New("commit", nil), Origin: tools.FromUser,
		Prepare: func(_ context.Context, id string) (*tools.Call, error) {
			prepared.Card.ID = id
			return prepared, nil
		},
		Amend: func(finished *conversation.CallFinished) {
			finished.ModelText = ""
			if finished.Outcome == conversation.Succeeded {
				finished.ModelText = "The user made a git commit. " + finished.Output
			}
		},
	})
	runner.CloseAll(ctx, conversation.Cancelled)
	return recorder.Calls.ByID(finished.ID), cmp.Or(err, recorder.Fault())
}

// alwaysAsk is a policy that approves nothing by itself: the user must be able to edit each commit's card.
type alwaysAsk struct{ call.Policy }

func (alwaysAsk) Decide(*tools.Call) (conversation.CallDecided, bool) {
	return conversation.CallDecided{}, false
}

func newDraft(
	ctx context.Context, repository *Repository, site tools.Site, calls []*conversation.Call,
) (_ *draft, err error) {
	d := &draft{workspace: site.Workspace}
	d.survey = survey{
		blobs: blobs{repository, map[string]string{}}, checkpoints: site.Checkpoints, files: map[string]*file{},
		doubtful: map[string]string{},
	}
	d.folder, err = filepath.Rel(repository.Top, site.Workspace.Dir())
	if err != nil {
		return nil, err
	}
	d.head, err = repository.Head(ctx)
	if err != nil {
		return nil, err
	}
	d.author, d.committer, err = repository.People(ctx)
	if err != nil {
		return nil, err
	}
	d.committed, err = repository.Committed(ctx, d.head.Commit)
	if err != nil {
		return nil, err
	}
	d.staged, d.held, err = repository.Staged(ctx)
	if err != nil {
		return nil, err
	}
	if d.folder != "." {
		d.notes = append(d.notes, "in the repository at "+repository.Top)
	}
	d.hooks = repository.Hooks()
	if repository.Signs() {
		d.notes = append(d.notes, "signing is skipped; `git commit --amend --only --no-edit` signs it")
	}
	if err := d.gather(ctx, conversation.Work(calls)); err != nil {
		return nil, err
	}
	if err := d.look(ctx, d.paths); err != nil {
		return nil, err
	}
	if err := d.leaveOutCopies(ctx, calls); err != nil {
		return nil, err
	}
	ignored := slices.DeleteFunc(slices.Clone(d.paths), func(rel string) bool { return !d.files[rel].ignored })
	if len(ignored) > 0 {
		d.notes = append(d.notes, fmt.Sprintf("leaves out %s: %s",
			textutil.Count(len(ignored), "ignored file"), tools.Head(strings.Join(ignored, ", "), 120)))
	}
	d.notes = append(d.notes, "not undoable here; only git takes a commit back")
	return d, nil
}

// fill writes the form that the card starts with.
func (d *draft) fill(ctx context.Context, model *agent.Window, request CommitRequest) (f form, err error) {
	f = form{message: request.Message, branch: cmp.Or(request.Branch, d.head.Branch), lines: d.proposed()}
	if len(request.Only) > 0 {
		f.lines = nil
	}
	for _, rel := range request.Only {
		f.lines = append(f.lines, line{take, rel})
	}
	for _, rel := range request.Whole {
		f.lines = append(f.lines, line{whole, rel})
	}
	if len(f.lines) == 0 {
		if left := d.leftOut(nil); len(left) > 0 {
			return f, fmt.Errorf("nothing can be committed here, so use git: %s",
				tools.Clip(strings.Join(left, "; "), 1000))
		}
		return f, ErrNothingToCommit
	}
	if f.message != "" {
		return f, nil
	}
	subjects, err := d.repository.Subjects(ctx, d.head.Commit, styleSubjects)
	if err != nil {
		return f, err
	}
	changes, err := d.choose(ctx, f.lines, &Commit{})
	if err == nil && len(changes) > 0 {
		f.message = askModel(ctx, model, changes, subjects)
	}
	if f.message == "" {
		f.message = plainMessage(f.lines)
		d.notes = append(d.notes, "no model wrote a message, so it only names the files")
	}
	f.message = styleOf(subjects).apply(f.message)
	return f, cmp.Or(ctx.Err(), err)
}
