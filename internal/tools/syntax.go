package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
	"time"

	"sandpiper/sandbox"
)

// syntaxError returns the first syntax error of a Python, Go or JSON file.
func (s *Set) syntaxError(ctx context.Context, name, text string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		if _, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution); err != nil {
			return "line " + err.Error()
		}
	case ".json":
		var fault *json.SyntaxError
		if !takesComments(name) && errors.As(json.Unmarshal([]byte(text), new(json.RawMessage)), &fault) {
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

// takesComments knows the .json files that are not strict JSON. Told of an error there, a model would delete the comments.
func takesComments(name string) bool {
	return path.Base(path.Dir(name)) == ".vscode" || slices.ContainsFunc([]string{"tsconfig", "jsconfig", "devcontainer", "eslintrc"}, func(start string) bool {
		return strings.HasPrefix(strings.TrimPrefix(path.Base(name), "."), start)
	})
}
