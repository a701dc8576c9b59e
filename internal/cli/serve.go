package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"sandpiper/sandbox/redact"
	"sandpiper/sandbox/service"
)

const tokenVariable = "SANDPIPER_TOKEN"

func serveCommand(f *flags) *cobra.Command {
	var address string
	var config service.Config
	command := &cobra.Command{
		Use:   "serve",
		Short: "Offer the sandbox over HTTP",
		Long: `Offer the sandbox over HTTP: POST /execute, and GET /healthz, /metrics and /openapi.json.
Each request gets its own container and empty workspace.
The bearer token is $SANDPIPER_TOKEN. Without that, one is generated and printed.
The defaults here are --screen block --redact strict. Executions are logged on standard output.
A client that hangs up cancels its call. Uploaded .py and .sh files are screened like the code.

With --reuse, a container serves requests for up to 30 minutes. Between requests, every process is killed and
every writable folder is emptied. If a request used the network or left anything else, the container is replaced.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := f.settings(command)
			if err != nil {
				return err
			}
			if command.Flags().Changed("keep-state") && s.Config.KeepState {
				return errors.New("--keep-state cannot go with serve, where no request may see another's state")
			}
			if config.Reuse && command.Flags().Changed("fresh") && s.Config.Fresh {
				return errors.New(
					"--fresh and --reuse exclude each other; without either, each request gets a new container")
			}
			s.Config.KeepState = false
			config.Sandbox, err = s.Sandbox(nil)
			if err != nil {
				return err
			}
			config.Redactor, err = s.Redactor(redact.Strict)
			if err != nil {
				return err
			}
			config.Sandbox.Progress, config.Log = buildProgress, os.Stdout
			config.Screen = cmp.Or(s.Config.Screen, "block")
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return fmt.Errorf("%w; choose another address with --addr", err)
			}
			defer listener.Close()
			config.Token = os.Getenv(tokenVariable)
			if config.Token == "" {
				config.Token = rand.Text()
				note("token: %s", config.Token)
			}
			if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
				note("warning: other machines can reach this address, and the token travels unencrypted")
			}
			config.Ready = func() { note("listening on http://%s", listener.Addr()) }
			config.Warn = func(warning string) { note("warning: %s", warning) }
			return service.Serve(command.Context(), listener, config)
		},
	}
	f.addSandbox(command)
	command.Flags().StringVar(&address, "addr", "127.0.0.1:8640", "listen on `HOST:PORT`")
	command.Flags().IntVar(&config.Workers, "workers", service.DefaultWorkers, "run `N` requests at once")
	command.Flags().IntVar(&config.Queue, "queue", service.DefaultQueue,
		"let `N` more requests wait; further ones get the status 429")
	command.Flags().BoolVar(&config.Reuse, "reuse", false, "clean and reuse a container between requests")
	return command
}
