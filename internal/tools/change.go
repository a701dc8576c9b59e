package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"unicode/utf8"

	"sandpiper/internal/textutil"
	"sandpiper/internal/workspace"
)

// target is a file that a call is to write, as it was when the card was made.
type target struct {
	name   string
	exists bool
	data   []byte
	// text is data decoded, and view is what the model reads for it.
	text, view string
}

func openTarget(s *Set, name string) (target, error) {
	name, err := s.Workspace.Clean(name)
	if err == nil {
		err = s.Workspace.CheckWrite(name)
	}
	if err != nil {
		return target{}, err
	}
	file := target{name: name}
	file.data, err = load(s, name)
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return file, err
	}
	file.text, file.exists = DecodeForEdit(file.data)
	if !file.exists {
		return file, notText(name, file.data)
	}
	file.view = view(name, file.text)
	return file, nil
}

// restore puts the file's real values in place of the placeholders that the model was shown.
func (file target) restore(s *Set, args arguments, names ...string) error {
	for _, name := range names {
		text, err := s.Redactor.Restore(args.text(name), file.view)
		if err != nil {
			return err
		}
		args[name] = text
	}
	return nil
}

// Conceal redacts a piece of the file that call writes. Some secrets can be recognised only within the whole file.
func (s *Set) Conceal(call *Call, text string) string { return s.Redactor.Piece(text, call.replaces) }

// change is a file's new content, checked and ready to be a call.
type change struct {
	target
	newData []byte
	newText string
	// before and after are both versions as the model would read them, redacted.
	before, after string
}

func (file target) changeTo(s *Set, data []byte) (change, error) {
	text, ok := DecodeForEdit(data)
	if !ok {
		text = string(data)
	}
	mustBeNotebook := strings.EqualFold(path.Ext(file.name), ".ipynb") &&
		(!file.exists || ParseNotebook(file.name, file.text) != nil)
	if mustBeNotebook && ParseNotebook(file.name, text) == nil {
		return change{}, fmt.Errorf(`%s would not be a notebook, which is JSON with a list of "cells"; `+
			`use edit_file inside a cell, or a script`, file.name)
	}
	c := change{
		target: file, newData: data, newText: text, before: s.Redactor.Text(file.view),
		after: s.Redactor.Text(view(file.name, text)),
	}
	return c, checkWhole(s, c.before, c.after)
}

// call returns the call that makes the change, and then runs written.
func (c change) call(s *Set, written func()) *Call {
	call := &Call{
		Card: Card{Summary: c.name, Language: path.Base(c.name), Creates: !c.exists}, Writes: []string{c.name},
		Path: c.name, replaces: c.view,
	}
	call.Card.Diff, _, _ = workspace.Diff(c.text, c.newText)
	if !c.exists {
		call.Card.Notes = []string{"new file"}
	}
	autorun := workspace.NewAutorunFinder(s.Workspace.Dir()).Why(c.name, false)
	call.Card.Warning = cmp.Or(autorun, workspace.NewScripts(c.name, c.data, c.newData))
	if call.Card.Warning != "" {
		call.Path = ""
	}
	if others, kept := s.Workspace.OtherNames(c.name); kept {
		call.Card.Notes = append(call.Card.Notes,
			"hard-linked, so it also changes under "+textutil.Count(others, "other name"))
		call.Path = ""
	} else if others > 0 {
		call.Card.Notes = append(call.Card.Notes, "hard-linked to a file that is protected or outside the "+
			"workspace; the link is broken, and the other file stays as it is")
	}
	if !utf8.ValidString(c.text) {
		call.note(c.name + " is not UTF-8; its other bytes stay as they are")
	}
	// The diff is of the text alone.
	if before, after := FileForm(c.data), FileForm(c.newData); before != after {
		note := "saved as " + after
		if len(c.data) > 0 {
			note += "; it was " + before
		}
		call.Card.Notes = append(call.Card.Notes, note)
	}
	call.run = func(ctx context.Context, _ Env) Output {
		now, err := openTarget(s, c.name)
		if err == nil && (now.exists != c.exists || !bytes.Equal(now.data, c.data)) {
			err = fmt.Errorf("%s changed after this call was shown, so nothing was written; read it again", c.name)
		}
		if err == nil {
			err = s.Workspace.WriteFile(c.name, c.newData)
		}
		if err != nil {
			return failure(err)
		}
		written()
		out := Output{ModelText: "Wrote " + c.name + "."}
		if fault := syntaxError(ctx, s, c.name, strings.ToValidUTF8(c.newText, "_")); fault != "" {
			out.Notes = []string{fmt.Sprintf("%s now has a syntax error: %s", c.name, s.Conceal(call, fault))}
		}
		return out
	}
	return call
}
