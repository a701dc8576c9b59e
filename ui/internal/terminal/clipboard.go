package terminal

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// clipboardReader is a program that prints the clipboard's picture as a PNG.
type clipboardReader struct {
	command []string
	// decode, if set, undoes the encoding of a program that prints only text.
	decode func(string) ([]byte, error)
}

const windowsClipboard = `Add-Type -AssemblyName System.Windows.Forms; $png = New-Object IO.MemoryStream;
[Windows.Forms.Clipboard]::GetImage().Save($png, [Drawing.Imaging.ImageFormat]::Png);
[Convert]::ToBase64String($png.ToArray())`

func clipboardReaders() (readers []clipboardReader) {
	if runtime.GOOS == "darwin" {
		decode := func(text string) ([]byte, error) {
			return hex.DecodeString(strings.TrimSuffix(strings.TrimPrefix(text, "«data PNGf"), "»"))
		}
		return []clipboardReader{{[]string{"osascript", "-e", "the clipboard as «class PNGf»"}, decode}}
	}
	if os.Getenv("WAYLAND_DISPLAY") != "" {
		readers = append(readers, clipboardReader{command: []string{"wl-paste", "--type", "image/png"}})
	}
	if os.Getenv("DISPLAY") != "" {
		command := []string{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"}
		readers = append(readers, clipboardReader{command: command})
	}
	if os.Getenv("WSL_DISTRO_NAME") != "" {
		command := []string{"powershell.exe", "-NoProfile", "-Command", windowsClipboard}
		readers = append(readers, clipboardReader{command, base64.StdEncoding.DecodeString})
	}
	return readers
}

func (r clipboardReader) read(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.command[0], r.command[1:]...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	data, err := cmd.Output()
	if err != nil || r.decode == nil {
		return data, err
	}
	return r.decode(strings.TrimSpace(string(data)))
}

// SaveClipboardPicture writes the clipboard's picture to a new file in dir, and returns its path.
func SaveClipboardPicture(ctx context.Context, dir string) (string, error) {
	readers := clipboardReaders()
	if len(readers) == 0 {
		return "", errors.New("no desktop here; paste the picture's path")
	}
	failure := errors.New("install wl-clipboard or xclip")
	for _, reader := range readers {
		data, err := reader.read(ctx)
		if err == nil && bytes.HasPrefix(data, []byte("\x89PNG")) {
			return savePicture(dir, data)
		}
		if !errors.Is(err, exec.ErrNotFound) {
			failure = errors.New("the clipboard has no picture")
		}
	}
	return "", failure
}

// savePicture writes a PNG that only the user can read. Pictures from earlier days are removed.
func savePicture(dir string, data []byte) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	removeOld(dir)
	file, err := os.CreateTemp(dir, "image-*.png")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), errors.Join(err, file.Close())
}
