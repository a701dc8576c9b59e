package session

import (
	"context"
	"fmt"
	"strings"

	"sandpiper/internal/assistant"
	"sandpiper/internal/conversation"
	"sandpiper/skills"
)

func (c sandboxControl) showSkills(ctx context.Context) error {
	return c.lender.lock.do(ctx, func(a *assistant.Assistant) {
		body := []conversation.Section{{Text: ListSkills(a.Tools.Skills)}}
		c.user.Show(conversation.Document{Title: "Skills", Body: body})
	})
}

// ListSkills describes each skill, and says why any was skipped.
func ListSkills(set *skills.Set) string {
	var out strings.Builder
	for _, skill := range set.List() {
		fmt.Fprintf(&out, "%s (%s)\n    %s\n", skill.Name, skill.Source, oneLine(skill.Description))
		for _, warning := range skill.Warnings {
			fmt.Fprintf(&out, "    warning: %s\n", warning)
		}
	}
	for _, skipped := range set.Skipped() {
		fmt.Fprintf(&out, "skipped %s\n    %s\n", skipped.Path, skipped.Reason)
	}
	return out.String()
}
