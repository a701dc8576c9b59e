// Command projects tries Sandpiper on a folder of checkouts, as `make test-projects` does. See CONTRIBUTING.md.
package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandpiper/internal/environment"
	"sandpiper/internal/tools"
	"sandpiper/internal/verify"
	"sandpiper/internal/workspace"
)

// buildAndServe follows the tests of a Next.js application.
//
//go:embed next.sh
var buildAndServe string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) < 2 || args[1] == "" {
		return errors.New("name a folder of checkouts, as in: make test-projects DIR=~/checkouts")
	}
	binary, _ := filepath.Abs(args[0]) // a missing working folder fails below
	dir, _ := filepath.Abs(args[1])
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	passed, failed := 0, 0
	for _, entry := range entries {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".") ||
			len(args) > 2 && !slices.Contains(args[2:], entry.Name()) {
			continue
		}
		c := checkout{
			binary: binary, dir: filepath.Join(dir, entry.Name()),
			results: filepath.Join(dir, ".results", entry.Name()),
		}
		verdict, err := c.compare(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failed++
			fmt.Printf("FAIL %-16s %v; see %s\n", entry.Name(), err, c.results)
			continue
		}
		passed++
		fmt.Printf("ok   %-16s %s\n", entry.Name(), verdict)
	}
	fmt.Printf("%d passed, %d failed\n", passed, failed)
	if failed > 0 || passed == 0 {
		return errors.New("not every checkout ran its tests as it does outside, or there is none")
	}
	return nil
}

// checkout is one project. It is only read: both runs get a copy, under results.
type checkout struct{ binary, dir, results string }

func (c checkout) compare(ctx context.Context) (verdict string, err error) {
	command, services, err := c.check(ctx)
	if err != nil {
		return "", err
	}
	// Both are quiet about the tests that pass.
	command = "export GOFLAGS='-v -count=1'; " + strings.ReplaceAll(command, "mvn -q ", "mvn ")
	start := time.Now()
	if err := c.copy(ctx, "inside"); err != nil {
		return "", err
	}
	build := []string{"sandbox", "build", "--project", "--yes"}
	if _, err := c.logged(ctx, "inside", "build.log", "", c.binary, build...); err != nil {
		return "", fmt.Errorf("the image was not built (%w)", err)
	}
	built := time.Now()
	// The counts are the verdict, since some suites have tests that fail anywhere without a network.
	args := []string{"exec", "--timeout", "10m"}
	for _, name := range services {
		args = append(args, "--service", name)
	}
	const runShell = "import os, sys\nos.execvp('bash', ['bash', '-c', sys.argv[1]])"
	log, _ := c.logged(ctx, "inside", "inside.log", runShell, c.binary, append(args, "-", "--", command)...)
	inside, took := count(log), time.Since(built)
	outside, err := c.outside(ctx, command)
	if err != nil {
		return "", err
	}
	if inside != outside || inside.isEmpty() {
		return "", fmt.Errorf("%v in the sandbox, %v outside", inside, outside)
	}
	return fmt.Sprintf("%v, as outside (build %.0f s, tests %.0f s)", inside, built.Sub(start).Seconds(),
		took.Seconds()), nil
}

// check returns the command and the services that Sandpiper would offer.
func (c checkout) check(ctx context.Context) (command string, services []string, err error) {
	folder, err := workspace.Open(c.dir)
	if err != nil {
		return "", nil, err
	}
	defer folder.Close()
	command, _ = verify.FindCommand(ctx, &tools.Set{Site: tools.Site{Workspace: folder}})
	if settings, _ := filepath.Glob(filepath.Join(c.dir, "next.config.*")); len(settings) > 0 {
		command = "(" + cmp.Or(command, "true") + ")\n" + buildAndServe
	}
	if command == "" {
		return "", nil, errors.New("no check was found")
	}
	services, err = environment.Setup{Workspace: folder}.ServicesAtHand(ctx)
	return command, services, err
}

// outside counts the tests of a run on this machine, unless an earlier one left its log.
func (c checkout) outside(ctx context.Context, command string) (tally, error) {
	if log, err := os.ReadFile(filepath.Join(c.results, "outside.log")); err == nil && !count(string(log)).isEmpty() {
		return count(string(log)), nil
	}
	if err := c.copy(ctx, "outside"); err != nil {
		return tally{}, err
	}
	script := c.dir + ".sh"
	command = strings.ReplaceAll(command, "/cache/build", "../build")
	args := []string{script, "bash", "-c", command}
	if _, err := os.Stat(script); errors.Is(err, fs.ErrNotExist) {
		args = args[2:]
	}
	log, _ := c.logged(ctx, "outside", "outside.log", "", "bash", args...)
	return count(log), nil
}

func (c checkout) copy(ctx context.Context, name string) error {
	to := filepath.Join(c.results, name)
	if err := errors.Join(os.RemoveAll(to), os.MkdirAll(c.results, 0o755)); err != nil {
		return err
	}
	if out, err := exec.CommandContext(ctx, "cp", "-pPR", c.dir, to).CombinedOutput(); err != nil {
		return fmt.Errorf("copy the checkout: %w: %s", err, out)
	}
	return nil
}

// logged runs a program in one of the copies. Sandpiper gets folders of its own, so that the user's settings play no
// part.
func (c checkout) logged(
	ctx context.Context, copyName, logName, input, program string, args ...string,
) (string, error) {
	name := filepath.Join(c.results, logName)
	log, err := os.Create(name)
	if err != nil {
		return "", err
	}
	defer log.Close()
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = filepath.Join(c.results, copyName)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), log, log
	if program == c.binary {
		command.Env = os.Environ()
		for _, kind := range []string{"CACHE", "CONFIG", "STATE"} {
			command.Env = append(command.Env, "XDG_"+kind+"_HOME="+filepath.Join(c.results, strings.ToLower(kind)))
		}
	}
	err = command.Run()
	if ctx.Err() != nil {
		// Half a log must not pass for a whole one.
		return "", errors.Join(ctx.Err(), os.Remove(name))
	}
	text, readErr := os.ReadFile(name)
	return string(text), errors.Join(err, readErr)
}
