package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// prepareCode has code screened, and returns the call that runs it in the sandbox.
func prepareCode(ctx context.Context, s *Set, code sandbox.Call, args arguments) (*Call, error) {
	// The code could write the placeholder over the real secret.
	if hidden := redact.Placeholders(code.Code); len(hidden) > 0 {
		return nil, fmt.Errorf("%s stands for a value that is hidden from you; "+
			"have the code read the value from its file, or use edit_file", hidden[0])
	}
	call := &Call{Card: Card{Summary: headline(code.Code), Language: string(code.Language)}}
	code.Timeout = s.Timeout
	if seconds := args.integer("timeout"); seconds > 0 {
		code.Timeout = time.Duration(seconds) * time.Second
		call.Card.Notes = []string{fmt.Sprintf("timeout %d s", seconds)}
	}
	findings, err := s.Sandbox.Screen(ctx, code)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if writable := s.Sandbox.Info().Writable; len(writable) > 0 {
		call.Card.Notes = append(call.Card.Notes,
			"writes to "+strings.Join(writable, ", ")+" are not listed, and not undoable")
	}
	call.Card.Services = s.Sandbox.Info().Services
	if s.Screen != "off" {
		call.Card.Findings = findings
	}
	call.Refusal = sandbox.Refusal(findings, s.Screen == "block")
	call.run = func(ctx context.Context, env Env) Output { return runCode(ctx, s, call, code, env) }
	return call, nil
}

// prepareModelCode is prepareCode with the timeout capped. A model that asks for more usually means milliseconds.
func prepareModelCode(ctx context.Context, s *Set, code sandbox.Call, args arguments) (*Call, error) {
	asked, most := args.integer("timeout"), int(sandbox.MaxTimeout.Seconds())
	if asked <= most {
		return prepareCode(ctx, s, code, args)
	}
	if s.Exact {
		return nil, fmt.Errorf("timeout is in seconds, and at most %d", most)
	}
	args["timeout"] = json.Number(strconv.Itoa(most))
	call, err := prepareCode(ctx, s, code, args)
	if err == nil {
		call.note(fmt.Sprintf("timeout is in seconds, so %d was capped at %d", asked, most))
	}
	return call, err
}

// headline returns the first line of code that is not blank, an import or a shebang.
func headline(code string) string {
	lines := strings.Split(strings.TrimSpace(code), "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		word, _, _ := strings.Cut(line, " ")
		onlyImports := (word == "import" || word == "from") && !strings.Contains(line, ";")
		return strings.TrimSpace(line) != "" && !onlyImports && !strings.HasPrefix(line, "#!")
	})
	line := strings.TrimSpace(lines[max(i, 0)])
	if len(line) > 200 || len(lines) > 1 {
		return head(line, 200) + " …"
	}
	return line
}

func runCode(ctx context.Context, s *Set, call *Call, code sandbox.Call, env Env) Output {
	id, execute := call.Card.ID, call.Execute
	if execute == nil {
		execute = func(ctx context.Context, box Sandbox, code sandbox.Call) (sandbox.Result, error) {
			return box.Run(ctx, code)
		}
	}
	code.Stdout = &TextWriter{Show: env.Live, Limit: liveBytes}
	code.Stderr = &TextWriter{Show: env.Live, Limit: liveBytes}
	result, err := execute(ctx, cmp.Or(env.Sandbox, s.Sandbox), code)
	if err != nil {
		return failure(fmt.Errorf("the call did not start: %w", err))
	}
	out := s.fitOutput(id, result.Transcript, env)
	out.Notes = append(out.Notes, failedStages(code.Code, &result)...)
	out.Failed, out.Sandbox = !result.Success, &result
	// The shortened traceback is used only if all of it fits, since its line numbers differ from the kept output's.
	if out.Failed {
		out.Advice = advice(code.Code, result, s.Sandbox.Info().Network)
		if short := s.Redactor.Text(withoutLibraryFrames(result.Transcript)); len(short) <= env.budgetFor(short) {
			out.ModelText = short
		}
	}
	s.seen.print(out.ModelText)
	if result.Cause != "" {
		out.Notes = append(out.Notes, result.Cause)
	}
	out.Notes = append(out.Notes, result.Notes...)
	var problems error
	for i, figure := range result.Figures {
		path, err := saveFile(env.Folder, fmt.Sprintf("%s-figure-%d.png", id, i+1), figure.PNG)
		problems = errors.Join(problems, err)
		if err == nil {
			out.Figures = append(out.Figures, path)
		}
	}
	if problems != nil {
		out.Notes = append(out.Notes, "A figure could not be saved: "+problems.Error())
	}
	return out
}
