package ui

import (
	"fmt"
	"strings"
	"testing"

	"sandpiper/internal/conversation"
)

func TestACardGetsTheWidthOfItsCodeBesideThreePanes(t *testing.T) {
	for _, size := range [][3]int{{80, 24, 68}, {100, 30, 85}, {120, 40, 68}, {150, 45, 95}, {160, 45, 140}} {
		for _, lines := range []int{2, 60} {
			t.Run(fmt.Sprint(size, lines), func(t *testing.T) {
				a := start(t, size[0], size[1])
				line := "x = '" + strings.Repeat("a", size[2]-6) + "'"
				a.Armed(python("1", strings.Repeat(line+"\n", lines)))
				a.Shows(line)
				top, _, _ := strings.Cut(a.Screen(), "\n")
				if !strings.Contains(top, "Conversation") || !strings.Contains(top, "Workspace") {
					t.Errorf("a pane is gone:\n%s", a.Screen())
				}
			})
		}
	}
}

func TestTheLogOfAnErrorIsAKeyAway(t *testing.T) {
	a := start(t, 160, 45)
	text := "no such package. The log ends:\n\n" + strings.Repeat("a line of the log\n", 20) + "\nSet a variable."
	a.Show(conversation.Notice{Level: conversation.Error, Text: text})
	a.Shows("no such package", "▸ log · ctrl+o", "Set a variable.")
	a.Lacks("a line of the log")
	a.Press("ctrl+o")
	a.Shows("a line of the log")
}

func TestTheClipboardsPictureJoinsTheDraft(t *testing.T) {
	a := start(t, 80, 24)
	a.Type("see")
	a.Press("ctrl+v")
	a.Shows(`see @"/cache/a b.png"`)
}

func TestTheCommandToResumeNamesAnotherFolder(t *testing.T) {
	equal(t, "here", resumeCommand(".", "abc"), "sandpiper --resume abc")
	equal(t, "elsewhere", resumeCommand("/my project", "abc"), "sandpiper --resume abc '/my project'")
}
