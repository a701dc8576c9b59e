package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/git"
	"sandpiper/internal/session"
	"sandpiper/internal/textutil"
	"sandpiper/internal/trust"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
)

// keyVariable holds the key for a model server. It is no flag, since flags show in the list of processes.
const keyVariable = "SANDPIPER_API_KEY"

// flags are the values of every flag. Only those that were given count.
type flags struct {
	files   environment.Files
	version string
	workdir string

	given config.Config
	// overlays has, for each flag's name, the function that copies its value into the configuration.
	overlays map[string]func(*config.Config)

	resume      string
	publish     []string
	continues   bool
	exact       bool
	temperature float64
	attempts    int
}

// bind declares a flag for one field of the configuration.
func bind[T any](
	f *flags, declare func(*T, string, T, string), name string, field func(*config.Config) *T, usage string,
) {
	defaults := config.Default()
	declare(field(&f.given), name, *field(&defaults), usage)
	if f.overlays == nil {
		f.overlays = map[string]func(*config.Config){}
	}
	f.overlays[name] = func(c *config.Config) { *field(c) = *field(&f.given) }
}

func choices(command *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that does not exist
}

func (f *flags) addModel(command *cobra.Command) {
	f.addServer(command)
	set := command.Flags()
	bind(f, set.StringVar, "model", func(c *config.Config) *string { return &c.Model },
		"the model's `NAME` (default: the last one used here, else the first that supports tools)")
}

func (f *flags) addServer(command *cobra.Command) {
	set := command.Flags()
	bind(f, set.StringVar, "server", func(c *config.Config) *string { return &c.Server },
		"the model server's `URL` (default: $OLLAMA_HOST, else the usual local ports)")
	bind(f, set.IntVar, "context", func(c *config.Config) *int { return &c.Context },
		"a context window of `N` tokens (default: from the server or the profile)")
	bind(f, set.StringVar, "profile", func(c *config.Config) *string { return &c.Profile },
		"the profile `NAME`, such as small or full, which sets the model's tools and prompt (default: detected)")
}

func (f *flags) addAgent(command *cobra.Command) {
	f.addModel(command)
	f.addSandbox(command)
	set := command.Flags()
	bind(f, set.StringVar, "approve", func(c *config.Config) *string { return &c.Approve },
		"which calls run without asking: `MODE` is ask (none), reads or all")
	bind(f, set.StringArrayVar, "allow", func(c *config.Config) *[]string { return &c.AllowFlags },
		"allow the calls that match `TOOL:PATTERN`, such as 'bash:pytest *' or 'write_file:src/**'; repeatable")
	f.addCheck(command)
	bind(f, set.IntVar, "max-steps", func(c *config.Config) *int { return &c.MaxSteps },
		"ask before a turn takes more than `N` steps")
	bind(f, set.StringVar, "think", func(c *config.Config) *string { return &c.Think },
		"thinking `LEVEL`: off, on, low, medium or high (default: the model's own)")
	set.IntVar(&f.attempts, "attempts", 0,
		"let the model try up to `N` times on a copy, without asking, until the check passes")
	set.StringSliceVar(&f.publish, "publish", nil,
		"open the sandbox's `PORT` on localhost; 3000:8000 opens its port 8000 at 3000; repeatable")
	set.BoolVar(&f.continues, "continue", false, "continue this workspace's latest conversation")
	set.StringVar(&f.resume, "resume", "", "continue the conversation `ID`")
	set.Float64Var(&f.temperature, "temperature", 0,
		"sample at temperature `T` (default: the profile's, else the server's)")
	set.BoolVar(&f.exact, "no-repairs", false, "do not repair the model's malformed calls (for measurements)")
	bind(f, set.StringVar, "after-edit", func(c *config.Config) *string { return &c.Hooks.AfterEdit },
		"run `COMMAND` in the sandbox after the model's edits; {files} stands for the changed files")
	bind(f, set.BoolVar, "fetch", func(c *config.Config) *bool { return &c.Fetch },
		"let the model ask for web pages; --fetch=false takes that tool away")
	choices(command, "approve", "ask", "reads", "all")
	choices(command, "think", "off", "on", "low", "medium", "high")
}

func (f *flags) addCheck(command *cobra.Command) {
	bind(f, command.Flags().StringVar, "check", func(c *config.Config) *string { return &c.Check },
		"the test `COMMAND` that checks the model's work, or off (default: found in the project)")
}

