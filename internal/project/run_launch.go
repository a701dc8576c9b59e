package project

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"sandpiper/sandbox"
)

const (
	// maxReportBytes bounds the report of one ecosystem. It has room for some 100,000 tests.
	maxReportBytes = 32 << 20
	// launchGrace is the launcher's time to stop a check that ran out of time, and to hand back its reports.
	launchGrace  = 15 * time.Second
	exitNotFound = 127
)

//go:embed launch.py
var launcher string

//go:embed python/*.py wrappers/*.py node/*js
var hookScripts embed.FS

// launchInput and launchOutput are what launch.py reads and returns.
type launchInput struct {
	Command  string            `json:"command"`
	Seconds  float64           `json:"seconds"`
	Hooks    []TestHooks       `json:"hooks"`
	Files    map[string]string `json:"files"`
	MaxBytes int               `json:"max_bytes"`
}

type launchOutput struct {
	ExitCode int  `json:"exit_code"`
	TimedOut bool `json:"timed_out"`
	// Reports are compressed, and listed by the folder of their hooks.
	Reports map[string][]byte `json:"reports"`
	Runs    string            `json:"runs"`
}

// launch runs the check with every ecosystem's hooks, which record the lines of the chosen tests, if there are any.
// It is a single call, since a sandbox need not keep /tmp from one call to the next.
func launch(
	ctx context.Context, box Sandbox, files fs.FS, request TestRequest, chosen []TestResult,
) (TestReport, error) {
	timeout := cmp.Or(request.Timeout, sandbox.DefaultTimeout)
	input := launchInput{
		Command: request.Command, Seconds: timeout.Seconds(), Files: hookFiles(request.First, chosen),
		MaxBytes: maxReportBytes,
	}
	for _, ecosystem := range ecosystems {
		input.Hooks = append(input.Hooks, ecosystem.Hooks())
	}
	encoded, err := json.Marshal(input)
	if err != nil {
		return TestReport{}, err
	}
	call := sandbox.Call{
		Code: launcher, Input: encoded, Isolated: true, Launcher: true, WantData: true, Timeout: timeout + launchGrace,
	}
	if request.Live != nil {
		call.Stdout, call.Stderr = &liveWriter{show: request.Live}, &liveWriter{show: request.Live}
	}
	result, err := box.Run(ctx, call)
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return TestReport{Output: result.Transcript, Result: result}, err
	}

	var output launchOutput
	if !result.Success || json.Unmarshal(result.Data, &output) != nil {
		report := newReport(result, cmp.Or(result.ExitCode, 1), result.KillReason == sandbox.KilledTimeout)
		report.Incomplete = true
		report.note("The tests' results were lost. %s", cmp.Or(result.Cause, "See the output of the check."))
		return report, nil
	}
	report := newReport(result, output.ExitCode, output.TimedOut)
	if output.TimedOut {
		report.note("The check was stopped after %v, so later tests did not run.", timeout)
	}
	places := newPlaces(files)
	for _, ecosystem := range ecosystems {
		hooks := ecosystem.Hooks()
		text, whole := decompress(output.Reports[hooks.Folder])
		if !whole {
			report.Incomplete = true
			report.note("The tests' report was cut at %d MB, so later tests are missing.", maxReportBytes>>20)
		}
		for _, test := range ecosystem.Results(text, files) {
			test.noLines = !hooks.RecordsLines
			report.Tests = append(report.Tests, places.confine(test))
		}
	}
	report.readRuns(output.Runs)
	return report, nil
}

// newReport puts the check's status in the place of the launcher's.
func newReport(result sandbox.Result, exitCode int, timedOut bool) TestReport {
	result.Output, result.Error, result.Transcript = plain(result.Output), plain(result.Error), plain(result.Transcript)
	result.Data, result.ExitCode, result.Success = nil, exitCode, exitCode == 0
	if timedOut {
		result.WasKilled, result.KillReason = true, sandbox.KilledTimeout
	}
	return TestReport{Output: result.Transcript, ExitCode: exitCode, TimedOut: timedOut, Incomplete: timedOut,
		Result: result}
}

// hookFiles returns the scripts by their paths, the list of files to run first, and for a second run the list of
// tests to record.
func hookFiles(first, chosen []TestResult) map[string]string {
	files := map[string]string{}
	names, _ := fs.Glob(hookScripts, "*/*") // the pattern is valid
	for _, name := range names {
		text, _ := hookScripts.ReadFile(name) // embedded
		files[name] = string(text)
	}
	paths := map[string]bool{}
	for _, test := range first {
		paths[test.Path] = true
	}
	delete(paths, "")
	files["first"] = strings.Join(slices.Sorted(maps.Keys(paths)), "\n")
	if len(chosen) == 0 {
		return files
	}
	type choice struct {
		Path    string `json:"path"`
		Process string `json:"process"`
		Failed  bool   `json:"failed"`
	}
	choices := map[string]choice{}
	for _, test := range chosen {
		choices[test.Name] = choice{test.Path, test.process, test.Outcome == Failed}
	}
	encoded, _ := json.Marshal(choices) // only strings and booleans
	files["chosen.json"] = string(encoded)
	return files
}

func decompress(packed []byte) (text []byte, whole bool) {
	if len(packed) == 0 {
		return nil, true
	}
	reader, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, false
	}
	text, err = io.ReadAll(io.LimitReader(reader, maxReportBytes))
	return text, err == nil && len(text) < maxReportBytes
}
