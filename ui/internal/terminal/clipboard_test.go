package terminal

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTheClipboardsPictureIsSaved(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in is for xclip")
	}
	programs := t.TempDir()
	for name, value := range map[string]string{"PATH": programs, "DISPLAY": "", "WAYLAND_DISPLAY": "", "WSL_DISTRO_NAME": ""} {
		t.Setenv(name, value)
	}
	fails := func(want string) {
		t.Helper()
		if _, err := SaveClipboardPicture(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	xclip := func(script string) {
		if err := os.WriteFile(filepath.Join(programs, "xclip"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	fails("no desktop")
	t.Setenv("DISPLAY", "stand-in")
	fails("install wl-clipboard or xclip")
	xclip("echo some text")
	fails("has no picture")
	xclip(`printf '\211PNG...'`)
	path, err := SaveClipboardPicture(t.Context(), t.TempDir())
	if data, _ := os.ReadFile(path); err != nil || string(data) != "\x89PNG..." {
		t.Errorf("saved %q, %v", data, err)
	}
}
