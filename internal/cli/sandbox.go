package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sandpiper/internal/environment"
	"sandpiper/internal/state"
	"sandpiper/internal/workspace"
	"sandpiper/sandbox"
)

func sandboxCommand(f *flags) *cobra.Command {
	command := &cobra.Command{
		Use: "sandbox", Short: "Edit, build and clean up the sandbox", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(initCommand(f), buildCommand(f), pruneCommand(f))
	return command
}

func initCommand(f *flags) *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use: "init", Short: "Write the compose file and Dockerfile to your config folder, to edit", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := os.MkdirAll(state.ConfigDir(), 0o700); err != nil {
				return err
			}
			return errors.Join(writeCopy(environment.ComposeName, f.files.Compose, force),
				writeCopy(environment.DockerfileName, f.files.Dockerfile, force))
		},
	}
	command.Flags().BoolVar(&force, "force", false, "overwrite the files if they exist")
	return command
}

func writeCopy(name string, text []byte, force bool) error {
	path := filepath.Join(state.ConfigDir(), name)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && !force {
		fmt.Println("kept", path, "(--force replaces it)")
		return nil
	}
	if err := os.WriteFile(path, text, 0o644); err != nil {
		return err
	}
	fmt.Println("wrote", path)
	return nil
}

func buildCommand(f *flags) *cobra.Command {
	var force, project bool
	var questions questioner
	command := &cobra.Command{
		Use:   "build [PACKAGE…]",
		Short: "Build the sandbox image, with packages or the project's dependencies if you ask",
		Long: `Build the sandbox image now. With packages or --project, also build the project's image.
A package is NAME (from PyPI), npm:NAME or apt:NAME. PyPI and npm packages may have a version.

A build uses these settings of yours. None of them is stored in the image:
  proxies       HTTP_PROXY, HTTPS_PROXY, NO_PROXY
  Python        pip's index-url, extra-index-url and trusted-host; UV_DEFAULT_INDEX, UV_INDEX
  Node.js       npm's registry
  Go            GOPROXY, GOSUMDB, GONOSUMDB
  toolchains    CONDA_CHANNEL_ALIAS, a mirror that has conda-forge below it
  certificates  the system's, SSL_CERT_FILE, PIP_CERT, REQUESTS_CA_BUNDLE, NODE_EXTRA_CA_CERTS,
                CARGO_HTTP_CAINFO, GIT_SSL_CAINFO
Your settings for Maven and Cargo are not read. All but the proxies are passed to the build in the folder
build-settings. If you write your own Dockerfile, keep that folder out of its last stage.

User names and passwords in these addresses are left out, unless SANDPIPER_BUILD_CREDENTIALS=1.
A token in the path of an address is not recognised.`,
		RunE: func(command *cobra.Command, packages []string) error {
			s, err := f.settings(command)
			if err != nil {
				return err
			}
			s.NoCalls = true
			project = project || len(packages) > 0
			// The plain image can be built from any folder, the home folder too.
			s.Workspace, err = workspace.Open(f.dir())
			if err != nil && project {
				return err
			}
			if s.Workspace != nil {
				if err := s.Workspace.Hide(s.Config.HideGlobs()); err != nil {
					return err
				}
				s.Review(command.Context(), &console{})
			}
			if project {
				if err := install(command.Context(), s, &console{ask: questions.ask}, packages); err != nil {
					return err
				}
			}
			config, err := s.Sandbox(nil)
			if err != nil {
				return err
			}
			config.Progress = buildProgress
			if err := sandbox.Build(command.Context(), config, force); err != nil {
				return err
			}
			note("The sandbox is ready.")
			return nil
		},
	}
	f.addEngine(command)
	command.Flags().BoolVar(&force, "force", false, "build again even if nothing changed")
	command.Flags().BoolVar(&project, "project", false, "add the dependencies that the workspace's manifests name")
	command.Flags().BoolVarP(&questions.yes, "yes", "y", false, "show what will be installed, and build without asking")
	return command
}

func install(ctx context.Context, s environment.Setup, user *console, packages []string) error {
	plan, err := s.Images().Plan(packages)
	if err != nil {
		return err
	}
	built, err := s.Images().Offer(ctx, user, plan)
	if built {
		note("The sandbox now has %s.", plain(plan.Adds()))
	} else if err == nil {
		err = errors.New("nothing was built; answer y, or give --yes")
	}
	if err == nil && len(plan.Failed) > 0 {
		err = errors.New("some dependencies could not be installed; fix the cause above, then run this again")
	}
	return err
}

func pruneCommand(f *flags) *cobra.Command {
	command := &cobra.Command{
		Use: "prune", Short: "Remove containers left by a crash, outdated images, build caches and unused copies",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.settings(command)
			if err != nil {
				return err
			}
			s.NoCalls = true
			s.Workspace, _ = f.existingWorkspace() // where there is one, its image is in use and stays
			config, err := s.Sandbox(nil)
			if err != nil {
				return err
			}
			removed, err := sandbox.Prune(command.Context(), config)
			copies, cacheErr := environment.PruneCache()
			removed, err = append(removed, copies...), errors.Join(err, cacheErr)
			for _, name := range removed {
				fmt.Println("removed", plain(name))
			}
			if err == nil && len(removed) == 0 {
				note("There was nothing to remove.")
			}
			return err
		},
	}
	f.addEngine(command)
	return command
}
