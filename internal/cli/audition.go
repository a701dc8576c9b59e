package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"sandpiper/internal/audition"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/models"
	"sandpiper/internal/session"
)

type auditionOptions struct {
	models        []string
	count         int
	limit         time.Duration
	again, asJSON bool
	questions     questioner
}

func auditionCommand(f *flags) *cobra.Command {
	var o auditionOptions
	command := &cobra.Command{
		Use:   "audition",
		Short: "Try models on this repository's own past fixes",
		Long: `Try models on this repository's own past fixes, to see which one to use.
Each task is a small past fix, reverted so that its tests fail. The model is asked to fix the bug.
All code runs in the sandbox, on copies with no later history. Your repository is only read.
After an interruption, the same command continues where it stopped.

The model gets none of your MCP servers, mounts or allowed hosts, since its calls run without asking.
Results are kept in ~/.local/state/sandpiper/auditions and copies in ~/.cache/sandpiper/audition-copies;
both can be deleted. A model is tested again when its settings, the time limit or Sandpiper's version change.
The exit status is 0 whatever the scores are.`,
		Example: `  sandpiper audition --model qwen3.5:9b --model smollm3:3b --count 10`,
		Args:    cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error { return o.validate() }),
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := f.existingWorkspace(); err != nil {
				return err
			}
			s, err := f.setup(command)
			if err != nil {
				return err
			}
			err = o.run(command.Context(), s, f.version)
			if command.Context().Err() != nil {
				note("Stopped. The same command goes on from here.")
				return exitStatus(interruptedStatus)
			}
			return err
		},
	}
	f.addServer(command)
	f.addEngine(command)
	set := command.Flags()
	set.StringArrayVar(&o.models, "model", nil,
		"try the model `NAME`; repeatable (default: the one that Sandpiper would use here)")
	set.IntVar(&o.count, "count", 5, "use the `N` newest fixes as tasks")
	set.DurationVar(&o.limit, "limit", 10*time.Minute, "the `TIME` that a model gets for one task")
	bind(f, set.StringVar, "check", func(c *config.Config) *string { return &c.Check },
		"the test `COMMAND` of every task (default: the project's, on the commit's test files)")
	set.BoolVar(&o.again, "again", false, "forget these models' results, and let them try again")
	set.BoolVar(&o.asJSON, "json", false, "print the tasks and results as JSON")
	set.BoolVarP(&o.questions.yes, "yes", "y", false, "build the project's image without asking")
	return command
}

func (o *auditionOptions) validate() error {
	switch {
	case o.count < 1:
		return errors.New("--count must be at least 1")
	case o.limit <= 0:
		return errors.New("--limit must be above 0, as in --limit 10m")
	case slices.Contains(o.models, ""):
		return errors.New("--model needs a name; `sandpiper doctor` shows the one in use")
	}
	return nil
}

func (o *auditionOptions) run(ctx context.Context, s environment.Setup, version string) error {
	// The models come first, so that a wrong name costs no build and no search.
	entrants, err := o.entrants(ctx, s, version)
	if err != nil {
		return err
	}
	user := &auditionUser{status: newStatusLine(os.Stderr)}
	defer user.status.Clear()
	user.ask = o.ask
	repository, err := audition.Open(ctx, s, user)
	if err != nil {
		return err
	}
	defer repository.Close()
	tasks, err := repository.Tasks(ctx, o.count)
	if err != nil {
		return err
	}
	if len(tasks) < o.count {
		note("The history has only %d of the %d tasks that you asked for.", len(tasks), o.count)
	}
	card := newScorecard(repository.Name, tasks)
	if !o.asJSON {
		card.PrintTo(os.Stdout)
	}
	for _, entrant := range entrants {
		if o.again {
			if err := repository.Forget(entrant); err != nil {
				return err
			}
		}
		card.Begin(entrant.Model)
		for i, task := range tasks {
			user.status.Show(fmt.Sprintf("%s, task %d of %d: %s", entrant.Model, i+1, len(tasks), task.Subject))
			result, err := repository.Try(ctx, entrant, task)
			user.status.Clear()
			if err != nil {
				return fmt.Errorf("%s on %s: %w", entrant.Model, task.ShortCommit(), err)
			}
			card.Add(result)
		}
	}
	if o.asJSON {
		return writeJSON(os.Stdout, card)
	}
	card.Finish(repository.Transcripts())
	return nil
}

// ask keeps a question out of the JSON.
func (o *auditionOptions) ask(ctx context.Context, question conversation.Question) (int, error) {
	if o.asJSON {
		o.questions.output = os.Stderr
	}
	return o.questions.ask(ctx, question)
}

func (o *auditionOptions) entrants(
	ctx context.Context, s environment.Setup, version string,
) ([]audition.Entrant, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	want, err := session.PreferenceOf(s)
	if err != nil {
		return nil, err
	}
	server, err := models.Find(ctx, s.Config.Server, os.Getenv(keyVariable))
	if err != nil {
		return nil, err
	}
	if server.Warning != "" {
		note("warning: %s", server.Warning)
	}
	names := o.models
	if len(names) == 0 {
		names = []string{want.Name}
	}
	var entrants []audition.Entrant
	for _, want.Name = range names {
		model, err := models.Choose(ctx, server, want)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(entrants, func(e audition.Entrant) bool { return e.Model == model.Name }) {
			continue
		}
		if model.Remote {
			note("warning: %s does not run on this machine: the server passes your code on.", model.Name)
		}
		entrants = append(entrants, audition.Entrant{
			Model: model.Name, Profile: model.Profile.String(), Flags: turnFlags(s.Config), Limit: o.limit,
			Binary: binary, Version: version,
		})
	}
	return entrants, nil
}

// turnFlags pass on the settings that affect a model's work, since it runs without the user's config.toml.
func turnFlags(c config.Config) []string {
	flags := []string{"--max-steps", strconv.Itoa(c.MaxSteps), "--context", strconv.Itoa(c.Context)}
	if c.TimeoutGiven {
		flags = append(flags, "--timeout", c.Timeout.String())
	}
	for _, flag := range [][2]string{
		{"--server", c.Server}, {"--profile", c.Profile}, {"--think", c.Think},
		{"--redact", c.Redact}, {"--screen", c.Screen},
	} {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	for _, glob := range c.HideGlobs() {
		flags = append(flags, "--hide="+glob)
	}
	return flags
}

// auditionUser shows the search for tasks on a status line, and all else as any command does.
type auditionUser struct {
	console
	status *statusLine
}

func (u *auditionUser) Show(event conversation.Event) {
	progress, ok := event.(conversation.Progress)
	switch {
	case !ok || progress.Job != audition.SearchJob:
		u.console.Show(event)
	case progress.Finished:
		u.status.Clear()
	default:
		u.status.Show(fmt.Sprintf("Finding task %d of %d: %s", progress.Step+1, progress.Steps, progress.Doing))
	}
}
