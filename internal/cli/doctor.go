package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"sandpiper/internal/environment"
	"sandpiper/internal/models"
	"sandpiper/internal/session"
)

// smallestWindow is the smallest context window that fits a short task.
const smallestWindow = 4096

type finding struct {
	Name string `json:"name"`
	// Status is "ok", "warning" or "failed".
	Status string `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

type report struct {
	OK     bool      `json:"ok"`
	Checks []finding `json:"checks"`
}

func (r *report) pass(name, detail string) {
	r.Checks = append(r.Checks, finding{Name: name, Status: "ok", Detail: detail})
}

func (r *report) warn(name, detail, fix string) {
	r.Checks = append(r.Checks, finding{Name: name, Status: "warning", Detail: detail, Fix: fix})
}

func (r *report) fail(name, detail, fix string) {
	r.OK, r.Checks = false, append(r.Checks, finding{Name: name, Status: "failed", Detail: detail, Fix: fix})
}

func doctorCommand(f *flags) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "doctor", Short: "Check that the sandbox and the model server work", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			r := f.examine(command)
			if err := command.Context().Err(); err != nil {
				return err
			}
			if !asJSON {
				r.print()
			} else if err := writeJSON(os.Stdout, r); err != nil {
				return err
			}
			if !r.OK {
				return exitStatus(1)
			}
			return nil
		},
	}
	f.addModel(command)
	f.addSandbox(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print the checks as JSON")
	return command
}

func (f *flags) examine(command *cobra.Command) *report {
	r := &report{OK: true}
	s, err := f.settings(command)
	if err != nil {
		r.fail("configuration", err.Error(), "Correct that setting, then run doctor again.")
		return r
	}
	r.pass("configuration", "valid")
	s.Workspace, err = f.existingWorkspace()
	switch {
	case err == nil:
		r.pass("workspace", s.Workspace.Dir())
		s.Review(command.Context(), &console{})
	case f.dir() == ".":
		// Nothing is wrong with a machine that is checked from the home folder.
		r.warn("workspace", err.Error(), "Run doctor there too; these checks use an empty workspace.")
	default:
		r.fail("workspace", err.Error(), "Name a project's folder with --workdir.")
	}
	r.examineSandbox(command.Context(), s)
	r.examineModel(command.Context(), s)
	return r
}

func (r *report) examineSandbox(ctx context.Context, s environment.Setup) {
	box, config, err := openSandbox(ctx, s, nil)
	if err != nil {
		r.fail("engine and image", err.Error(),
			"Follow the message above. In a clone of Sandpiper, `make setup` installs an engine and builds the image.")
		return
	}
	defer box.Close()
	info := box.Info()
	r.pass("engine", environment.Describe(config, info))
	if info.Engine != "bubblewrap" {
		r.pass("image", "built, and its runner answers")
	}
	for _, warning := range info.Warnings {
		r.warn("limits", warning, "Use a Docker or Podman engine with cgroup limits.")
	}
	checks, err := box.Probe(ctx)
	if err != nil {
		r.fail("isolation", err.Error(), "Rebuild the image: sandpiper sandbox build --force")
	}
	for _, c := range checks {
		if c.OK {
			r.pass(c.Name, c.Detail)
		} else {
			r.fail(c.Name, c.Detail, c.Fix)
		}
	}
}

func (r *report) examineModel(ctx context.Context, s environment.Setup) {
	server, err := models.Find(ctx, s.Config.Server, os.Getenv(keyVariable))
	if err != nil {
		r.fail("server", err.Error(), "Start one (ollama serve, or llama-server -m FILE), or name it with --server.")
		return
	}
	r.pass("server", server.Kind+" at "+server.URL)
	want, err := session.PreferenceOf(s)
	var model models.Model
	if err == nil {
		model, err = models.Choose(ctx, server, want)
	}
	if err != nil {
		r.fail("model", err.Error(), "Download or load a model, or name one that the server has with --model.")
		return
	}
	r.pass("model", model.Name)
	r.pass("profile", model.Profile.Name)
	if model.Tools {
		r.pass("tool support", "native")
	} else {
		r.warn("tool support", "none, so tools are described in the prompt",
			"A model trained for tools does better; llama-server needs --jinja.")
	}
	detail := fmt.Sprintf("%d tokens", model.Window)
	if model.Window >= smallestWindow {
		r.pass("window", detail)
	} else {
		const fix = "Give the model at least %d tokens: --context for Ollama, -c for llama-server."
		r.fail("window", detail, fmt.Sprintf(fix, smallestWindow))
	}
}

func (r *report) print() {
	marks := map[string]string{"ok": "✓", "warning": "!", "failed": "✗"}
	const margin = "\n                        "
	for _, c := range r.Checks {
		text := c.Detail
		if c.Fix != "" {
			text += "\nFix: " + c.Fix
		}
		fmt.Printf("%s %-21s %s\n", marks[c.Status], c.Name, strings.ReplaceAll(plain(text), "\n", margin))
	}
}
