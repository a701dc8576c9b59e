package smallmodel

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/agent"
	"sandpiper/internal/locate"
	"sandpiper/internal/outline"
)

// action is what a block stands for: code to run with a tool, or new text for a file.
type action struct {
	tool, file, text string
	// merged is set when text holds all of the file that the block did not replace.
	merged bool
	// dropped counts the block's statements that were left out.
	dropped int
	// unplaced is set when it is unclear where the block goes. text is then the file as it was.
	unplaced bool
	// partial is set when the block left out lines of the file, and kept names the definitions and keys among them.
	partial bool
	kept    []string
	// originals are the definitions that the block repeats under new names.
	originals []string
}

// reader works out what the blocks of a reply stand for. The request helps to find a block's file and its place there.
// It never decides whether a block is an edit, or what is deleted.
type reader struct {
	request string
	// files are those that the model was shown or has written.
	files []string
	// text returns a file as the model knows it.
	text func(file string) (text string, exists bool)
	// mayCompute is set unless the model was asked for a fix: a block that prints may then be meant to find an answer.
	mayCompute bool
	// unseen, when set, reports whether a line of a file was left out of what the model was shown.
	unseen func(file, line string) bool
	// focus, when set, is the suspect that the model was asked to fix.
	focus *locate.Focus
	// renames are the definitions that give way to their copies.
	renames []string
}

// prints reports whether the action is a run whose output the model should see before it goes on.
func (a action) prints() bool {
	silent := []string{"", "#", "mkdir", "mv", "cp", "rm", "touch", "chmod"}
	for line := range strings.Lines(strings.ReplaceAll(a.text, "&&", "\n")) {
		command, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.Contains(silent, command) {
			return a.file == ""
		}
	}
	return false
}

// actions turns blocks into runs, and at most one write a file. They end at a run that prints:
// what comes after that was written without its output.
func (r reader) actions(blocks []block) []action {
	actions := r.read(blocks)
	r.renames = r.renamed(actions)
	if len(r.renames) > 0 {
		return r.read(blocks)
	}
	return actions
}

func (r reader) read(blocks []block) (actions []action) {
	for _, b := range blocks {
		next, ok := r.action(b, actions)
		if !ok {
			continue
		}
		earlier := slices.IndexFunc(actions, func(a action) bool { return a.file != "" && a.file == next.file })
		if earlier >= 0 {
			next.merged = next.merged && actions[earlier].merged
			actions[earlier] = next
			continue
		}
		actions = append(actions, next)
		if next.prints() {
			break
		}
	}
	return actions
}

// action works out what one block stands for, after the actions of the blocks before it.
func (r reader) action(b block, earlier []action) (_ action, ok bool) {
	textOf := func(file string) string {
		text, _ := r.text(file)
		for _, a := range earlier {
			if a.file == file {
				text = a.text
			}
		}
		return text
	}
	if write, ok := r.spliced(b, textOf); ok && !r.computes(b) {
		return write, true
	}
	file := r.target(b)
	if file == "" {
		return b.run()
	}
	old := textOf(file)
	write, ok := r.edit(b, file, old)
	if (!ok || write.text == old) && len(earlier) == 0 && r.computes(b) {
		return b.run()
	}
	return write, ok
}

// computes reports whether a block has the form in which the model is told to work out an answer.
func (r reader) computes(b block) bool {
	prints := strings.Contains(singleSpaced(sourceOf(b.code).statements()), "print(")
	return r.mayCompute && b.label == "" && b.isPython() && prints
}

// edit works out what a block does to a file. It is no edit if it has no place there and may be an example.
func (r reader) edit(b block, file, old string) (write action, ok bool) {
	write = action{tool: "write_file", file: file, text: b.code}
	switch {
	case b.isDiffOf(file):
		write.text, ok = applyDiff(old, b.code)
		write.merged = true
	case b.whole || strings.TrimSpace(old) == "":
		return write, true
	case !isMarkdownFile(file) && len(sourceOf(old).definitions()) > 0:
		m := r.merger(b, old)
		m.merge()
		if !m.placed {
			return write, false
		}
		write.text, write.dropped, write.originals = m.file.String(), m.dropped, m.originals
		write.merged, ok = true, true
	default:
		var whole bool
		write.text, whole, ok = mergeText(b, file, old)
		write.merged = !whole
	}
	if !ok {
		write.text, write.merged, write.unplaced = old, true, true
		return write, b.label != "" || b.language != "" && resembles(old, b.code)
	}
	if !strings.HasSuffix(old, "\n") {
		write.text = strings.TrimSuffix(write.text, "\n")
	}
	if write.merged && !b.isDiffOf(file) {
		write.partial = !hasAll(nonBlank(sourceOf(b.code)), nonBlank(sourceOf(write.text)))
		write.kept = leftOut(sourceOf(write.text), b.code)
	}
	return write, true
}

