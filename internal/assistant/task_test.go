package assistant

import (
	"reflect"
	"testing"

	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
	"sandpiper/internal/tools"
)

func asks(prompt string) llmtest.Step { return llmtest.Calls(calling("task", "prompt", prompt)) }

func TestTaskBringsBackOnlyItsAnswer(t *testing.T) {
	w := start(t, asks("Where is the rate?"), reads("tax.txt"), llmtest.Says("In tax.txt, line 1."), done(), done())
	w.write("tax.txt", "rate = 19\n")
	w.turn("look around", "done")
	w.turn("thanks", "done")
	requests := w.server.Requests()
	before, helper, after := requests[0], requests[2], requests[3]
	contains(t, helper.Messages[len(helper.Messages)-1].Content, "rate = 19")
	lacks(t, string(helper.Body), "look around")
	contains(t, w.heard(), "In tax.txt, line 1.")
	lacks(t, w.heard(), "rate = 19")
	samePrefix := reflect.DeepEqual(before.Messages, after.Messages[:len(before.Messages)])
	if !samePrefix || !reflect.DeepEqual(before.Tools, after.Tools) || len(helper.Tools) != 2 {
		t.Errorf("the main request changed, or the helper has %d tools", len(helper.Tools))
	}
	if len(w.offers) != 2 || w.offers[1].Card.Task != w.offers[0].Card.ID {
		t.Errorf("offers: %+v", w.offers)
	}
	stored := conversation.Replay(must(w.store.Read(w.Recorder.ID())))
	calls := stored.Calls.All
	if len(calls) != 2 || calls[1].Card.Task != calls[0].Card.ID || calls[1].Card.Words() != "↳ read tax.txt" {
		t.Errorf("after a resume: %+v", calls)
	}
	if !reflect.DeepEqual(stored.View.Messages, w.Recorder.View.Messages) {
		t.Error("a resume gives the model other messages")
	}
}

func TestTaskCanOnlyRead(t *testing.T) {
	w := start(t, asks("Tidy up"), llmtest.Calls(
		writing("a.txt", "x"), calling("shell", "command", "touch a.txt"), calling("task", "prompt", "again"),
		calling("fetch", "url", "http://docs.test/"),
	), llmtest.Says("I cannot."), done())
	w.Policy.Approve, w.Tools.Web = "all", &tools.Web{}
	w.turn("go", "done")
	invalid := conversation.Invalid
	w.outcomes(invalid, invalid, invalid, invalid, conversation.Succeeded)
	w.holds("a.txt", missing)
}

func TestStoppingATaskClosesItsCallsAndTheTurnGoesOn(t *testing.T) {
	w := start(t, asks("Where?"), reads("a.txt"), done())
	w.decide = func(offer conversation.Offer) conversation.Decision {
		if offer.Card.Task != "" {
			w.Calls.Stopper.Stop()
		}
		return conversation.Decision{Verdict: conversation.Allow}
	}
	w.turn("go", "done")
	w.outcomes(conversation.Cancelled, conversation.Cancelled)
	contains(t, w.heard(), "The user cancelled this call")
}

func TestTaskAnswersWhenItsStepsRunOut(t *testing.T) {
	w := start(t, asks("Where?"), reads("."), reads("a.txt"), llmtest.Says("Not in a.txt."), done())
	w.MaxSteps = 2
	w.turn("go", "done")
	contains(t, string(w.server.Requests()[3].Body), "Answer now")
	contains(t, w.heard(), "Not in a.txt.")
}

func TestSmallModelsHaveNoTask(t *testing.T) {
	w := start(t)
	w.profile("small")
	if _, err := w.Tools.Prepare(t.Context(), "id", "task", []byte(`{"prompt":"Where?"}`)); err == nil {
		t.Error("a small model can start a task")
	}
}
