// Package codescan reads code without running it and notes what deserves a look. It is advice, not a boundary.
package codescan

import _ "embed"

// PythonSource is the module that screens Python, to be run by the sandbox's own interpreter:
// screen(source, allow_imports) returns a list of dicts with Finding's JSON keys.
//
//go:embed screen.py
var PythonSource string

// Finding is one note on a line of code.
type Finding struct {
	Line int    `json:"line"`
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The kinds of finding, which screen.py shares.
const (
	process    = "process"
	deletes    = "delete"
	writes     = "write"
	network    = "network"
	dynamic    = "dynamic"
	systemPath = "system-path"
	badSyntax  = "syntax"
	notAllowed = "not-allowed"
)
