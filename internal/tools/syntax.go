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

	"github.com/pelletier/go-toml/v2"
	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"sandpiper/sandbox"
)

// syntaxError returns the first syntax error of a Python, JavaScript, Go, JSON or TOML file.
func syntaxError(ctx context.Context, s *Set, name, text string) string {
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
	case ".js", ".mjs", ".cjs":
		return javaScriptError(text)
	case ".toml":
		if fault, ok := errors.AsType[*toml.DecodeError](toml.Unmarshal([]byte(text), new(map[string]any))); ok {
			line, _ := fault.Position()
			return fmt.Sprintf("line %d: %s", line, strings.TrimPrefix(fault.Error(), "toml: "))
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

// javaScriptError is silent on JSX and Flow's types, which .js files may hold and the parser does not know.
func javaScriptError(text string) string {
	var last parse.Error
	// A file may be a module, which can import, or CommonJS, which can return.
	// The reading that gets further is the right one.
	for _, commonJS := range []bool{false, true} {
		_, err := js.Parse(parse.NewInputString(text), js.Options{Inline: commonJS})
		fault, ok := errors.AsType[*parse.Error](err)
		if !ok {
			return ""
		}
		if fault.Line > last.Line {
			last = *fault
		}
	}
	tags := strings.Contains(text, "</") || strings.Contains(text, "/>")
	if tags && strings.HasPrefix(last.Message, "unexpected <") || strings.Contains(text, "@flow") {
		return ""
	}
	return fmt.Sprintf("line %d: %s", last.Line, last.Message)
}

// takesComments reports whether a .json file may have comments.
// Told of an error there, a model would delete the comments.
func takesComments(name string) bool {
	starts := []string{"tsconfig", "jsconfig", "devcontainer", "eslintrc"}
	return path.Base(path.Dir(name)) == ".vscode" || slices.ContainsFunc(starts, func(start string) bool {
		return strings.HasPrefix(strings.TrimPrefix(path.Base(name), "."), start)
	})
}
