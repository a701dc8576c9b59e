package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"sandpiper/internal/textutil"
	"sandpiper/sandbox/internal/engine"
	"sandpiper/sandbox/internal/runner"
)

// exitKilled is the status that a shell gives a process ended by SIGKILL.
const exitKilled = 137

const inComposeFile = "in the compose file; `sandpiper sandbox init` writes one to edit."

func (x *exchange) result(cancelled bool, info engine.Info) Result {
	report := x.report
	result := Result{
		Output: x.output.String(), Error: x.errorOutput.String(), Transcript: x.transcript.String(),
		Truncated: x.output.truncated() || x.errorOutput.truncated() || x.transcript.truncated(),
		ExitCode:  report.ExitCode & 0xff, ExecutionTimeMS: x.elapsed.Milliseconds(),
		ResourceUsage: ResourceUsage{
			CPUSeconds:      float64(int64(max(report.CPUSeconds, 0)*1000)) / 1000,
			PeakMemoryBytes: max(report.PeakMemory, 0),
		},
		Connections: x.connections, KillReason: x.killReason(cancelled),
	}
	result.OutOfMemory = report.OutOfMemory || result.KillReason == KilledMemory
	result.OutOfProcesses, result.TmpFull = report.OutOfPids, report.TmpFull
	for _, png := range x.figures {
		if bytes.HasPrefix(png, []byte("\x89PNG\r\n\x1a\n")) {
			result.Figures = append(result.Figures, Figure{PNG: png})
		} else {
			report.FiguresDropped++
		}
	}
	result.WasKilled = result.KillReason != ""
	if result.WasKilled && (x.broken != nil || result.ExitCode == 0) {
		result.ExitCode = exitKilled
	}
	if len(x.data) > 0 && !json.Valid(x.data) {
		report.DataError = "it arrived damaged"
	}

	var causes []string
	switch {
	case result.WasKilled:
		causes = append(causes, cmp.Or(x.cause, x.whyKilled(result.KillReason, info)))
	case report.Failure != "" && x.task.Job:
		causes = append(causes, "The job could not be started: "+safeLine(report.Failure)+".")
	case report.Failure != "":
		causes = append(causes, "The call could not be started: "+safeLine(report.Failure)+
			". The next call gets a new sandbox.")
	case report.DataError != "":
		result.ExitCode = 1
		causes = append(causes, "The variable `result` cannot be returned as JSON: "+safeLine(report.DataError)+
			". Use dicts, lists, strings, finite numbers, booleans and None.")
	case report.Signal != 0:
		causes = append(causes, "The call was ended by "+signalName(report.Signal)+".")
	}
	// These limits make an operation fail, which the code may survive.
	if result.ExitCode != 0 {
		causes = append(causes, limitNotes(report, result.KillReason, info)...)
	} else {
		result.Notes = limitNotes(report, result.KillReason, info)
	}
	result.Notes = append(result.Notes, leftOutNotes(report, x.moreConnections)...)
	result.Success = result.ExitCode == 0 && len(causes) == 0
	if result.Success {
		result.Data = x.data
		return result
	}
	return failure(result, strings.Join(causes, "\n"))
}

func failure(result Result, cause string) Result {
	if cause != "" && result.Error != "" && !strings.HasSuffix(result.Error, "\n") {
		result.Error += "\n"
	}
	result.Cause, result.Error = cause, result.Error+cause
	return result
}

func (x *exchange) killReason(cancelled bool) KillReason {
	switch reason := KillReason(x.report.Reason); {
	case x.cause != "":
		return reason
	case x.broken != nil && (cancelled || x.writeErr != nil):
		return KilledCancelled
	case x.broken != nil && x.overran:
		return KilledTimeout
	case x.broken != nil:
		return KilledLost
	case reason == "", reason == KilledTimeout, reason == KilledMemory, reason == KilledCPU, reason == KilledDisk,
		reason == KilledCancelled:
		return reason
	}
	return KilledLost
}

