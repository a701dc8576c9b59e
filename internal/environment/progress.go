package environment

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sandpiper/internal/conversation"
	"sandpiper/sandbox"
)

func build(ctx context.Context, user conversation.User, box sandbox.Config) error {
	const job = "Building the image"
	defer user.Show(conversation.Progress{Job: job, Finished: true})
	box.Progress = BuildProgress(user, job)
	if err := sandbox.Build(ctx, box, false); err != nil {
		return fmt.Errorf("the sandbox keeps its present image: %w", err)
	}
	return nil
}

// BuildProgress returns a sandbox.Config.Progress that shows each line of a build with its step.
func BuildProgress(user conversation.User, job string) func(line string) {
	var step, layer *regexp.Regexp
	progress := conversation.Progress{Job: job}
	return func(line string) {
		if step == nil {
			step = regexp.MustCompile(`(?i)^(?:\[\d+/\d+\] )?step (\d+)/(\d+) ?: (\w+)(.*)`)
			layer = regexp.MustCompile(`^(\d+)/(\d+) ([^:]+): (.*)`)
		}
		if match := layer.FindStringSubmatch(line); match != nil {
			progress.Step, _ = strconv.Atoi(match[1])
			progress.Steps, _ = strconv.Atoi(match[2])
			progress.Doing, line = "installing "+match[3], match[4]
		} else if match := step.FindStringSubmatch(line); match != nil {
			progress.Step, _ = strconv.Atoi(match[1])
			progress.Steps, _ = strconv.Atoi(match[2])
			progress.Doing = doing(strings.ToUpper(match[3]), match[4])
		}
		progress.Line = line
		user.Show(progress)
	}
}

// commands are known by a pattern in their step. The first that matches counts.
var commands = [][2]string{
	{`\bgo mod\b`, "fetching Go modules"},
	{`\bcargo\b`, "fetching Rust crates"},
	{`\bmvn\b`, "fetching Maven packages"},
	{`\b(npm|pnpm|yarn)\b`, "installing Node packages"},
	{`\b(pip|uv|poetry) (install|sync|pip|export)\b`, "installing Python packages"},
	{`\b(micromamba|conda)\b`, "fetching toolchains"},
	{`\b(apt-get|apt|apk|dnf)\b`, "installing system packages"},
}

func doing(instruction, rest string) string {
	switch instruction {
	case "RUN":
		for _, command := range commands {
			if regexp.MustCompile(command[0]).MatchString(rest) {
				return command[1]
			}
		}
		return "running a command"
	case "FROM":
		return "getting the base image"
	case "COPY", "ADD":
		return "copying files"
	}
	return "setting up"
}
