package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandpiper/internal/outline"
)

var readFile = &builtIn{
	name:        "read_file",
	description: "Read a file or image, or list a folder. Do this first to fix or change a file.",
	place:       HostReads, prepare: prepareRead,
	params: []param{
		pathParam,
		{
			name: "offset", description: "first line; omit to start at the top", integer: true, optional: true,
			aliases: []string{"start", "startline", "linestart"},
		},
		{
			name: "limit", description: "most lines; omit to read the whole file", integer: true, optional: true,
			aliases: []string{"lines", "maxlines", "numlines"},
		},
	},
	aliases: []string{"read", "cat", "view", "viewfile", "openfile", "ls", "listdir", "listdirectory", "listfiles"},
}

func prepareRead(_ context.Context, s *Set, args arguments) (*Call, error) {
	name, offset, limit := args.text("path"), max(args.integer("offset"), 1), args.integer("limit")
	call := &Call{}
	read := func(context.Context, Env) (Document, error) { return s.Read(name) }
	switch rel, err := s.Workspace.Clean(name); {
	case err == nil:
		name, call.Path = rel, s.Workspace.Resolve(rel)
		if isOnlyInSandbox(s, rel) {
			call.Card.Notes = []string{"read in the sandbox, not on your machine"}
			read = func(ctx context.Context, env Env) (Document, error) {
				return readInSandbox(ctx, s, env, "/workspace/"+rel)
			}
		}
	case strings.HasPrefix(name, outputPath):
		read = func(_ context.Context, env Env) (Document, error) { return keptOutput(env.Folder, name) }
	case strings.HasPrefix(name, jobsPath):
		return prepareReadJob(s, name)
	case strings.HasPrefix(name, skillsPath):
	case path.IsAbs(name) && !strings.ContainsRune(name, 0):
		call.Card.Notes = []string{"read in the sandbox, not on your machine"}
		read = func(ctx context.Context, env Env) (Document, error) { return readInSandbox(ctx, s, env, name) }
	default:
		return nil, err
	}
	call.Card.Summary = name
	if offset > 1 {
		call.Card.Summary += fmt.Sprintf(":%d", offset)
	}
	call.run = func(ctx context.Context, env Env) Output {
		doc, err := read(ctx, env)
		if image, ok := errors.AsType[*imageError](err); ok {
			return showImage(image, env)
		}
		if err != nil {
			return failure(err)
		}
		// Redaction comes first, since half a secret no longer looks like one.
		text := s.Redactor.Text(doc.Text)
		shown, last, err := page(name, text, offset, limit, env.Budget)
		if err != nil {
			return failure(err)
		}
		out := Output{Shown: shown, ModelText: shown, markRead: func() { s.seen.read(name, text, offset, last) }}
		if doc.Caveat != "" {
			out.Notes = []string{doc.Caveat}
		}
		return out
	}
	return call, nil
}

func keptOutput(folder, name string) (Document, error) {
	data, err := os.ReadFile(filepath.Join(folder, filepath.Base(name)+".txt"))
	if err != nil {
		return Document{}, fmt.Errorf("no output is kept as %s; use the path that the call's result gave", name)
	}
	return Document{Text: string(data)}, nil
}

// page gives the model as many of the lines as fit, says how to get the rest, and returns the number of the last.
// Lines carry no numbers, which small models copy into their edits.
func page(name, text string, offset, limit, budget int) (shown string, last int, err error) {
	if text == "" {
		return "(the file is empty)", 0, nil
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if offset > len(lines) {
		return "", 0, fmt.Errorf("offset %d is past the last line, %d", offset, len(lines))
	}
	var out strings.Builder
	if offset == 1 && (limit == 0 || limit >= len(lines)) && len(text) > budget+1 {
		out.WriteString(outlineOf(name, text, budget/3))
	}
	last = offset - 1
	for _, line := range lines[last:] {
		if limit > 0 && last-offset+1 == limit || last >= offset && out.Len()+len(line) > budget {
			break
		}
		if room := budget - out.Len(); len(line) > room {
			line = fmt.Sprintf("%s [the line goes on for %d bytes; use a script for the rest]", head(line, room),
				len(line)-room)
		}
		out.WriteString(line + "\n")
		last++
	}
	switch {
	case last < len(lines):
		fmt.Fprintf(&out, "[lines %d–%d of %d; read on with offset %d]", offset, last, len(lines), last+1)
	case offset > 1:
		fmt.Fprintf(&out, "[lines %d–%d of %d]", offset, last, len(lines))
	}
	return out.String(), last, nil
}

// outlineOf lists a file's definitions within budget. To fit, it drops the inner ones, and then picks evenly
// from the rest, so that it still spans the file.
func outlineOf(name, text string, budget int) string {
	all := outline.Entries(name, text)
	if len(all) == 0 {
		return ""
	}
	row := func(d outline.Entry) string {
		return fmt.Sprintf("%d %s%s\n", d.Line, strings.Repeat(" ", d.Depth), head(d.Title, 80))
	}
	size := func(list []outline.Entry) (n int) {
		for _, d := range list {
			n += len(row(d))
		}
		return n
	}
	list := all
	// A file that is one class has nothing to show but what is inside it.
	top := slices.DeleteFunc(slices.Clone(all), func(d outline.Entry) bool { return d.Depth > 0 })
	if size(all) > budget && size(top) > budget/3 {
		list = top
	}
	var rows []string
	for part := range slices.Chunk(list, size(list)/max(budget, 1)+1) {
		rows = append(rows, row(part[0]))
	}
	title := "[outline, by line]\n"
	if len(rows) < len(all) {
		title = fmt.Sprintf("[outline, by line: %d of %d definitions]\n", len(rows), len(all))
	}
	return title + strings.Join(rows, "") + "[the file starts]\n"
}
