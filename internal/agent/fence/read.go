package fence

import (
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent/intent"
	"sandpiper/internal/text/outline"
)

// action is what a block stands for: code to run with a tool, or new text for a file.
type action struct {
	tool, file, text string
	// merged is set when text holds all of the file that the block did not replace.
	merged bool
	// dropped counts the block's statements that were left out.
	dropped int
}

// reader works out what the blocks of a reply stand for.
type reader struct {
	request string
	// files are those that the model was shown or has written.
	files []string
	// text returns a file as the model knows it.
	text func(file string) (text string, exists bool)
}

// prints reports whether the action is a run whose output the model should see before it goes on.
func (a action) prints() bool {
	for line := range strings.Lines(strings.ReplaceAll(a.text, "&&", "\n")) {
		if command, _, _ := strings.Cut(strings.TrimSpace(line), " "); !slices.Contains([]string{"", "#", "mkdir", "mv", "cp", "rm", "touch", "chmod"}, command) {
			return a.file == ""
		}
	}
	return false
}

// actions turns blocks into runs, and at most one write a file. They end at a run that prints:
// what comes after that was written without its output.
func (r reader) actions(blocks []block) (actions []action) {
	for _, b := range blocks {
		file := r.target(b)
		if file == "" {
			if run := r.run(b); run.tool != "" {
				if actions = append(actions, run); run.prints() {
					return actions
				}
			}
			continue
		}
		old, exists := r.text(file)
		earlier := slices.IndexFunc(actions, func(a action) bool { return a.file == file })
		if earlier >= 0 {
			old, exists = actions[earlier].text, true
		}
		write := action{tool: "write_file", file: file, text: b.code}
		if exists && strings.TrimSpace(old) != "" {
			var ok bool
			if write, ok = r.edit(b, file, old); !ok {
				continue
			}
		}
		if earlier >= 0 {
			actions[earlier] = write
		} else {
			actions = append(actions, write)
		}
	}
	return actions
}

// edit works out what a block does to a file that has text. It is no edit if it could go anywhere, or may be an example.
func (r reader) edit(b block, file, old string) (write action, ok bool) {
	write = action{tool: "write_file", file: file, text: b.code, merged: true}
	m := r.merger(b, old)
	if len(m.file.definitions()) > 0 {
		m.merge()
		write.text, write.dropped, ok = m.file.String(), m.dropped, m.placed
	} else if changed, isPart := setKeys(m.file, m.given); isPart && len(m.given) < len(m.file) && !m.removes {
		write.text, ok = changed.String(), true
	} else {
		write.merged, ok = false, b.label != "" || isPart || resembles(b.code, old)
	}
	if !strings.HasSuffix(old, "\n") {
		write.text = strings.TrimSuffix(write.text, "\n")
	}
	return write, ok
}

func (r reader) merger(b block, file string) *merger {
	return &merger{file: sourceOf(file), given: sourceOf(b.code), named: intent.Words(r.request + " " + b.lead), removes: intent.Removes(r.request)}
}

// target returns the file that a block is for, if it is for one.
func (r reader) target(b block) string {
	if intent.IsQuestion(r.request) || strings.TrimSpace(b.code) == "" {
		return ""
	}
	// A program that is labelled with the file that it makes is to be run.
	if b.label != "" && (b.suits(b.label) || !b.isShell() && !b.suits(".py")) {
		return r.resolve(b.label)
	}
	code := sourceOf(b.code)
	known := suited(b, r.files)
	if led := suited(b, intent.Files(b.lead)); len(led) == 1 && slices.Contains(known, r.resolve(led[0])) {
		known = []string{r.resolve(led[0])}
	}
	for _, file := range known {
		text, _ := r.text(file)
		m := r.merger(b, text)
		if !b.isShell() && slices.ContainsFunc(code.definitions(), func(p outline.Piece) bool { return len(m.namesakes(p, 0, len(m.file))) > 0 }) {
			return file
		}
	}
	named := suited(b, intent.Files(r.request))
	for _, files := range [][]string{suited(b, intent.Files(b.lead)), named, known} {
		if len(files) != 1 {
			continue
		}
		file := r.resolve(files[0])
		text, exists := r.text(file)
		// Code that names a file works on it or tries it out, and is not its content.
		stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
		uses := strings.Contains(b.code, path.Base(file)) || strings.Contains(b.code, "from "+stem+" import")
		if !uses && (!b.isShell() || !exists || resembles(b.code, text)) && (exists && slices.Contains(known, file) || slices.Contains(named, files[0])) {
			return file
		}
	}
	return ""
}

func suited(b block, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !b.suits(file) || !hasKnownEnding(file) })
}

// resolve finds the folder of a file that the model named without it.
func (r reader) resolve(name string) string {
	if _, exists := r.text(name); !exists {
		if i := slices.IndexFunc(r.files, func(file string) bool { return strings.HasSuffix(file, "/"+name) }); i >= 0 {
			return r.files[i]
		}
	}
	return name
}

// run takes a block for code to run, unless it only defines things.
func (r reader) run(b block) action {
	code := sourceOf(b.code)
	switch {
	case b.isShell() && b.command() != "":
		return action{tool: "bash", text: b.command()}
	case b.language != "" && b.suits(".py") && slices.ContainsFunc(code.pieces(), code.acts):
		return action{tool: "python", text: b.code}
	}
	return action{}
}
