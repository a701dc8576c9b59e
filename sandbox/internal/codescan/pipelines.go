package codescan

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// recorder gets a pipeline's number, its status and those of its stages. It writes them down if any is not 0,
// and passes the status on. It shares the first line, so that line numbers in errors stay true.
const recorder = `__stages() { [[ ${*:3} != *[1-9]* ]] || echo "$*" >&199; return "$2"; }; `

// Pipelines holds the commands of each watched pipeline.
type Pipelines [][]string

// Watch returns command with a record of the statuses after each pipeline. The shell's own pipefail
// will not do: it stops `yes | head -1 && next`. Conditions are left alone, since a failure there is
// an answer, and so is a script that checks its pipelines itself.
func Watch(command string) (string, Pipelines) {
	if !strings.Contains(command, "|") || len(command) > maxSource || strings.Contains(command, "\r") ||
		strings.Contains(command, "PIPESTATUS") || strings.Contains(command, "pipefail") {
		return command, nil
	}
	parse := func(text string) (*syntax.File, error) {
		return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(shallowReader{strings.NewReader(text)}, "")
	}
	file, err := parse(command)
	if err != nil {
		return command, nil
	}
	var pipelines Pipelines
	var out strings.Builder
	var at uint
	for _, pipe := range pipesIn(file.Stmts...) {
		isHereDocument := func(r *syntax.Redirect) bool { return r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc }
		if slices.ContainsFunc(pipe.Y.Redirs, isHereDocument) {
			continue // nothing can follow the line that ends a here-document
		}
		from, to := pipe.Pos().Offset(), pipe.End().Offset()
		if from < at {
			return command, nil
		}
		fmt.Fprintf(&out, `%s{ %s; __stages %d $? "${PIPESTATUS[@]}"; }`, command[at:from], command[from:to],
			len(pipelines))
		at, pipelines = to, append(pipelines, stages(command, pipe))
	}
	watched := recorder + out.String() + command[at:]
	if _, err := parse(watched); err != nil || pipelines == nil {
		return command, nil
	}
	return watched, pipelines
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// pipesIn returns the pipelines that stmts run for their effect, in the order of the text.
func pipesIn(stmts ...*syntax.Stmt) (pipes []*syntax.BinaryCmd) {
	for _, stmt := range stmts {
		if stmt == nil || stmt.Negated || stmt.Background {
			continue
		}
		var inner []*syntax.Stmt
		switch cmd := stmt.Cmd.(type) {
		case *syntax.BinaryCmd:
			if isPipe(cmd) {
				pipes = append(pipes, cmd)
			} else {
				inner = []*syntax.Stmt{cmd.X, cmd.Y}
			}
		case *syntax.Block:
			inner = cmd.Stmts
		case *syntax.Subshell:
			inner = cmd.Stmts
		case *syntax.TimeClause:
			inner = []*syntax.Stmt{cmd.Stmt}
		case *syntax.ForClause:
			inner = cmd.Do
		case *syntax.WhileClause:
			inner = cmd.Do
		case *syntax.IfClause:
			for ; cmd != nil; cmd = cmd.Else {
				inner = append(inner, cmd.Then...)
			}
		}
		pipes = append(pipes, pipesIn(inner...)...)
	}
	return pipes
}

func stages(command string, pipe *syntax.BinaryCmd) (texts []string) {
	for _, stmt := range []*syntax.Stmt{pipe.X, pipe.Y} {
		if inner, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && isPipe(inner) {
			texts = append(texts, stages(command, inner)...)
			continue
		}
		var node syntax.Node = stmt
		if stmt.Cmd != nil {
			node = stmt.Cmd
		}
		texts = append(texts, shorten(command[node.Pos().Offset():node.End().Offset()], 80))
	}
	return texts
}

// Failures reads the record, which is untrusted, and yields each failed stage but the last of its pipeline.
func (p Pipelines) Failures(record string) iter.Seq2[string, int] {
	return func(yield func(command string, status int) bool) {
		for line := range strings.Lines(record) {
			fields := strings.Fields(line)
			if len(fields) == 0 {
				continue
			}
			n, err := strconv.Atoi(fields[0])
			if err != nil || n < 0 || n >= len(p) || len(fields) != 2+len(p[n]) {
				continue
			}
			for i, command := range p[n][:len(p[n])-1] {
				if status, _ := strconv.ParseUint(fields[2+i], 10, 8); status != 0 && !yield(command, int(status)) {
					return
				}
			}
		}
	}
}
