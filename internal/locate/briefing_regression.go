package locate

import (
	"context"
	"path"
	"slices"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/internal/index"
	"sandpiper/internal/outline"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
)

// exampleBytes is how much of an old test a small model gets, to see how tests import the code and are written.
const exampleBytes = 600

// AskForTest words the request for a test that shows a bug. A small model is told the file, and shown how one begins.
func (b *Brief) AskForTest(ctx context.Context) string {
	const askForBoth = "First add a test that fails because of this bug, and leave the old tests as they are. " +
		"Then fix the bug."
	example := b.nearestTest(ctx)
	text, err := b.read(example)
	if !b.fenced() || example == "" || err != nil {
		return askForBoth
	}
	b.Named = nil // they change only once the test is there
	askForFile := "Do not fix the bug yet. Write the new file " + besideTest(example) +
		", with its imports and one short test that calls the code and expects the right result."
	if b.withheld || !b.Window.Model.OnThisMachine() {
		return askForFile
	}
	b.Window.Recorder.Notice(conversation.Info, "The model was given the start of %s.", example)
	return "The test file " + example + " begins:\n" + textutil.CodeBlock("", tools.Head(text, exampleBytes)) + "\n\n" +
		askForFile
}

// nearestTest returns the test that is named after a file which the model was shown, or else the shallowest.
func (b *Brief) nearestTest(ctx context.Context) string {
	tests, _ := b.set().Workspace.Files(ctx, mostListed)
	tests = slices.DeleteFunc(tests, func(file string) bool {
		isHelper := slices.Contains([]string{"conftest.py", "__init__.py"}, path.Base(file))
		return !index.IsTest(file) || !outline.IsCode(file) || isHelper || b.set().Workspace.Resolve(file) != file
	})
	for _, file := range b.Files {
		stem := strings.TrimSuffix(path.Base(file), path.Ext(file))
		i := slices.IndexFunc(tests, func(test string) bool { return strings.Contains(path.Base(test), stem) })
		if i >= 0 {
			return tests[i]
		}
	}
	if len(tests) == 0 {
		return ""
	}
	return tests[0]
}

// besideTest names a new test in a way that the runner of an old one will pick up.
func besideTest(test string) string {
	dir, name := path.Split(test)
	stem, ending, _ := strings.Cut(name, ".")
	if before, ok := strings.CutSuffix(stem, "_test"); ok {
		return dir + before + "_regression_test." + ending
	}
	return dir + stem + "_regression." + ending
}