func (f *flags) addEngine(command *cobra.Command) {
	set := command.Flags()
	bind(f, set.StringVar, "compose-file", func(c *config.Config) *string { return &c.ComposeFile },
		"the compose `FILE` that defines the sandbox")
	bind(f, set.StringVar, "sandbox", func(c *config.Config) *string { return &c.Sandbox },
		"the `ENGINE`: auto, docker or bubblewrap; for serve and exec also kubernetes")
	choices(command, "sandbox", "auto", "docker", "bubblewrap", "kubernetes")
}

func (f *flags) addSandbox(command *cobra.Command) {
	f.addEngine(command)
	set := command.Flags()
	bind(f, set.DurationVar, "timeout", func(c *config.Config) *time.Duration { return &c.Timeout },
		"the longest `TIME` that one call may take")
	bind(f, set.BoolVar, "fresh", func(c *config.Config) *bool { return &c.Fresh },
		"start a new container for each call")
	bind(f, set.BoolVar, "keep-state", func(c *config.Config) *bool { return &c.KeepState },
		"keep Python variables from call to call")
	bind(f, set.StringVar, "screen", func(c *config.Config) *string { return &c.Screen },
		"scan code for risky operations before it runs: `MODE` is advise, block or off")
	bind(f, set.StringVar, "redact", func(c *config.Config) *string { return &c.Redact },
		"replace secrets in output with placeholders: `LEVEL` is secrets, strict or off")
	bind(f, set.StringArrayVar, "mount", func(c *config.Config) *[]string { return &c.Mounts },
		"mount a folder as `HOST:INSIDE[:rw]`, read-only without :rw; repeatable")
	bind(f, set.StringArrayVar, "hide", func(c *config.Config) *[]string { return &c.HideFlags },
		"make the paths that match `GLOB` unreadable to calls and tools; repeatable")
	bind(f, set.StringArrayVar, "env", func(c *config.Config) *[]string { return &c.EnvFlags },
		"give every call and the check the variable `NAME=VALUE`; repeatable")
	if command.Name() != "serve" { // it has no project
		bind(f, set.StringSliceVar, "service", func(c *config.Config) *[]string { return &c.Services },
			"run the service `NAME` of the project's compose file beside the sandbox; repeatable")
	}
	bind(f, set.StringSliceVar, "allow-host", func(c *config.Config) *[]string { return &c.AllowHosts },
		"let calls connect to the host `NAME[:PORT]`; repeatable")
	bind(f, set.StringSliceVar, "allow-import", func(c *config.Config) *[]string { return &c.AllowImports },
		"let Python import only `MODULE`; repeatable")
	bind(f, set.StringSliceVar, "allow-command", func(c *config.Config) *[]string { return &c.AllowCommands },
		"let the shell run only the command `NAME`; repeatable")
	choices(command, "screen", "advise", "block", "off")
	choices(command, "redact", "secrets", "strict", "off")
}

// settings reads config.toml. Environment variables override it, and flags override both.
func (f *flags) settings(command *cobra.Command) (environment.Setup, error) {
	c, err := loadConfig(command)
	if err != nil {
		return environment.Setup{}, err
	}
	if os.Getenv("OLLAMA_HOST") != "" {
		c.Server = "" // the search for a server reads it
	}
	given := command.Flags().Changed
	// These two exclude each other, and a flag beats the file.
	c.Fresh, c.KeepState = c.Fresh && !given("keep-state"), c.KeepState && !given("fresh")
	c.TimeoutGiven = c.TimeoutGiven || given("timeout")
	for name, overlay := range f.overlays {
		if given(name) {
			overlay(&c)
		}
	}
	if c.Sandbox == "kubernetes" {
		if err := f.allowPods(command); err != nil {
			return environment.Setup{}, err
		}
	}
	if c.ComposeFile != "" {
		c.ComposeFile, err = filepath.Abs(c.ComposeFile)
		if err != nil {
			return environment.Setup{}, err
		}
	}
	return environment.Setup{Files: f.files, Config: c}, c.Validate()
}

