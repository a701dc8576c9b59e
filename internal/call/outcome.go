package call

import (
	"cmp"
	"fmt"
	"slices"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
)

// This file turns the end of a run in the sandbox into an outcome and its words, for calls and jobs alike.

// resultOf returns the outcome and the measures of a run, without its output.
func resultOf(run sandbox.Result) conversation.Result {
	result := conversation.Result{
		Outcome: conversation.Succeeded, ExitCode: new(run.ExitCode), KillReason: run.KillReason,
		DurationMS: run.ExecutionTimeMS, Usage: new(run.ResourceUsage), Connections: run.Connections,
	}
	switch {
	case run.KillReason == sandbox.KilledCancelled:
		result.Outcome = conversation.Cancelled
	case run.WasKilled:
		result.Outcome = conversation.Killed
	case !run.Success:
		result.Outcome = conversation.Failed
	}
	return result
}

// howItEnded is a sentence about a run that starts with its subject, such as "The call".
func howItEnded(subject string, run sandbox.Result) string {
	switch resultOf(run).Outcome {
	case conversation.Cancelled:
		return subject + " is over."
	case conversation.Killed:
		return fmt.Sprintf("%s was killed (%s).", subject, run.KillReason)
	case conversation.Failed:
		return fmt.Sprintf("%s failed with exit code %d.", subject, run.ExitCode)
	}
	return subject + " has finished, with exit code 0."
}

// sandboxStatus is what the model reads below a call's output. A success needs no words.
func sandboxStatus(run sandbox.Result, advice string) (status []string) {
	switch {
	case run.WasKilled:
		status = []string{howItEnded("The call", run), advice}
	case run.ExitCode != 0:
		status = []string{howItEnded("The call", run) + " " + cmp.Or(advice, "Find the cause, then try again.")}
	default:
		status = []string{advice}
	}
	status = slices.DeleteFunc(status, func(line string) bool { return line == "" })
	for _, connection := range conversation.DescribeConnections(run.Connections) {
		if connection.Warning && len(status) < 5 {
			status = append(status, connection.Text)
		}
	}
	return status
}
