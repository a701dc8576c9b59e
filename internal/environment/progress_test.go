package environment

import (
	"slices"
	"testing"

	"sandpiper/internal/conversation"
)

type progressWatcher struct {
	conversation.User
	shown []conversation.Progress
}

func (w *progressWatcher) Show(event conversation.Event) {
	w.shown = append(w.shown, event.(conversation.Progress))
}

func TestBuildIsFinishedOnlyIfItBegan(t *testing.T) {
	var user progressWatcher
	progress := NewBuildProgress(&user, "Building")
	progress.Finish()
	progress.Line("Step 2/5 : RUN npm ci")
	progress.Finish()
	want := []conversation.Progress{
		{Job: "Building", Step: 2, Steps: 5, Doing: "installing Node packages", Line: "Step 2/5 : RUN npm ci"},
		{Job: "Building", Finished: true},
	}
	if !slices.Equal(user.shown, want) {
		t.Errorf("got %+v", user.shown)
	}
}
