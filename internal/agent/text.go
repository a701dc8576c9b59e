package agent

import (
	"strings"

	"sandpiper/internal/tools"
)

// lines joins the parts that are not empty.
func lines(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	for i := 0; i < len(kept)-1; i++ {
		kept[i] = strings.TrimSuffix(kept[i], "\n")
	}
	return strings.Join(kept, "\n")
}

func clip(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	return tools.Head(text, budget) + " […]"
}
