package conversation

import (
	"testing"
	"time"

	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

func TestCardsWithNoOriginGetOneAndOnlySomeAreWork(t *testing.T) {
	inSandbox, writes := tools.InSandbox, tools.HostWrites
	var calls Calls
	for _, c := range []struct {
		card   tools.Card
		origin tools.Origin
		isWork bool
	}{
		{tools.Card{ID: "bash", Tool: "bash", Place: inSandbox}, tools.FromModel, true},
		{tools.Card{ID: "attempt", Tool: "apply", Place: writes}, tools.FromModel, true},
		{tools.Card{ID: "invalid", Tool: "check", Language: "json"}, tools.FromModel, true},
		{tools.Card{ID: "hook", Tool: "bash", Place: inSandbox, Origin: tools.FromHook}, tools.FromHook, true},
		{tools.Card{ID: "check", Tool: "check", Place: inSandbox}, tools.FromCheck, false},
		{tools.Card{ID: "typed", Tool: "bash", Place: inSandbox, Notes: []string{"run by you"}}, tools.FromUser, false},
		{tools.Card{ID: "commit", Tool: "commit", Place: tools.InRepository}, tools.FromUser, false},
		{tools.Card{ID: "reverted", Tool: "take_back", Place: writes}, tools.FromUser, true},
		{tools.Card{ID: "the model's job", Tool: "job", Place: inSandbox, During: "bash"}, tools.FromJob, true},
		{tools.Card{ID: "the user's job", Tool: "job", Place: inSandbox, During: "typed"}, tools.FromJob, false},
	} {
		call := calls.Apply(CallProposed{Card: c.card}, time.Time{})
		if len(Work([]*Call{call})) > 0 {
			t.Errorf("%s is work before it has changed anything", c.card.ID)
		}
		result := Result{Changes: []workspace.Change{{Path: "f"}}}
		calls.Apply(CallFinished{ID: c.card.ID, Result: result}, time.Time{})
		if isDoubtful := call.Result.Changes[0].Doubtful; isDoubtful != (c.origin == tools.FromJob) {
			t.Errorf("the change of %s is doubtful: %v", c.card.ID, isDoubtful)
		}
		if isWork := len(Work([]*Call{call})) == 1; call.Card.Origin != c.origin || isWork != c.isWork {
			t.Errorf("%s has the origin %q, and is work: %v", c.card.ID, call.Card.Origin, isWork)
		}
	}
}
