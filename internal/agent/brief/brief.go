// Package brief does the looking around for a small model: it sends the failing check, and the files
// that the check and the request point at, along with the request.
package brief

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/agent/check"
	"sandpiper/internal/agent/intent"
	"sandpiper/internal/agent/window"
	"sandpiper/internal/conversation/events"
	"sandpiper/internal/text/outline"
	"sandpiper/internal/text/prose"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

const (
	mostFiles = 4
	// mostListed bounds the files that a name is looked for among.
	mostListed = 5000
	// tableRows is how much of a table is shown. Given all of it, a small model adds it up in its head, and errs.
	tableRows = 3
)

const (
	// MendWithBlock asks a model that writes code blocks for a fix.
	MendWithBlock = "Say in one sentence what the bug is. Then write the corrected function in a code block, without its docstring."
	mendWithCall  = "Find the bug, and fix it with edit_file."
)

// Brief is what a small model is given for one turn.
type Brief struct {
	Prompt *window.Prompt
	// Check is nil when nothing may run.
	Check *check.Review
	// Files are those that the model has been shown, at first the attached ones, and Mending is set when it was given a failure.
	Files   []string
	Mending bool
	// Table is a file of data of which it has seen only the start.
	Table string
}

// Send runs the check if the request is about it, and tells the model what it needs.
func (b *Brief) Send(ctx context.Context, turn *agent.Turn) (err error) {
	var failure *check.Failure
	if b.Check != nil {
		if failure, err = b.Check.BeforeStart(ctx, turn); err != nil {
			return err
		}
	}
	attached := slices.Clone(b.Files)
	listed, _ := b.Prompt.Set.Workspace.Files(ctx, mostListed)
	names := intent.Names(turn.Request)
	files := slices.Concat(attached, among(listed, intent.Files(turn.Request)))
	names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(strings.Join(files, " "), name+".") })
	if len(files) == 0 {
		files = b.holding(ctx, names)
	}
	if b.Mending = failure != nil; b.Mending {
		called := intent.Names(failure.Text)
		names = append(names, called...)
		files = append(files, b.pointedAt(ctx, listed, *failure, called)...)
	}
	if sources := slices.DeleteFunc(listed, isNotSource); len(files) == 0 && len(sources) <= mostFiles && intent.AboutFault(turn.Request) {
		files = sources
	}
	for _, file := range files {
		if len(b.Files) < max(mostFiles, len(attached)) && !slices.Contains(b.Files, file) {
			b.Files = append(b.Files, file)
		}
	}
	parts := b.quote(slices.DeleteFunc(slices.Clone(b.Files), func(file string) bool { return slices.Contains(attached, file) }), names)
	if b.Mending {
		ask := mendWithCall
		if b.Prompt.Model.Profile.Fenced() {
			ask = MendWithBlock
		}
		parts = append(parts, b.Check.Describe(*failure), ask)
	}
	if len(parts) > 0 {
		b.Prompt.Recorder.Record(events.Told{Text: strings.Join(parts, "\n\n"), Plain: true})
	}
	return nil
}

// quote writes out the files, or of long ones the parts that names point at, and tells the user which.
func (b *Brief) quote(files, names []string) (parts []string) {
	var given []string
	recorder := b.Prompt.Recorder
	for _, file := range files {
		text, err := b.Prompt.Set.Text(file)
		if err != nil {
			continue // not text
		}
		title, text := excerpt(file, b.Prompt.Set.Redactor.Text(text), names)
		quoted, _ := b.Prompt.Quote(title, text, len(files))
		if !slices.ContainsFunc(recorder.View.Messages, func(m llm.Message) bool { return strings.Contains(m.Content, quoted) }) {
			parts, given = append(parts, quoted), append(given, title)
		}
		if isTable(file) && title != file {
			b.Table = file
		}
	}
	if len(given) > 0 {
		recorder.Notice(events.Info, "The model was given %s.", strings.Join(given, ", "))
	}
	return parts
}

func isTable(file string) bool {
	return slices.Contains([]string{".csv", ".tsv", ".jsonl"}, path.Ext(file))
}

func excerpt(file, text string, names []string) (title, shown string) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if isTable(file) && len(lines) > 1 {
		return fmt.Sprintf("%s (only its start; read it with pandas)", file), prose.Lines(lines[:min(tableRows, len(lines)-1)]...)
	}
	if part := focus(lines, names); part != "" && len(part) < len(text)*2/3 {
		return file + " (in part)", part
	}
	return file, text
}

// among returns the listed files that names stand for. A name without its folder must be of just one.
func among(listed, names []string) (files []string) {
	for _, name := range names {
		same := slices.DeleteFunc(slices.Clone(listed), func(file string) bool { return !strings.HasSuffix("/"+file, "/"+name) })
		if slices.Contains(same, name) {
			files = append(files, name)
		} else if len(same) == 1 {
			files = append(files, same[0])
		}
	}
	return files
}

// pointedAt returns the code that a failure passes through or calls, or else that its test does.
func (b *Brief) pointedAt(ctx context.Context, listed []string, failure check.Failure, called []string) []string {
	mentioned := among(listed, intent.Files(failure.Text))
	files := slices.DeleteFunc(slices.Clone(mentioned), isNotSource)
	slices.Reverse(files) // a traceback ends where it went wrong
	if files = append(files, b.defining(ctx, called)...); len(files) > 0 || len(mentioned) == 0 {
		return files
	}
	test, _ := b.Prompt.Set.Text(mentioned[0])
	return b.defining(ctx, intent.Names(test))
}

// holding returns the files that define names, and then those that use them.
func (b *Brief) holding(ctx context.Context, names []string) []string {
	files := b.defining(ctx, names)
	if len(files) > 0 {
		for _, match := range b.search(ctx, names) {
			files = append(files, match.Path)
		}
	}
	return files
}

func (b *Brief) defining(ctx context.Context, names []string) (files []string) {
	for _, match := range b.search(ctx, names) {
		defined := outline.Name(match.Text, "")
		if before, _, assigns := strings.Cut(match.Text, " = "); assigns && defined == "" {
			defined = before
		}
		if slices.Contains(names, defined) && !isNotSource(match.Path) {
			files = append(files, match.Path)
		}
	}
	return files
}

func (b *Brief) search(ctx context.Context, names []string) []workspace.Match {
	if len(names) == 0 {
		return nil
	}
	var quoted []string
	for _, name := range names[:min(len(names), 20)] {
		quoted = append(quoted, regexp.QuoteMeta(name))
	}
	// What cannot be searched is only not shown.
	found, _ := b.Prompt.Set.Workspace.Search(ctx, workspace.Query{Pattern: `\b(` + strings.Join(quoted, "|") + `)\b`, Limit: 2000})
	return found.Matches
}

func isNotSource(file string) bool {
	return check.IsTest(file) || !slices.Contains(strings.Fields(".py .js .mjs .cjs .jsx .ts .tsx .go .rs .java .kt .c .h .cc .cpp .hpp .cs .rb .php .swift .lua .sh"), path.Ext(file))
}
