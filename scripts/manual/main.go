// Manual writes the man pages and shell completions of a release into the folder that it is given.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"sandpiper/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Root(cli.Files{}, "")
	if err := errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Sandpiper", Manual: "Sandpiper manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "sandpiper.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_sandpiper")),
		root.GenFishCompletionFile(filepath.Join(completions, "sandpiper.fish"), true),
	); err != nil {
		log.Fatal(err)
	}
}