func (x *exchange) whyKilled(reason KillReason, info engine.Info) string {
	var why string
	switch reason {
	case KilledTimeout:
		limit := time.Duration(x.task.Timeout * float64(time.Second)).Round(time.Millisecond)
		why = fmt.Sprintf("Stopped at the time limit of %s. Raise it with the call's timeout or with --timeout.", limit)
	case KilledMemory:
		why = "Stopped at " + memoryLimit(info)
	case KilledCPU:
		why = fmt.Sprintf("Stopped at the CPU limit of %d s. Raise cpu_seconds under [limits] in config.toml.",
			x.task.CPUSeconds)
	case KilledDisk:
		written := "what one call writes to the workspace"
		if x.task.Job {
			written = "all that is written to the workspace while a job runs"
		}
		why = fmt.Sprintf("Stopped at the disk limit of %s, which bounds %s, and each single file. "+
			"/cache may hold %s. Raise disk under [limits] in config.toml.", size(x.task.DiskBytes), written,
			size(Limits{DiskBytes: x.task.DiskBytes}.CacheBytes()))
	case KilledCancelled:
		why = "Cancelled."
		if x.writeErr != nil {
			why = fmt.Sprintf("Cancelled because its output could not be written: %v.", x.writeErr)
		}
	default:
		why = "The sandbox was lost during the call, which may have run in part and was not run again."
		if errors.Is(x.broken, runner.ErrProtocol) {
			why += fmt.Sprintf(" It was removed because %v.", x.broken)
		} else if x.lastStderr != "" {
			why += " Its runner said: " + safeLine(x.lastStderr) + "."
		}
	}
	if x.broken != nil {
		why += " The next call gets a new sandbox, with an empty /tmp."
	}
	return why
}

func memoryLimit(info engine.Info) string {
	return fmt.Sprintf("the memory limit of %s. Raise mem_limit and memswap_limit %s",
		size(info.MemoryBytes), inComposeFile)
}

func limitNotes(report runner.Report, reason KillReason, info engine.Info) (said []string) {
	if report.OutOfMemory && reason != KilledMemory {
		said = append(said, "A process was killed at "+memoryLimit(info))
	}
	if report.OutOfPids {
		said = append(said, fmt.Sprintf("The limit of %d processes and threads was reached. Raise pids_limit %s",
			info.Pids, inComposeFile))
	}
	if report.BesideJobs && (report.OutOfMemory || report.OutOfPids) {
		said = append(said, "Running jobs count against that limit too.")
	}
	if report.TmpFull {
		said = append(said, "/tmp is full. Delete files there, or raise its size under tmpfs "+inComposeFile)
	}
	return said
}

func leftOutNotes(report runner.Report, moreConnections int) (notes []string) {
	if len(report.Left) > 0 {
		var names []string
		counts := map[string]int{}
		named := report.Left[:min(len(report.Left), 20)]
		for _, name := range named {
			counts[safeLine(name)]++
			if counts[safeLine(name)] == 1 {
				names = append(names, safeLine(name))
			}
		}
		for i, name := range names {
			if counts[name] > 1 {
				names[i] = fmt.Sprintf("%s (%d times)", name, counts[name])
			}
		}
		if more := report.LeftCount - len(named); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		notes = append(notes, "These processes were still running when the call ended, and were killed: "+
			strings.Join(names, ", "))
	}
	if report.FiguresDropped > 0 {
		notes = append(notes, fmt.Sprintf("Figures left out: %d. A call may show %d, of %s each; "+
			"save others with savefig.",
			report.FiguresDropped, maxFigures, size(maxFigureBytes)))
	}
	if moreConnections > 0 {
		notes = append(notes, fmt.Sprintf("Connections beyond the first %d are not listed: %d.",
			maxConnections, moreConnections))
	}
	return notes
}

// safeLine makes text from the runner safe to quote in one line.
func safeLine(text string) string {
	return textutil.SafeLine(strings.ToValidUTF8(text[:min(len(text), 500)], ""))
}

// signalName knows Linux's numbers, whatever the host is.
func signalName(number int) string {
	names := map[int]string{
		1: "SIGHUP", 2: "SIGINT", 4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL", 11: "SIGSEGV",
		13: "SIGPIPE", 14: "SIGALRM", 15: "SIGTERM",
	}
	if name, ok := names[number]; ok {
		return name
	}
	return fmt.Sprintf("signal %d", number)
}

// size counts in powers of 1024 and writes MB, as compose files do.
func size(bytes int64) string {
	value, units := float64(bytes), []string{"bytes", "KB", "MB", "GB", "TB"}
	for ; value >= 1024 && len(units) > 1; units = units[1:] {
		value /= 1024
	}
	return fmt.Sprintf("%.4g %s", value, units[0])
}
