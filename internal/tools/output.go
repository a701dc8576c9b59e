package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const (
	// shownBytes bounds the output that goes into the log and the calls pane.
	shownBytes = 32 << 10
	// outputPath is where read_file finds the whole output of an earlier call.
	outputPath = "/output/"
)

// fitOutput shortens text for the user and for the model. If either gets less, the whole is saved in a file.
func (s *Set) fitOutput(id, text string, env Env) Output {
	// Redaction comes first, since half a secret no longer looks like one.
	out := Output{Shown: text, ModelText: s.Redactor.Text(text)}
	budget := env.budgetFor(headAndTail(out.ModelText, env.Budget, func(int, int) string { return "" }))
	if len(out.ModelText) <= budget && len(text) <= shownBytes {
		return out
	}
	path, err := saveFile(env.Folder, id+".txt", []byte(text))
	if err != nil {
		out.Notes = append(out.Notes, "The whole output could not be kept: "+err.Error())
	}
	out.File = path
	out.Shown = Shorten(text)
	out.ModelText = headAndTail(out.ModelText, budget, func(first, last int) string {
		return fmt.Sprintf("[lines %d–%d left out; to see them call read_file with path %q and offset %d]", first,
			last, outputPath+id, first)
	})
	return out
}

// Shorten cuts the middle out of a long output, and says so.
func Shorten(text string) string {
	return headAndTail(text, shownBytes, func(first, last int) string {
		return fmt.Sprintf("[lines %d–%d are left out here]", first, last)
	})
}

func saveFile(folder, name string, data []byte) (string, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return "", err
	}
	return path, nil
}

// headAndTail keeps the head and tail of text, in whole lines where it can, with a mark between them.
func headAndTail(text string, budget int, mark func(first, last int) string) string {
	if len(text) <= budget {
		return text
	}
	start, end := Head(text, budget/2), tail(text, budget/2)
	first := strings.Count(start, "\n") + 1
	last := strings.Count(strings.TrimSuffix(text[:len(text)-len(end)], "\n"), "\n") + 1
	return strings.TrimSuffix(start, "\n") + "\n" + mark(first, last) + "\n" + end
}

// Head returns at most budget bytes from the start of text, in whole lines unless that would waste most of them.
func Head(text string, budget int) string {
	start := head(text, budget)
	if i := strings.LastIndexByte(start, '\n'); len(start) < len(text) && i > budget/2 {
		return start[:i+1]
	}
	return start
}

func head(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	for budget > 0 && !utf8.RuneStart(text[budget]) {
		budget--
	}
	return text[:max(budget, 0)]
}

func tail(text string, budget int) string {
	from := len(text) - budget
	if i := strings.IndexByte(text[from:], '\n'); i >= 0 && i < budget/2 {
		return text[from+i+1:]
	}
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}

// Clip is Head with a mark where text was cut.
func Clip(text string, budget int) string {
	if len(text) <= budget {
		return text
	}
	return Head(text, budget) + " […]"
}
