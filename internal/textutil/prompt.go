package textutil

import "strings"

// JoinLines joins the parts that are not empty.
func JoinLines(parts ...string) string {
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

// CodeBlock uses a fence that text cannot close.
func CodeBlock(language, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
