// Sandpiper is a full-screen coding assistant for models that run on your own hardware.
package main

import (
	_ "embed"
	"os"

	"sandpiper/internal/cli"
)

var (
	//go:embed docker-compose.yml
	compose []byte
	//go:embed Dockerfile.sandbox
	dockerfile []byte
	// version is set by the linker for a release.
	version string
)

func main() {
	os.Exit(cli.Main(cli.Files{Compose: compose, Dockerfile: dockerfile}, version))
}
