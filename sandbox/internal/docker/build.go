package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
)

// The stock Dockerfile's base, and the one that scripts/base.sh makes where no registry can be reached.
const (
	registryBase     = "debian:bookworm-slim"
	bootstrappedBase = "sandpiper-base:bookworm"
)

// build tags the image only on success, so a failure leaves every earlier image as it was.
func (ib imageBuilder) build(ctx context.Context, r recipe, force bool) error {
	err := ib.runBuild(ctx, r, force)
	if names := withheldSettings(); err != nil && ctx.Err() == nil && len(names) > 0 {
		return fmt.Errorf("%w\n\nThe build did not get the credentials in %s. If it needs them, set %s=1; "+
			"the install scripts of packages can then read them", err, strings.Join(names, ", "), credentialsVariable)
	}
	return err
}

func (ib imageBuilder) runBuild(ctx context.Context, r recipe, force bool) error {
	dockerfile := r.files[dockerfileName].Data
	files, args := maps.Clone(r.files), proxyArgs()
	maps.Copy(args, r.args)
	if bytes.Contains(dockerfile, []byte("build-setting")) {
		maps.Copy(files, hostSettings())
	}
	wantsDebian := args["BASE"] == nil && bytes.Contains(dockerfile, []byte("ARG BASE="+registryBase))
	if found, _ := ib.engine.exists(ctx, bootstrappedBase); found && wantsDebian {
		args["BASE"] = new(bootstrappedBase)
	}
	archive, err := pack(files)
	if err != nil {
		return err
	}
	report := ib.engine.progress
	if r.title != "" {
		report = func(line string) {
			if !isEngineLine(line) {
				ib.engine.progress(r.title + ": " + strings.TrimSpace(line))
			}
		}
	}
	report("Building " + r.tag)
	var log stepLog
	var steps layers
	response, err := ib.engine.api.ImageBuild(ctx, archive, build.ImageBuildOptions{
		Tags: []string{r.tag}, Dockerfile: dockerfileName, Target: r.target, BuildArgs: args,
		NetworkMode: ib.buildNetwork(ctx, r), NoCache: force, Remove: true, ForceRemove: true,
	})
	if err == nil {
		err = follow(response.Body, func(line string) {
			steps.see(line)
			log.add(line)
			report(line)
		})
		response.Body.Close()
	}
	ib.engine.discard(steps.made, r.tag)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		// A stream that breaks off between two messages looks like one that ended.
		if found, _ := ib.engine.exists(ctx, r.tag); found {
			return nil
		}
		err = errors.New("the engine stopped before the build finished")
	case wantsDebian && args["BASE"] == nil && steps.inFrom:
		return fmt.Errorf("the sandbox image is missing, and its base %s cannot be pulled (%w); with no registry in "+
			"reach, run scripts/base.sh from Sandpiper's source, then `sandpiper sandbox build`", registryBase, err)
	}
	// The engine's error for a command repeats it in full, and says nothing else but the status.
	reason := err.Error()
	if _, status, ok := strings.Cut(reason, "' returned a non-zero code: "); ok {
		reason = "a step ended with status " + status + log.cause()
	}
	return fmt.Errorf("the image %s could not be built (%s); fix the cause, then try again. The log ends:\n\n%s",
		r.tag, reason, strings.Join(log, "\n"))
}

// stepLog is the end of what the latest step printed, without the engine's own lines.
type stepLog []string

func (l *stepLog) add(line string) {
	const lines = 20
	switch {
	case isEngineLine(line):
	case strings.HasPrefix(line, "Step ") || strings.HasPrefix(line, "STEP "):
		*l = stepLog{shorten(line, 110)}
	default:
		*l = append((*l)[max(0, len(*l)-lines+1):], shorten(line, 400))
	}
}

// cause picks the line that best says why a step failed, and returns it after a colon.
func (l stepLog) cause() string {
	if len(l) < 2 {
		return "" // the first line is the step itself
	}
	// Installers put the cause first, and then add lines on where their log is.
	isError := regexp.MustCompile(`(?i)\b(error|fatal)\b|\wError:|^\s*(E:|×|npm ERR!)|not found|no matching`)
	isFiller := regexp.MustCompile(`(?i)error code|ERR! code|complete log|^\s*(npm (error|ERR!)( \d+)?|Step .*)\s*$`)
	for _, line := range l {
		if isError.MatchString(line) && !isFiller.MatchString(line) {
			return ": " + shorten(strings.TrimSpace(line), 200)
		}
	}
	return ": " + shorten(strings.TrimSpace(l[len(l)-1]), 200)
}

