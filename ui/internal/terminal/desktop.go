package terminal

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// This file starts the user's own programs: editor, clipboard and image viewer.
//
// None of them runs in the workspace, where the model may have left files that they would load.

// OpenEditor lets the user change text in $VISUAL or $EDITOR, as a file with the given extension.
// It needs the terminal.
func OpenEditor(ctx context.Context, text, extension string) (string, error) {
	dir, err := os.MkdirTemp("", "sandpiper-edit-")
	if err != nil {
		return "", fmt.Errorf("make a folder for the editor: %w", err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "text"+extension)
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return "", fmt.Errorf("write the file for the editor: %w", err)
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	// The variable may hold arguments, such as "code --wait", so a shell reads it.
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", editor+` "$1"`, "sh", file)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil {
		return "",
			fmt.Errorf("the editor %q failed (%w), so the text is unchanged; set EDITOR to choose another", editor, err)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read the edited text: %w", err)
	}
	if !strings.HasSuffix(text, "\n") {
		return strings.TrimSuffix(string(data), "\n"), nil // editors add it unasked
	}
	return string(data), nil
}

// CopyToClipboard hands text to the system's clipboard program, if there is one.
func CopyToClipboard(ctx context.Context, text string) {
	var programs [][]string
	switch {
	case runtime.GOOS == "darwin":
		programs = [][]string{{"pbcopy"}}
	case os.Getenv("WAYLAND_DISPLAY") != "":
		programs = [][]string{{"wl-copy"}, {"xclip", "-selection", "clipboard"}}
	case os.Getenv("DISPLAY") != "":
		programs = [][]string{{"xclip", "-selection", "clipboard"}, {"xsel", "--clipboard", "--input"}}
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	for _, program := range programs {
		cmd := exec.CommandContext(ctx, program[0], program[1:]...)
		cmd.Dir, cmd.Stdin, cmd.WaitDelay = "/", strings.NewReader(text), time.Second
		if cmd.Run() == nil {
			return
		}
	}
}

// ShowInViewer opens an image in the system's viewer, from a new file in dir.
// The viewer gets our own encoding of the pixels, because an opener picks a program by a file's content, and a
// workspace file only claims to be an image.
func ShowInViewer(ctx context.Context, img image.Image, dir string) error {
	var data bytes.Buffer
	if err := png.Encode(&data, img); err != nil {
		return err
	}
	file, err := savePicture(dir, data.Bytes())
	if err != nil {
		return err
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := exec.Command(opener, file)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	if err == nil {
		// Some openers stay for as long as the viewer does, which may be longer than we live.
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		select {
		case err = <-ended:
		case <-time.After(2 * time.Second):
		case <-ctx.Done():
		}
	}
	if err != nil {
		return fmt.Errorf("%s could not open the image (%w); it is saved as %s", opener, err, file)
	}
	return nil
}

func removeOld(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
