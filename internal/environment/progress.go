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

// build shows the progress. A box.Progress that is set gets each line too.
func build(ctx context.Context, user conversation.User, box sandbox.Config) error {
	progress, read := NewBuildProgress(user, "Building the image"), box.Progress
	defer progress.Finish()
	box.Progress = func(line string) {
		progress.Line(line)
		if read != nil {
			read(line)
		}
	}
	if err := sandbox.Build(ctx, box, false); err != nil {
		return fmt.Errorf("the sandbox keeps its present image: %w", err)
	}
	return nil
}

// BuildProgress shows the lines of an image's build, each with its step. If nothing is built, it shows nothing.
type BuildProgress struct {
	user   conversation.User
	latest conversation.Progress
	// These are compiled with the first line, since most starts build nothing.
	step, layer *regexp.Regexp
}

// NewBuildProgress takes the title under which the build is shown.
func NewBuildProgress(user conversation.User, title string) *BuildProgress {
	return &BuildProgress{user: user, latest: conversation.Progress{Job: title}}
}

// Line is a sandbox.Config.Progress.
func (b *BuildProgress) Line(line string) {
	if b.step == nil {
		b.step = regexp.MustCompile(`(?i)^(?:\[\d+/\d+\] )?step (\d+)/(\d+) ?: (\w+)(.*)`)
		b.layer = regexp.MustCompile(`^(\d+)/(\d+) ([^:]+): (.*)`)
	}
	layer, step := b.layer.FindStringSubmatch(line), b.step.FindStringSubmatch(line)
	switch {
	case layer != nil:
		b.setStep(layer[1], layer[2], "installing "+layer[3])
		line = layer[4]
	case step != nil:
		b.setStep(step[1], step[2], doing(strings.ToUpper(step[3]), step[4]))
	}
	b.latest.Line = line
	b.user.Show(b.latest)
}

func (b *BuildProgress) setStep(step, steps, doing string) {
	b.latest.Step, _ = strconv.Atoi(step)
	b.latest.Steps, _ = strconv.Atoi(steps)
	b.latest.Doing = doing
}

// Finish ends what Line has shown.
func (b *BuildProgress) Finish() {
	if b.step != nil {
		b.user.Show(conversation.Progress{Job: b.latest.Job, Finished: true})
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
