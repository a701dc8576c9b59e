package locate

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/index"
	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

const (
	mostFiles = 4
	// mostListed bounds the files that a name is looked for among.
	mostListed = 20000
	// tableRows is how much of a table is shown. Given all of it, a small model adds it up in its head, and errs.
	tableRows = 3

	// A longer request says more about where to look, so it earns more code, up to wordsBytes.
	wordsBytes, leastWordsBytes, bytesPerRequestByte = 12000, 1500, 50
	// followUpBytes is the size below which a later message is taken to be about the code already at hand.
	followUpBytes = 120

	// A repository with more than bigRepository source files gets a map.
	bigRepository, mapBytes = 30, 2000
)

// fromWords gathers the code that a request is about.
func (b *Brief) fromWords(ctx context.Context, request string) (m message) {
	b.forgetShown()
	listed, _ := b.set().Workspace.Files(ctx, mostListed)
	sources := slices.DeleteFunc(slices.Clone(listed), func(file string) bool { return !index.IsSource(file) })
	first := len(b.Window.Recorder.Turns()) == 1
	if b.fenced() {
		b.quoteFiles(&m, b.filesOf(ctx, request, listed, sources), agent.NamesIn(request))
		if len(b.Files) > 0 || len(agent.FilesIn(request)) > 0 && len(request) < followUpBytes {
			return m
		}
	}
	if first || len(request) >= followUpBytes || len(agent.NamesIn(request)) > 0 || agent.AboutFault(request) {
		b.quoteMatches(ctx, &m, request)
	}
	if first && !b.fenced() && len(sources) > bigRepository {
		// It fails only when cancelled.
		outline, _ := b.set().Definitions().Map(ctx, b.Window.BriefBudget(wordsBytes)*mapBytes/wordsBytes)
		m.add("The most used files and definitions:\n"+textutil.CodeBlock("", outline), "a map of the repository")
	}
	return m
}

// quoteMatches adds the index's best matches, but for those that the model has already.
func (b *Brief) quoteMatches(ctx context.Context, m *message, request string) {
	spans, _ := b.set().Definitions().Search(ctx, request) // it fails only when cancelled
	spans = slices.DeleteFunc(spans, func(span index.Span) bool { return slices.Contains(b.Files, span.Path) })
	const lead = "Code that may bear on this, the best match first:\n\n"
	room := b.Window.BriefBudget(min(wordsBytes, leastWordsBytes+bytesPerRequestByte*len(request))) - len(lead)
	text, shown := index.Quote(b.read, spans, room)
	given := b.noteShown(shown)
	if text != "" && !b.inView(text) {
		m.add(lead+text, given...)
	}
}

func (b *Brief) inView(text string) bool {
	return slices.ContainsFunc(b.Window.Recorder.View.Messages, func(m llm.Message) bool {
		return strings.Contains(m.Content, text)
	})
}

// filesOf returns the files that a model without tools needs: those that a short request names, or that define and use
// its names.
func (b *Brief) filesOf(ctx context.Context, request string, listed, sources []string) []string {
	files := among(listed, agent.FilesIn(request))
	switch {
	case len(files)+len(b.Attached) > 0 && (len(request) < reportBytes || len(sources) <= mostFiles):
		return files
	case len(request) < reportBytes:
		files = b.holding(ctx, agent.NamesIn(request))
	default:
		files = nil
	}
	if len(files) == 0 && len(sources) <= mostFiles && agent.AboutFault(request) {
		return sources
	}
	return files
}

// reportBytes is the size from which a request is a report, which names much that it is not about.
const reportBytes = 400

// quoteFiles adds files, or of long ones the parts that names point at.
func (b *Brief) quoteFiles(m *message, files, names []string) {
	var fresh []string
	for _, file := range files {
		// A link may lead to a file that is ignored.
		if b.set().Workspace.Resolve(file) == file && len(b.Files)+len(fresh) < mostFiles &&
			!slices.Contains(b.Files, file) && !slices.Contains(fresh, file) {
			fresh = append(fresh, file)
		}
	}
	for _, file := range fresh {
		text, err := b.read(file)
		if err != nil {
			continue // not text
		}
		title, text := b.excerpt(file, text, names)
		quoted, _ := b.Window.Prompt.Quote(title, text, len(fresh))
		b.Named = append(b.Named, file)
		b.noteLines(file, linesIn(quoted, b.read, file))
		// A new try starts from the bare request, and needs them again.
		if b.Fixing || !b.inView(quoted) {
			m.add(quoted, title)
		}
	}
}

// linesIn returns the numbers of a file's lines that a text has.
func linesIn(text string, read func(string) (string, error), file string) (numbers []int) {
	has := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		has[line] = true
	}
	whole, _ := read(file) // it was just read
	for i, line := range strings.Split(whole, "\n") {
		if has[line] {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func (b *Brief) excerpt(file, text string, names []string) (title, shown string) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if slices.Contains([]string{".csv", ".tsv", ".jsonl"}, path.Ext(file)) && len(lines) > 1 {
		b.Table = file
		return fmt.Sprintf("%s (only its start; read it with pandas)", file),
			textutil.JoinLines(lines[:min(tableRows, len(lines)-1)]...)
	}
	stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == stem })
	if part := focus(lines, names); part != "" && len(part) < len(text)*2/3 {
		return file + " (in part)", part
	}
	return file, text
}

// among returns the listed files that names stand for. A name without its folder must be of just one.
func among(listed, names []string) (files []string) {
	for _, name := range names {
		same := slices.DeleteFunc(slices.Clone(listed), func(file string) bool {
			return !strings.HasSuffix("/"+file, "/"+name)
		})
		if slices.Contains(same, name) {
			files = append(files, name)
		} else if len(same) == 1 {
			files = append(files, same[0])
		}
	}
	return files
}

// holding returns the source files that define names, and then those that use them. It is empty if they are too many.
func (b *Brief) holding(ctx context.Context, names []string) (files []string) {
	var defined []string
	for _, name := range names {
		spans, _ := b.set().Definitions().Defining(ctx, name) // it fails only when cancelled
		for _, span := range spans {
			files, defined = append(files, span.Path), append(defined, regexp.QuoteMeta(name))
		}
	}
	if len(files) == 0 {
		return nil
	}
	// What cannot be searched is only not shown.
	found, _ := b.set().Workspace.Search(ctx, workspace.Query{
		Pattern: `\b(` + strings.Join(defined, "|") + `)\b`, Limit: 2000,
	})
	for _, match := range found.Matches {
		if index.IsSource(match.Path) || index.IsTest(match.Path) {
			files = append(files, match.Path)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(files)))) > mostFiles {
		return nil
	}
	return files
}
