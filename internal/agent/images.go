package agent

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
	"sandpiper/llm"
)

// imageBytes bounds an attached image.
const imageBytes = 8 << 20

var (
	// imageEnding includes formats that no model takes, so that the user hears why one is left out.
	imageEnding = textutil.Pattern(`(?i)\.(png|jpe?g|gif|webp|heic|avif|bmp|tiff?)\b`)
	pathStart   = textutil.Pattern(`file://|~/|/|\b[A-Za-z]:\\`)
	escaped     = textutil.Pattern(`\\(.)`)
	// dragged matches a path that a terminal wrote, which over SSH is one of another machine.
	dragged = textutil.Pattern(`^(?:file://|/(?:Users|home|(?:private/)?var/folders)/(?:\\.|\S)*$)|\\`)
)

var errNotTyped = errors.New("piped text and an editor's prompt cannot name a file outside the workspace. " +
	"Copy it there, or attach the image itself")

// imageList gathers the images of one message.
type imageList struct {
	prompt  *Prompt
	images  []llm.Image
	notices []string
}

// CountImages counts the images in messages.
func CountImages(messages []llm.Message) (n int) {
	for _, m := range messages {
		n += len(m.Images)
	}
	return n
}

// addFromWorkspace reports whether the file is an image, attached or not.
func (l *imageList) addFromWorkspace(name string) bool {
	data, size, _ := l.prompt.Set.Workspace.ReadFile(name, imageBytes)
	if tools.ImageType(data) == "" {
		return false
	}
	l.add("@"+name, data, size)
	return true
}

// add reports whether it attached the image.
func (l *imageList) add(name string, data []byte, size int64) bool {
	switch model := l.prompt.Model; {
	case tools.ImageType(data) == "":
		l.leaveOut(name, "it is not a PNG, JPEG, GIF or WebP image. Convert it first")
	case !model.Vision:
		l.leaveOut(name, model.Name+" cannot see images. Choose a vision model with /model")
	case size > imageBytes:
		l.leaveOut(name, fmt.Sprintf("it is larger than %d MB", imageBytes>>20))
	default:
		data = tools.PortableImage(data)
		if !slices.ContainsFunc(l.images, func(image llm.Image) bool { return bytes.Equal(image.Data, data) }) {
			l.images = append(l.images, llm.Image{MIME: tools.ImageType(data), Data: data})
			return true
		}
	}
	return false
}

func (l *imageList) leaveOut(name, why string) {
	l.notices = appendNew(l.notices, fmt.Sprintf("%s is left out: %s.", name, why))
}

// addPasted attaches each image whose absolute path is in the text, as terminals paste or drop one: plain, in quotes,
// with backslashes or as a file URL.
func (l *imageList) addPasted(text string) {
	done := 0
	for _, ending := range imageEnding().FindAllStringIndex(text, -1) {
		from := max(done, ending[0]-longestPath, strings.LastIndexByte(text[:ending[0]], '\n')+1)
		if !continuesName(text[ending[1]:]) && l.addEndingAt(text, from, ending[1]) {
			done = ending[1]
		}
	}
}

// addEndingAt looks in text[from:end] for a path that reaches to the end, and reports whether there is such a file.
// A path may have spaces, so each start is tried.
func (l *imageList) addEndingAt(text string, from, end int) bool {
	var missing, refused string
	for _, match := range pathStart().FindAllStringIndex(text[from:end], -1) {
		before, written := text[:from+match[0]], text[from+match[0]:end]
		isMention := strings.HasSuffix(before, "@")
		before = strings.TrimSuffix(before, "@")
		if inWord(before) || strings.HasPrefix(written, "//") {
			continue
		}
		for _, name := range spellings(written) {
			err := l.addFile(name, isMention)
			switch {
			case err == nil:
				return true
			case errors.Is(err, errNotTyped):
				refused = name // a later start may still name a file of the workspace
			case !errors.Is(err, fs.ErrNotExist):
				l.leaveOut(name, err.Error())
				return true
			}
		}
		// In the middle of a sentence, it is more likely the name of an image that is yet to be made.
		isQuoted := strings.HasSuffix(before, "'") || strings.HasSuffix(before, `"`)
		startsLine := before == "" || strings.HasSuffix(before, "\n")
		if missing == "" && (isMention || isQuoted || startsLine || dragged().MatchString(written)) {
			missing = written
		}
	}
	if refused != "" {
		l.leaveOut(refused, errNotTyped.Error())
		return true
	}
	if missing != "" {
		l.leaveOut(missing, "there is no such file on this machine")
	}
	return false
}

// spellings lists the files that a pasted path may stand for.
func spellings(written string) []string {
	if address, err := url.Parse(written); err == nil && address.Scheme == "file" {
		return []string{address.Path}
	}
	if drive, rest, ok := strings.Cut(written, `:\`); ok && len(drive) == 1 { // as Windows drops one into WSL
		return []string{"/mnt/" + strings.ToLower(drive) + "/" + strings.ReplaceAll(rest, `\`, "/")}
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(written, "~/") {
		written = home + written[1:]
	}
	unescaped := escaped().ReplaceAllString(strings.ReplaceAll(written, `'\''`, "'"), "$1")
	return slices.Compact([]string{written, unescaped})
}

// addFile reads a path of the workspace through the workspace, whose links and hidden files are not to be trusted.
func (l *imageList) addFile(name string, isMention bool) error {
	if isMention && l.prompt.exists(name) {
		return nil // it was attached as a mention
	}
	folder := cmp.Or(l.prompt.Original, l.prompt.Set.Workspace)
	rel, inside := inWorkspace(folder, name)
	if inside {
		data, size, err := folder.ReadFile(rel, imageBytes)
		if err == nil {
			l.add(name, data, size)
		}
		return err
	}
	if l.prompt.WorkspaceImagesOnly {
		return errNotTyped
	}
	data, size, err := readRegularFile(name, imageBytes)
	if err == nil && l.add(name, data, size) {
		l.notices = append(l.notices, name+" is attached, from outside the workspace.")
	}
	return err
}

// inWorkspace also knows the workspace by way of a link to it, or to a part of it.
func inWorkspace(folder *workspace.Workspace, name string) (rel string, inside bool) {
	if rel, err := folder.Clean(name); err == nil {
		return rel, true
	}
	top, _ := filepath.EvalSymlinks(folder.Dir())
	parts := strings.Split(filepath.Clean(name), "/")
	for n := 2; n <= len(parts); n++ {
		resolved, err := filepath.EvalSymlinks(strings.Join(parts[:n], "/"))
		if err != nil {
			break
		}
		if rel, err := filepath.Rel(top, resolved); err == nil && filepath.IsLocal(rel) {
			return filepath.Join(rel, filepath.Join(parts[n:]...)), true
		}
	}
	return "", false
}

func readRegularFile(name string, limit int64) (data []byte, size int64, err error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hold up the turn
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	data, err = io.ReadAll(io.LimitReader(file, limit))
	return data, info.Size(), err
}
