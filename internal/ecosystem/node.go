package ecosystem

import "io/fs"

// node covers node:test, tape, Mocha, Jest and Vitest. Its hooks start in node/preload.cjs.
type node struct{}

func (node) Hooks() Hooks {
	// The wrapper puts the option back after a command such as `NODE_OPTIONS=--experimental-vm-modules jest`.
	const setup = `case "$NODE_OPTIONS" in *"$SANDPIPER_TESTS"*) ;; ` +
		`*) export NODE_OPTIONS="--require $SANDPIPER_TESTS/node/preload.cjs $NODE_OPTIONS" ;; esac`
	return Hooks{Folder: "node", Setup: setup, Wrapper: setup, Programs: []string{"node"}}
}

func (node) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }
