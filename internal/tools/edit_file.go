package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sandpiper/internal/textutil"
)

var editFile = &builtIn{
	name:        "edit_file",
	description: "Change a file that you have read: replace one piece of its text.",
	place:       HostWrites, source: "new", prepare: prepareEdit,
	params: []param{
		pathParam,
		{
			name: "old", description: "exact text, found once in the file", blankOK: true, aliases: []string{
				"oldstring", "oldstr", "oldtext", "oldcontent", "search", "find",
			},
		},
		{
			name: "new", description: "text to put in its place", blankOK: true, aliases: []string{
				"newstring", "newstr", "newtext", "newcontent", "replace", "replacement",
			},
		},
		{
			name: "all", description: "replace every match", boolean: true, optional: true,
			aliases: []string{"replaceall", "global"},
		},
	},
	aliases: []string{"edit", "replace", "strreplace", "replaceinfile", "searchreplace"},
}

func prepareEdit(_ context.Context, s *Set, args arguments) (*Call, error) {
	file, err := openTarget(s, args.text("path"))
	if err != nil {
		return nil, err
	}
	if !file.exists {
		return nil, fmt.Errorf("%w To create it, use write_file", missing(s, file.name))
	}
	if err := file.restore(s, args, "old", "new"); err != nil {
		return nil, err
	}
	var notes []string
	old, new, all := args.text("old"), args.text("new"), args.flag("all")
	data, places, err := replace(file, old, new, all)
	if errors.Is(err, ErrTextNotFound) && !s.Exact && strings.Contains(old, `\n`) {
		repaired := arguments{"old": old, "new": new}
		notes = repairLineBreaks(s, repaired, "old", "#")
		repairLineBreaks(s, repaired, "new", "#")
		if again, n, fault := replace(file, repaired.text("old"), repaired.text("new"), all); fault == nil {
			data, places, err, args["old"], args["new"] = again, n, nil, repaired["old"], repaired["new"]
		}
	}
	// This error quotes the nearest lines, so it is made from the redacted file: part of a secret would be missed.
	if errors.Is(err, ErrTextNotFound) {
		if hidden := s.Redactor.Text(file.view); hidden != file.view {
			_, _, err = ReplaceText([]byte(hidden), s.Redactor.Text(old), s.Redactor.Text(new), false)
			if err == nil {
				err = errors.New("old does not match exactly one place; reread the file and quote whole lines")
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.name, err)
	}
	c, err := file.changeTo(s, data)
	if err != nil {
		return nil, err
	}
	call := c.call(s, func() { s.seen.edited(c.name, c.before, c.after) })
	call.Card.Notes = append(notes, call.Card.Notes...)
	if all {
		call.note("replaces " + textutil.Count(places, "place"))
	}
	return call, nil
}

// replace edits inside the cells of a notebook, and its JSON only for an old that no cell has.
func replace(file target, old, new string, all bool) (data []byte, places int, err error) {
	cells := ParseNotebook(file.name, file.text)
	if cells == nil {
		return ReplaceText(file.data, old, new, all)
	}
	text, places, err := cells.Replace(old, new, all)
	if errors.Is(err, ErrTextNotFound) && strings.Contains(old, `"`) && strings.Contains(file.text, old) {
		return ReplaceText(file.data, old, new, all)
	}
	if err != nil {
		return nil, 0, err
	}
	return RewriteText(file.data, text), places, nil
}
