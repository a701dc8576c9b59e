package tools

import (
	"context"
	"strings"
)

// brief gives the model code that Sandpiper picked for it. It is not among builtIns, so the model cannot call it.
var brief = &builtIn{
	name:  "brief",
	place: HostReads, source: "text", params: []param{{name: "files"}, {name: "text"}},
	prepare: func(_ context.Context, _ *Set, args arguments) (*Call, error) {
		text := args.text("text")
		call := &Call{Card: Card{Summary: args.text("files"), Language: "markdown"}}
		call.run = func(context.Context, Env) Output { return Output{Shown: text, ModelText: text} }
		return call, nil
	},
}

// PrepareBrief returns a read whose card has exactly the text that the model will get of these files.
func (s *Set) PrepareBrief(ctx context.Context, id string, files []string, text string) (*Call, error) {
	return s.prepare(ctx, id, brief, marshal(arguments{"files": strings.Join(files, ", "), "text": text}))
}
