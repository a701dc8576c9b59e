package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/state"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/sandbox"
	"sandpiper/sandbox/redact"
)

// timeoutStatus is what timeout(1) exits with.
const timeoutStatus = 124

type execution struct {
	asJSON bool
	input  string
	// advise prints screening's notes. With no card to pin them on, that is done only on request.
	advise   bool
	redactor *redact.Redactor
}

func execCommand(f *flags) *cobra.Command {
	var e execution
	command := &cobra.Command{
		Use:   "exec FILE|- [-- ARG…]",
		Short: "Run Python in the sandbox, with no model",
		Long: `Run Python in the sandbox, with no model. Output is printed as it comes, and redacted only with --redact.
The exit status is that of the code, or 124 after a timeout.`,
		Example: `  echo 'result = sum(INPUT_DATA)' | sandpiper exec --json --input numbers.json -`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			call, err := e.read(args)
			if err != nil {
				return err
			}
			s, err := f.settings(command)
			if err != nil {
				return err
			}
			if s.Config.Sandbox != "kubernetes" {
				s, err = f.setup(command)
				if err != nil {
					return err
				}
				call.Filename = nameInside(s.Workspace.Dir(), call.Filename)
			}
			e.advise = command.Flags().Changed("screen") && s.Config.Screen == "advise"
			if command.Flags().Changed("redact") && s.Config.Redact != string(redact.Off) {
				e.redactor, err = s.Redactor(redact.Off)
				if err != nil {
					return err
				}
			}
			return e.run(command.Context(), s, call)
		},
	}
	f.addSandbox(command)
	command.Flags().BoolVar(&e.asJSON, "json", false,
		"print the outcome as JSON; its field data holds the Python variable named result")
	command.Flags().StringVar(&e.input, "input", "", "a JSON `FILE` that the code reads as INPUT_DATA")
	return command
}

func (e *execution) read(args []string) (sandbox.Call, error) {
	call := sandbox.Call{Filename: args[0], Args: args[1:], Echo: true, WantData: e.asJSON}
	if args[0] == "-" && e.input == "-" {
		return call, errors.New("standard input cannot be both the code and --input")
	}
	var err error
	call.Code, err = readText(args[0], textutil.DecodePython)
	if err != nil {
		return call, fmt.Errorf("cannot read the code: %w", err)
	}
	if args[0] == "-" {
		call.Filename = "<stdin>"
	}
	if e.input == "" {
		return call, nil
	}
	text, err := readText(e.input, textutil.Decode)
	if err != nil {
		return call, fmt.Errorf("cannot read --input: %w", err)
	}
	var fault *json.SyntaxError
	if errors.As(json.Unmarshal([]byte(text), &call.Input), &fault) {
		return call, fmt.Errorf("--input %s is not JSON: line %d: %w", e.input,
			strings.Count(text[:fault.Offset], "\n")+1, fault)
	}
	return call, nil
}

// nameInside is a script's path as the sandbox sees it, so that its neighbours can be imported however it was named.
func nameInside(workspace, name string) string {
	full, _ := filepath.Abs(name)
	full, err := filepath.EvalSymlinks(full)
	if err != nil {
		return name
	}
	if inside, err := filepath.Rel(workspace, full); err == nil && filepath.IsLocal(inside) {
		return inside
	}
	return name
}

func readText(name string, decode func([]byte) (string, error)) (string, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		file, err = os.Open(name)
		if err != nil {
			return "", err
		}
		defer file.Close()
	}
	tooLarge := errors.New("it is larger than 16 MiB; put large data in a file in the workspace, " +
		"and open that from the code")
	data, err := readAtMost(file, sandbox.MaxInputBytes, tooLarge)
	if err != nil {
		return "", err
	}
	return decode(data)
}

// readAtMost stops reading, with tooLarge, as soon as the limit is passed.
func readAtMost(r io.Reader, limit int, tooLarge error) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, tooLarge
	}
	return data, err
}

