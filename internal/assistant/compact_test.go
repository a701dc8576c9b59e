package assistant

import (
	"fmt"
	"strings"
	"testing"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

func (w *world) compact(focus string) {
	w.t.Helper()
	if err := (agent.Compactor{Window: &w.Window}).Compact(w.t.Context(), focus); err != nil {
		w.t.Fatal(err)
	}
}

func TestAPlanOutlastsSummariesAndTheUsersWordsAreHeeded(t *testing.T) {
	var plan strings.Builder
	for i := range 20 {
		fmt.Fprintf(&plan, "%d. Ändere die Funktion schritt_%d in paket/modul_%d.py und ihre Tests\n", i+1, i, i)
	}
	list := func(item string) llmtest.Step { return llmtest.Says(fmt.Sprintf("1. %s\n2. %[1]s\n3. %[1]s", item)) }
	w := start(t, llmtest.Says("Der Plan:\n\n"+plan.String()+"\nEinverstanden?"), list("a"), list("b"), list("c"), done(),
		llmtest.Says("Erste Notizen."), done(), llmtest.Says("Zweite Notizen."), done())
	w.limitWindow(32768)
	w.turn("Mach einen Plan", "done")
	w.turn("Nimm SQLite", "done")
	w.turn("Weiter", "done")
	w.turn("Noch weiter", "done")
	w.turn("Danke", "done")
	w.compact("keep the file names")
	contains(t, w.heard(), plan.String(), "Nimm SQLite", "keep the file names")
	contains(t, w.lastRequest().Messages[0].Content, "language", "decisions")
	w.turn("Und nun?", "done")
	w.compact("shorter")
	contains(t, w.heard(), "Erste Notizen.")
	w.turn("Und jetzt?", "done")
	contains(t, w.heard(), "Zweite Notizen.", "It has no network")
	if n := strings.Count(w.heard(), strings.TrimSpace(plan.String())); n != 1 {
		t.Errorf("the model has the plan %d times:\n%s", n, w.heard())
	}
}

func TestAfterASummaryTheRequestIsAnsweredAndItsFilesAreUnread(t *testing.T) {
	tooLongToKeep := llmtest.Says(numbered("answer", 1000))
	w := start(t, reads("long.txt"), tooLongToKeep, llmtest.Says("Notes."),
		writes("long.txt", numbered("line", 120)), done())
	w.limitWindow(32768)
	w.write("long.txt", numbered("line", 300))
	w.turn("read it", "done")
	w.compact("keep the file names")
	w.turn("write it again", "done")
	lacks(t, w.heard(), conversation.Stopped)
	contains(t, w.heard(), "(answered; see the summary)", "long.txt was not written: what you read of it is no longer in the conversation")
	w.holds("long.txt", numbered("line", 300))
}

func TestAFileThatIsStillInViewAfterASummaryCanBeWritten(t *testing.T) {
	w := start(t, reads("old.txt"), done(), reads("new.txt"), done(), llmtest.Says("Notes."),
		writes("new.txt", "short\n"), done())
	w.limitWindow(32768)
	w.write("old.txt", numbered("old", 300))
	w.write("new.txt", numbered("new", 60))
	w.turn("read it", "done")
	w.turn("and the other, @new.txt", "done")
	w.compact("keep the file names")
	w.turn("shorten it", "done")
	lacks(t, w.heard(), "old number 150 ")
	w.holds("new.txt", "short\n")
}

func TestWhatOneQuestionLearnedIsSummarisedNotDropped(t *testing.T) {
	const files = 12
	w := start(t)
	w.limitWindow(8192)
	for i := range files {
		w.write(fmt.Sprint("f", i), numbered("line", 35)+fmt.Sprintf("fact-%d.\n", i)+numbered("line", 35))
	}
	known := func(r llmtest.Request) (facts []string) {
		for i := range files {
			if fact := fmt.Sprintf("fact-%d.", i); strings.Contains(string(r.Body), fact) {
				facts = append(facts, fact)
			}
		}
		return facts
	}
	read := 0
	w.server.Add(llmtest.Always(llmtest.Func(func(r llmtest.Request) llmtest.Step {
		switch {
		case len(r.Tools) == 0:
			return llmtest.Says(strings.Join(known(r), " "))
		case read == files:
			return done()
		}
		read++
		return reads(fmt.Sprint("f", read-1))
	})))
	w.turn("What are the facts?", "done")
	if facts := known(w.lastRequest()); len(facts) != files || len(all[conversation.Compacted](w)) == 0 {
		t.Errorf("after %d compactions the model knows %v", len(all[conversation.Compacted](w)), facts)
	}
	lacks(t, w.heard(), conversation.ClearedOutput)
}

func TestAFailedSummaryLeavesExcerpts(t *testing.T) {
	w := start(t, llmtest.Says(numbered("thought", 300)), done(), llmtest.Overflows(), llmtest.Says(""), done())
	w.turn("first question", "done")
	w.turn("second question", "done")
	w.compact("")
	w.turn("go on", "done")
	contains(t, w.notices(), "wrote no summary (its reply was empty)")
	contains(t, w.heard(), "first question", "thought number 0 ", "thought number 299 ")
}