// mergeText puts a block into a file that has no definitions. whole is set if the block replaces all of it.
func mergeText(b block, file, old string) (text string, whole, ok bool) {
	if path.Ext(file) == ".json" && json.Valid([]byte(old)) {
		return mergeJSON(old, b.code)
	}
	m := lineMerger{file: sourceOf(old), given: sourceOf(b.code), keyed: !isMarkdownFile(file)}
	// A line for a file of one line is its new content, unless each has a key of its own.
	oneLine := b.label != "" && len(nonBlank(m.file)) == 1 && len(nonBlank(m.given)) == 1 && !isSettings(m.file)
	if oneLine || hasAll(nonBlank(m.given), nonBlank(m.file)) {
		return b.code, true, true
	}
	merged, ok := m.merge()
	if !ok && m.isWhole() {
		return b.code, true, true
	}
	if !ok && (b.label != "" || b.language != "") {
		merged, ok = m.appendSettings()
	}
	return merged.String(), false, ok
}

// leftOut names the definitions, decorators and keys of a file that code does not define or set.
func leftOut(file source, code string) (names []string) {
	seen := map[string]bool{}
	for _, name := range sourceOf(code).names() {
		seen[name] = true
	}
	for _, name := range file.names() {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func (r reader) merger(b block, file string) *merger {
	named := agent.WordsIn(r.request + " " + b.lead)
	if r.focus != nil {
		named = append(named, agent.WordsIn(r.focus.Name)...)
	}
	return &merger{file: sourceOf(file), given: sourceOf(b.code), named: named, renames: r.renames}
}

// target returns the file that a block is for, if it is for one.
func (r reader) target(b block) string {
	if strings.TrimSpace(b.code) == "" {
		return ""
	}
	// A program that is labelled with the file that it makes is to be run.
	if b.label != "" && (b.suits(b.label) || !b.isShell() && !b.isPython()) {
		return r.resolve(b.label)
	}
	if b.isDiffOf("") {
		return r.patchedFile(b)
	}
	led := filesOfLanguage(b, r.filesIn(b.lead))
	named := filesOfLanguage(b, r.filesIn(r.request))
	known := filesOfLanguage(b, r.files)
	if len(led) == 1 && slices.Contains(known, r.resolve(led[0])) {
		known = []string{r.resolve(led[0])}
	}
	definitions := sourceOf(b.code).definitions()
	for _, file := range known {
		text, _ := r.text(file)
		m := r.merger(b, text)
		replaces := func(p outline.Piece) bool {
			_, isCopy := m.original(p)
			return isCopy || len(m.sameNamed(p, 0, len(m.file))) > 0
		}
		if !b.isShell() && !isMarkdownFile(file) && slices.ContainsFunc(definitions, replaces) {
			return file
		}
	}
	// The helpers of a calculation do not belong in a file that merely happens to be at hand.
	isNamed := func(p outline.Piece) bool { return mentions(r.request, p.Name) }
	if r.computes(b) && len(led)+len(named) == 0 && len(definitions) > 0 && !slices.ContainsFunc(definitions, isNamed) {
		return ""
	}
	if r.focus != nil {
		known = filesOfLanguage(b, []string{r.focus.Path})
	}
	for _, files := range [][]string{led, named, known} {
		if len(files) != 1 {
			continue
		}
		file := r.resolve(files[0])
		text, exists := r.text(file)
		isCommand := b.isShell() && exists && !resembles(b.code, text)
		if !b.uses(file) && !isCommand && (exists && slices.Contains(known, file) || slices.Contains(named, files[0])) {
			return file
		}
	}
	return ""
}

// patchedFile returns the one known file that a diff fits, if there is one.
func (r reader) patchedFile(b block) string {
	fitting := slices.DeleteFunc(slices.Clone(r.files), func(file string) bool {
		text, _ := r.text(file)
		_, ok := applyDiff(text, b.code)
		return !ok
	})
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0]
}

// filesIn returns the files that prose names. One with an ambiguous ending counts only if it exists.
func (r reader) filesIn(prose string) []string {
	return slices.DeleteFunc(agent.FilesIn(prose), func(name string) bool {
		_, exists := r.text(r.resolve(name))
		return hasAmbiguousEnding(name) && !exists
	})
}

func filesOfLanguage(b block, files []string) []string {
	return slices.DeleteFunc(slices.Clone(files),
		func(file string) bool { return !b.suits(file) || !hasKnownEnding(file) })
}

// resolve finds the folder of a file that the model named without it.
func (r reader) resolve(name string) string {
	_, exists := r.text(name)
	i := slices.IndexFunc(r.files, func(file string) bool { return strings.HasSuffix(file, "/"+name) })
	if exists || i < 0 {
		return name
	}
	return r.files[i]
}
