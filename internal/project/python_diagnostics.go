package project

import (
	"io/fs"
	"path"
)

// ruffSigns are the files that show a project to use ruff, each with the text that it must hold.
var ruffSigns = [][2]string{
	{"ruff.toml", ""}, {".ruff.toml", ""}, {"pyproject.toml", "ruff"}, {".pre-commit-config.yaml", "ruff"},
	{"requirements.txt", "ruff"}, {"requirements-dev.txt", "ruff"},
}

// Diagnostics runs ruff from the top, since it finds each file's settings itself. Those may turn fixes on.
func (python) Diagnostics(files fs.FS, changed string) []Linter {
	if ext := path.Ext(changed); ext != ".py" && ext != ".pyi" {
		return nil
	}
	for _, sign := range ruffSigns {
		if _, found := nearestWith(files, changed, sign[0], sign[1]); found {
			const command = "ruff check --no-fix --no-cache --force-exclude --output-format concise {files}"
			return []Linter{linterIn(".", command, ".venv/bin/"+command)}
		}
	}
	return nil
}
