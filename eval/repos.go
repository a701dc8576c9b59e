package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/audition"
	"sandpiper/internal/config"
	"sandpiper/internal/conversation"
	"sandpiper/internal/environment"
	"sandpiper/internal/workspace"
)

// pastFix is a task from a repository's history.
type pastFix struct {
	audition.Task
	repository *audition.Repository
}

func (p pastFix) describe() description {
	return description{
		name: p.repository.Name + "-" + p.ShortCommit(), request: audition.Request,
		tests: p.Check, testLimit: p.repository.CheckLimit(), inRepository: true,
	}
}

// layOut adds, beside the workspace, what it takes to work on the task by hand.
func (p pastFix) layOut(ctx context.Context, f *audition.Folder) error {
	if err := p.repository.LayOut(ctx, p.Task, f); err != nil {
		return err
	}
	script := fmt.Sprintf(`#!/bin/sh
# Runs a sandpiper command on this task, as in: ./sandpiper why --check "$(cat check.txt)"
name=$1
shift
program=%s
exec env %s "${SANDPIPER:-$program}" "$name" %s "$@"
`, shellWords(f.Binary), shellWords(f.Variables()...), shellWords(f.SandboxFlags()...))
	about := fmt.Sprintf("%s %s\n%s:%d\n", p.Commit, p.Subject, p.Fault.Path, p.Fault.Line())
	return errors.Join(
		os.WriteFile(filepath.Join(f.Dir, "sandpiper"), []byte(script), 0o755),
		os.WriteFile(filepath.Join(f.Dir, "check.txt"), []byte(p.Check+"\n"), 0o644),
		os.WriteFile(filepath.Join(f.Dir, "fault.txt"), []byte(about), 0o644),
	)
}

func (p pastFix) judge(ctx context.Context, f *audition.Folder, work audition.Work) (v verdict, err error) {
	v.Found, v.Solved, err = p.repository.Judge(ctx, p.Task, f, work)
	return v, err
}

func shellWords(words ...string) string {
	words = slices.Clone(words)
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangPOSIX) // our own paths have no control characters
	}
	return strings.Join(words, " ")
}

// openRepositories builds the image of each, from the sandbox files in the folder source.
func openRepositories(ctx context.Context, source string, dirs []string) (opened []*audition.Repository, err error) {
	s := environment.Setup{Config: config.Default()}
	s.Files.Compose, err = os.ReadFile(filepath.Join(source, environment.ComposeName))
	if err != nil {
		return nil, err
	}
	s.Files.Dockerfile, err = os.ReadFile(filepath.Join(source, environment.DockerfileName))
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		if _, err := os.Stat(dir); err != nil {
			return opened, fmt.Errorf("%w; REPOS names folders that hold git repositories", err)
		}
		s.Workspace, err = workspace.Open(dir)
		if err != nil {
			return opened, err
		}
		repository, err := audition.Open(ctx, s, builder{})
		s.Workspace.Close()
		if err != nil {
			return opened, fmt.Errorf("%s: %w", dir, err)
		}
		opened = append(opened, repository)
	}
	return opened, nil
}

// takeInTurn takes the newest task of each repository, then the next of each, so that any first few are unpicked.
func takeInTurn(ctx context.Context, repositories []*audition.Repository, count int) (tasks []task, err error) {
	for round, hasMore := 1, true; hasMore; round++ {
		hasMore = false
		for _, repository := range repositories {
			if len(tasks) == count {
				return tasks, nil
			}
			newest, err := repository.Tasks(ctx, round)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", repository.Name, err)
			}
			if len(newest) == round {
				tasks, hasMore = append(tasks, pastFix{newest[round-1], repository}), true
			}
		}
	}
	return tasks, nil
}

// builder agrees to each image, since naming a repository in REPOS asks for it. It is never shown a call.
type builder struct{ conversation.Approver }

func (builder) Ask(context.Context, conversation.Question) (int, error) { return 0, nil }

func (builder) Show(event conversation.Event) {
	if progress, ok := event.(conversation.Progress); ok && progress.Doing != "" {
		log.Printf("%s: %.100q", progress.Job, strings.TrimSpace(progress.Doing+" "+progress.Line))
	}
}
