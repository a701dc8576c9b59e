package smallmodel

import (
	"fmt"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
)

// wholeFile after a file's name is how a model says that its block replaces all of the file.
const wholeFile = "(whole file)"

// advice says that a block did less than the model may have meant: tell to the model, and notice to the user.
type advice struct{ tell, notice string }

// adviceFor explains a block that could not be saved, or how to delete what a block merely left out.
// The words of the request decide only whether the latter is worth another reply.
func (e *Editor) adviceFor(turn *agent.Turn, actions []action) advice {
	_, _, unclosed := splitReply(turn.Reply.Message.Content)
	if unclosed && !turn.Reply.CutOff && !e.Brief.Fixing {
		return advice{
			"It is unclear where your last block ends, so it was not used. " +
				"Write it again, between two lines of four backticks (````).",
			"It is unclear where the reply's last block ends, so it was not saved or run.",
		}
	}
	for _, a := range actions {
		old, _ := e.text(a.file)
		idle := a.text == old && !hasActed(turn) && !agent.IsQuestion(e.Request)
		named := slices.DeleteFunc(slices.Clone(a.kept), func(name string) bool { return !mentions(e.Request, name) })
		copied := slices.ContainsFunc(named, func(name string) bool { return slices.Contains(a.originals, name) })
		switch {
		case a.unplaced:
			return advice{
				fmt.Sprintf("It is unclear where your block goes in %[1]s, so it was not saved. "+
					"If %[1]s must change, write the line \"%[1]s %[2]s\" and then a block with all of its content, "+
					"also the old lines that stay.", a.file, wholeFile),
				fmt.Sprintf("It is unclear where the reply's block goes in %s, so it was not saved.", a.file),
			}
		case e.Brief.Fixing:
		case len(named) > 0 && (idle || copied || agent.Removes(e.Request)):
			return howToDelete(a.file, strings.Join(named, ", "))
		case a.partial && idle:
			return howToDelete(a.file, "its other lines")
		}
	}
	return advice{}
}

func howToDelete(file, kept string) advice {
	fact := fmt.Sprintf("What a block leaves out stays, so %s still has %s.", file, kept)
	return advice{
		fact + " If the request needs lines deleted, write the file's name and then a diff block with those lines, " +
			"each starting with -. If not, answer in one sentence.",
		fact,
	}
}

// advise gives the user the notice, and the model one more reply a turn.
func (e *Editor) advise(a advice) *agent.Objection {
	e.Recorder.Notice(conversation.Info, "%s", a.notice)
	if e.advised {
		return nil
	}
	e.advised = true
	return &agent.Objection{Tell: a.tell}
}

// mentions reports whether a request has a name as a word, other than in the name of a file.
func mentions(request, name string) bool {
	for _, file := range agent.FilesIn(request) {
		if hasKnownEnding(file) {
			request = strings.ReplaceAll(request, file, " ")
		}
	}
	return slices.Contains(agent.WordsIn(request), name)
}
