package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strings"
	"time"

	"sandpiper/internal/tools/edit"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

// target is a file as it was when its card was made.
type target struct {
	name   string
	exists bool
	data   []byte
	text   string
}

func (s *Set) target(name string) (target, error) {
	name, err := s.Workspace.Clean(name)
	if err == nil {
		err = s.Workspace.CheckWrite(name)
	}
	if err != nil {
		return target{}, err
	}
	file := target{name: name}
	if file.data, err = s.load(name); errors.Is(err, fs.ErrNotExist) {
		return file, nil
	} else if err != nil {
		return file, err
	}
	file.exists = true
	file.text, err = decode(name, file.data)
	return file, err
}

// restore puts the file's real values in place of the placeholders that the model was shown.
func (s *Set) restore(args arguments, file target, names ...string) error {
	for _, name := range names {
		text, err := s.Redactor.Restore(args.text(name), file.text)
		if err != nil {
			return err
		}
		args[name] = text
	}
	return nil
}

func (s *Set) prepareWrite(_ context.Context, args arguments) (*Call, error) {
	file, err := s.target(args.text("path"))
	if err == nil {
		err = s.restore(args, file, "content")
	}
	if err != nil {
		return nil, err
	}
	data := []byte(args.text("content"))
	if file.exists {
		if data = edit.Rewrite(file.data, args.text("content")); bytes.Equal(data, file.data) {
			return nil, fmt.Errorf("nothing changed: %s already has this content", file.name)
		}
	}
	return s.replacement(file, data), nil
}

func (s *Set) prepareEdit(_ context.Context, args arguments) (*Call, error) {
	file, err := s.target(args.text("path"))
	if err != nil {
		return nil, err
	}
	if !file.exists {
		return nil, fmt.Errorf("%w To create it, use write_file", s.missing(file.name))
	}
	if err := s.restore(args, file, "old", "new"); err != nil {
		return nil, err
	}
	data, err := edit.Replace(file.data, args.text("old"), args.text("new"))
	if err == nil {
		return s.replacement(file, data), nil
	}
	// The error quotes the nearest lines, and a few lines of a secret cannot be told for one afterwards.
	if hidden := s.Redactor.Text(file.text); hidden != file.text {
		if _, err = edit.Replace([]byte(hidden), s.Redactor.Text(args.text("old")), s.Redactor.Text(args.text("new"))); err == nil {
			err = errors.New("old does not match exactly one place; reread the file and quote whole lines")
		}
	}
	return nil, fmt.Errorf("%s: %w", file.name, err)
}

// replacement is the call that gives file the content data.
func (s *Set) replacement(file target, data []byte) *Call {
	text, ok := edit.Decode(data)
	if !ok {
		text = string(data)
	}
	call := &Call{Card: Card{Summary: file.name, Language: path.Base(file.name)}, Writes: []string{file.name}}
	call.Card.Diff, _, _ = workspace.Diff(file.text, text)
	if !file.exists {
		call.Card.Notes = []string{"new file"}
	}
	call.run = func(ctx context.Context, _ Env) Output {
		now, err := s.target(file.name)
		if err == nil && (now.exists != file.exists || !bytes.Equal(now.data, file.data)) {
			err = fmt.Errorf("%s changed after this call was shown, so nothing was written; read it again", file.name)
		}
		if err == nil {
			err = s.Workspace.WriteFile(file.name, data)
		}
		if err != nil {
			return s.failure(err)
		}
		out := Output{Told: "Wrote " + file.name + "."}
		if fault := s.syntaxError(ctx, file.name, text); fault != "" {
			out.Notes = []string{fmt.Sprintf("%s now has a syntax error: %s", file.name, fault)}
		}
		return out
	}
	return call
}

// syntaxError returns the first syntax error of a Python, Go or JSON file.
func (s *Set) syntaxError(ctx context.Context, name, text string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		if _, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution); err != nil {
			return "line " + err.Error()
		}
	case ".json":
		var fault *json.SyntaxError
		if errors.As(json.Unmarshal([]byte(text), new(json.RawMessage)), &fault) {
			return fmt.Sprintf("line %d: %v", strings.Count(text[:fault.Offset], "\n")+1, fault)
		}
	case ".py":
		// The write is done; it need not wait for an image that is still being built.
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		findings, _ := s.Sandbox.Screen(ctx, sandbox.Call{Code: text})
		for _, finding := range findings {
			if finding.Kind == "syntax" {
				return fmt.Sprintf("line %d: %s", finding.Line, finding.Text)
			}
		}
	}
	return ""
}
