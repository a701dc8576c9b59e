package textutil

import (
	"encoding/json"
	"iter"
	"strings"
)

// DockerfileInstructions yields each instruction as it is written, with the comments before it, and its words.
func DockerfileInstructions(text string) iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		written, joined := "", ""
		for line := range strings.Lines(text) {
			written += line
			if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
				continue
			}
			part, goesOn := strings.CutSuffix(strings.TrimRight(line, " \t\r\n"), `\`)
			joined += part
			if goesOn {
				continue
			}
			if !yield(written, strings.Fields(joined)) {
				return
			}
			written, joined = "", ""
		}
		if words := strings.Fields(joined); len(words) > 0 {
			yield(written, words)
		}
	}
}

// DockerfileSources lists the patterns of what the COPY and ADD instructions take from the context.
func DockerfileSources(text string) (sources []string) {
	for _, words := range DockerfileInstructions(text) {
		if len(words) < 3 || !strings.EqualFold(words[0], "COPY") && !strings.EqualFold(words[0], "ADD") {
			continue
		}
		fromStage := false
		for words = words[1:]; len(words) > 1 && strings.HasPrefix(words[0], "--"); words = words[1:] {
			fromStage = fromStage || strings.HasPrefix(words[0], "--from=")
		}
		var quoted []string
		if json.Unmarshal([]byte(strings.Join(words, " ")), &quoted) == nil && len(quoted) > 0 {
			words = quoted
		}
		if !fromStage {
			sources = append(sources, words[:len(words)-1]...)
		}
	}
	return sources
}