func (e *execution) run(ctx context.Context, s environment.Setup, call sandbox.Call) error {
	box, err := e.open(ctx, s)
	if err != nil {
		return err
	}
	defer box.Close()
	for _, warning := range box.Info().Warnings {
		note("warning: %s", warning)
	}
	result, err := e.call(ctx, box, s.Config.Screen, call)
	if err != nil {
		return err
	}
	result.Output, result.Error = e.redactor.Text(result.Output), e.redactor.Text(result.Error)
	result.Data = e.redactor.JSON(result.Data)
	if e.asJSON {
		err = writeJSON(os.Stdout, result)
	} else {
		err = e.finish(result)
	}
	switch {
	case err != nil || result.Success:
		return err
	case result.KillReason == sandbox.KilledTimeout:
		return exitStatus(timeoutStatus)
	case result.KillReason == sandbox.KilledCancelled:
		return exitStatus(interruptedStatus)
	}
	return exitStatus(cmp.Or(result.ExitCode&0xff, 1))
}

func (e *execution) open(ctx context.Context, s environment.Setup) (*sandbox.Sandbox, error) {
	if s.Workspace != nil {
		s.Review(ctx, &console{})
		box, _, err := openSandbox(ctx, s, e.redactor)
		return box, err
	}
	if err := s.CheckServices(ctx); err != nil {
		return nil, err
	}
	config, err := s.Sandbox(nil)
	if err != nil {
		return nil, err
	}
	note("note: the Pod has an empty workspace of its own, which ends with it")
	return sandbox.Open(ctx, config)
}

func openSandbox(
	ctx context.Context, s environment.Setup, redactor *redact.Redactor,
) (*sandbox.Sandbox, sandbox.Config, error) {
	config, err := s.Sandbox(s.Skills())
	if err != nil {
		return nil, config, err
	}
	if s.Workspace != nil {
		if text, _ := environment.GitNotice(s.Workspace); text != "" {
			note("%s", text)
		}
	}
	services, err := s.AddServices(ctx, &config, redactor)
	if err != nil {
		return nil, config, err
	}
	for line := range strings.Lines(services) {
		note("%s", textutil.SafeLine(strings.TrimSpace(line)))
	}
	config.Progress = buildProgress
	box, err := sandbox.Open(ctx, config)
	return box, config, err
}

func (e *execution) call(
	ctx context.Context, box *sandbox.Sandbox, screen string, call sandbox.Call,
) (sandbox.Result, error) {
	if screen == "block" || e.advise {
		findings, err := box.Screen(ctx, call)
		if err != nil {
			return sandbox.Result{}, err
		}
		if reason := sandbox.Refusal(findings, screen == "block"); reason != "" {
			reason = "blocked by screening: " + reason
			return sandbox.Result{ExitCode: 1, Error: reason, Cause: reason}, nil
		}
		for _, finding := range findings {
			note("screening: line %d: %s", finding.Line, finding.Text)
		}
	}
	if e.streams() {
		call.Stdout, call.Stderr = terminalSafe(os.Stdout), terminalSafe(os.Stderr)
	}
	return box.Run(ctx, call)
}

// streams is false under redaction, which must see a secret whole.
func (e *execution) streams() bool { return !e.asJSON && e.redactor == nil }

// terminalSafe passes every byte to a pipe or file, and no escape sequence to a terminal.
func terminalSafe(file *os.File) io.Writer {
	if !isTerminal(file) {
		return file
	}
	return &tools.TextWriter{Show: func(text string) {
		pieces := strings.Split(text, "\r") // a progress bar may still redraw its line
		for i, piece := range pieces {
			pieces[i] = plain(piece)
		}
		fmt.Fprint(file, strings.Join(pieces, "\r"))
	}}
}

// finish prints what was not streamed: redacted output, notes, connections and figures.
func (e *execution) finish(result sandbox.Result) error {
	if !e.streams() {
		fmt.Fprint(terminalSafe(os.Stdout), result.Output)
		fmt.Fprint(terminalSafe(os.Stderr), result.Error)
	} else if result.Cause != "" {
		note("sandpiper: %s", result.Cause)
	}
	for _, text := range result.Notes {
		note("sandpiper: %s", e.redactor.Text(text))
	}
	for _, connection := range conversation.DescribeConnections(result.Connections) {
		note("sandpiper: %s", textutil.SafeLine(connection.Text))
	}
	for _, figure := range result.Figures {
		path, err := saveFigure(figure)
		if err != nil {
			return fmt.Errorf("cannot save a figure: %w", err)
		}
		note("sandpiper: figure saved as %s", path)
	}
	return nil
}

func saveFigure(figure sandbox.Figure) (string, error) {
	folder := filepath.Join(state.CacheDir(), "figures")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(folder, "figure-*.png")
	if err != nil {
		return "", err
	}
	_, err = file.Write(figure.PNG)
	return file.Name(), errors.Join(err, file.Close())
}