func isEngineLine(line string) bool {
	return strings.HasPrefix(line, " --->") || strings.HasPrefix(line, "Removing intermediate container")
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+" … "+text[len(text)-limit/2:], "")
}

// buildNetwork gives a build the host's network only where it could reach nothing otherwise.
func (ib imageBuilder) buildNetwork(ctx context.Context, r recipe) string {
	if r.network != "" {
		return r.network
	}
	_, err := ib.engine.api.NetworkInspect(ctx, "bridge", network.InspectOptions{})
	if err != nil || settingsUseLoopback() {
		return "host"
	}
	return ""
}

// layers picks out of a build's log the untagged images that its steps made.
type layers struct {
	made           []string
	inFrom, cached bool
	pattern        *regexp.Regexp
}

func (l *layers) see(line string) {
	if l.pattern == nil {
		l.pattern = regexp.MustCompile(`(?i)^(?:\[\d+/\d+\] )?step \d+/\d+ ?: (\w+)|` +
			`^ ?-?--> (using cache|[0-9a-f]{11,64}$)`)
	}
	switch match := l.pattern.FindStringSubmatch(line); {
	case match == nil:
	case match[1] != "":
		l.inFrom, l.cached = strings.EqualFold(match[1], "FROM"), false
	case strings.EqualFold(match[2], "using cache"):
		l.cached = true
	case !l.inFrom && !l.cached:
		l.made = append(l.made, match[2])
	}
}

// discard removes the stages that no image came to use, because they hold the host's settings.
// The steps of the finished image are the next build's cache, and containerd's image store would let them go too.
func (d *daemon) discard(made []string, finished string) {
	ctx, cancel := context.WithTimeout(context.Background(), 4*requestTimeout)
	defer cancel()
	steps, _ := d.api.ImageHistory(ctx, finished) // a build that failed has none
	for _, id := range slices.Backward(made) {
		found, err := d.api.ImageInspect(ctx, id)
		used := slices.ContainsFunc(steps, func(step image.HistoryResponseItem) bool { return step.ID == found.ID })
		if err == nil && !used && len(found.RepoTags) == 0 {
			_, _ = d.api.ImageRemove(ctx, id, image.RemoveOptions{})
		}
	}
}

func pack(files map[string]file) (io.Reader, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name].Data))}
		if files[name].Executable {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, fmt.Errorf("pack %s for the build: %w", name, err)
		}
		if _, err := archive.Write(files[name].Data); err != nil {
			return nil, err
		}
	}
	return &packed, archive.Close()
}

// follow reports each line of a build or a pull. A failure arrives as a message inside a successful response.
func follow(stream io.Reader, report func(line string)) error {
	colour := regexp.MustCompile("\x1b\\[[0-9;]*m")
	emit := func(line string) {
		line = strings.TrimRight(colour.ReplaceAllString(line, ""), " \r\n")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		if line != "" {
			report(line)
		}
	}
	var partial string
	defer func() { emit(partial) }()
	for decoder := json.NewDecoder(stream); ; {
		var message struct {
			Stream, Status, ID, Progress, Error string
			ErrorDetail                         struct{ Message string }
			// From Docker 29 on, only this marks the many ticks of a progress bar.
			ProgressDetail struct{ Current, Total int64 }
		}
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read the engine's answer: %w", err)
		case message.ErrorDetail.Message != "":
			return errors.New(strings.TrimSpace(message.ErrorDetail.Message))
		case message.Error != "":
			return errors.New(strings.TrimSpace(message.Error))
		case message.Progress != "" || message.ProgressDetail.Current > 0 || message.ProgressDetail.Total > 0:
		case message.Status != "":
			emit(strings.TrimSpace(message.ID + " " + message.Status))
		}
		lines := strings.Split(partial+message.Stream, "\n")
		for _, line := range lines[:len(lines)-1] {
			emit(line)
		}
		partial = lines[len(lines)-1]
	}
}