// loadConfig refuses a file that a call may have changed. trust and undo repair that, so they use the defaults.
func loadConfig(command *cobra.Command) (config.Config, error) {
	path, err := environment.OwnFile(environment.ConfigName)
	if errors.Is(err, trust.ErrChanged) && (command.Name() == "trust" || command.Name() == "undo") {
		c := config.Default()
		c.Checkpoints.QuotaBytes = 1 << 60 // the user's quota is not known, and a lower one would drop checkpoints
		return c, nil
	}
	if err != nil {
		return config.Config{}, err
	}
	return config.Load(path)
}

func (f *flags) dir() string { return cmp.Or(f.workdir, os.Getenv("SANDBOX_WORKDIR"), ".") }

// existingWorkspace is for the commands that only look, where a missing folder is a typing error.
func (f *flags) existingWorkspace() (*workspace.Workspace, error) {
	if _, err := os.Stat(f.dir()); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the workspace %s does not exist; check its spelling", f.dir())
	}
	return workspace.Open(f.dir())
}

// setup is settings with the workspace, which stays open until the program ends.
func (f *flags) setup(command *cobra.Command) (environment.Setup, error) {
	s, err := f.settings(command)
	if err != nil {
		return s, err
	}
	// These continue earlier work, so creating the folder would not help.
	if f.resume != "" || f.continues || command.Name() == "undo" || command.Name() == "commit" {
		s.Workspace, err = f.existingWorkspace()
	} else {
		s.Workspace, err = workspace.Open(f.dir())
	}
	if err != nil {
		return s, err
	}
	if err := s.Workspace.Hide(s.Config.HideGlobs()); err != nil {
		return s, err
	}
	if err := os.Setenv("PATH", pathOutside(s.Workspace.Dir())); err != nil {
		return s, err
	}
	if err := git.Recover(command.Context(), s.Workspace.Dir(), s.Reach); err != nil {
		note("sandpiper: %s", textutil.SafeLine(err.Error()))
	}
	// Undo opens no sandbox, but can bring back what an earlier call wrote.
	if command.Name() == "undo" {
		err = s.Watch()
	}
	return s, err
}

// pathOutside is PATH without the folders that a call can write, such as an activated .venv/bin.
// We start editors, clipboard programs and MCP servers by name, and model-written code must never run on the host.
func pathOutside(dir string) string {
	within := func(folder string) bool { return strings.HasPrefix(folder+"/", dir+"/") }
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		// A folder that does not exist yet is judged by the part of it that does.
		for part := filepath.Clean(folder); filepath.IsAbs(part) && part != "/"; part = filepath.Dir(part) {
			if real, err := filepath.EvalSymlinks(part); err == nil && within(real) {
				return true
			}
		}
		return !filepath.IsAbs(folder)
	})
	return strings.Join(folders, string(filepath.ListSeparator))
}

// sessionOptions opens a stored conversation at once, so that a wrong id is an error before any screen.
func (f *flags) sessionOptions(command *cobra.Command) (options session.Options, err error) {
	options.Setup, err = f.setup(command)
	if err != nil {
		return options, err
	}
	if _, err := options.Sandbox(nil); err != nil {
		return options, err
	}
	if err := options.CheckServices(command.Context()); err != nil {
		return options, err
	}
	for _, text := range f.publish {
		mapping, err := environment.ParsePortMapping(text)
		if err != nil {
			return options, err
		}
		options.Publish = append(options.Publish, mapping)
	}
	options.Key, options.Exact = os.Getenv(keyVariable), f.exact
	options.Attempts = f.attempts
	if command.Flags().Changed("attempts") {
		if err := verify.ValidateAttempts(f.attempts); err != nil {
			return options, fmt.Errorf("--attempts: %w", err)
		}
	}
	if command.Flags().Changed("temperature") {
		options.Temperature = &f.temperature
	}
	if _, err := session.PreferenceOf(options.Setup); err != nil {
		return options, err
	}
	dir, id := options.Workspace.Dir(), f.resume
	if f.continues {
		entries, err := environment.History().List(dir)
		switch {
		case err != nil:
			return options, err
		case id != "":
			return options, errors.New("give --continue or --resume, not both")
		case len(entries) == 0:
			return options, errors.New("this workspace has no conversation to continue; start one without --continue")
		}
		id = entries[0].ID
	}
	if id != "" {
		options.Conversation, err = conversation.Resume(environment.History(), id, dir)
	}
	return options, err
}
