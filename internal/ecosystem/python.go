package ecosystem

import "io/fs"

// python covers pytest and unittest, and so Django. Its hooks start in python/sitecustomize.py.
type python struct{}

func (python) Hooks() Hooks {
	// The wrappers put the folder back after a command such as `PYTHONPATH=src pytest`.
	const setup = `case ":$PYTHONPATH:" in *":$SANDPIPER_TESTS/python:"*) ;; ` +
		`*) export PYTHONPATH="$SANDPIPER_TESTS/python${PYTHONPATH:+:$PYTHONPATH}" ;; esac`
	return Hooks{
		Folder: "python", Setup: setup, Wrapper: setup,
		Programs: []string{"python", "python3", "pytest", "coverage", "uv"},
	}
}

func (python) Results(report []byte, _ fs.FS) []TestResult { return readRecords(report) }
