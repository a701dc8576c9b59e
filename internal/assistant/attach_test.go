package assistant

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sandpiper/internal/agent"
	"sandpiper/internal/conversation"
	"sandpiper/internal/testkit/llmtest"
)

func picture(width int) []byte {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1)))
	return data.Bytes()
}

func (w *world) giveSight() {
	w.Model.Vision = true
	w.server.Configure(func(o *llmtest.Options) { o.Vision = true })
}

func TestMentionsNeedNoSpacesAroundThem(t *testing.T) {
	w := start(t)
	for _, name := range []string{"a.py", "b.py", "src/c.py", "文档/说明.md"} {
		w.write(name, "x")
	}
	for text, want := range map[string][]string{
		"请看@a.py":      {"a.py"},
		"@a.py、@b.py。": {"a.py", "b.py"},
		"把@a.py的内容放进＠文档/说明.md里": {"a.py", "文档/说明.md"},
		"@a.py를 보세요":            {"a.py"},
		"«@a.py», `@b.py`.":     {"a.py", "b.py"},
		"@a.py,@b.py:12":        {"a.py", "b.py"},
		"see @src/ and @a.py.":  {"src/", "a.py"},
		"me@a.py josé@b.py":     nil,
		"@a.pyc @a.py.bak @ @.": {"."},
		"@src/none.py @src.x":   nil,
	} {
		if got := w.Window.Prompt.Mentions(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	_, notices := w.Window.Prompt.Compose("@src/none.py, @types/node, @pytest.fixture", nil, false)
	if len(notices) != 1 || !strings.Contains(notices[0], "@src/none.py is not attached") {
		t.Errorf("%q", notices)
	}
}

func TestPastedPathsOfImagesAreAttached(t *testing.T) {
	w := start(t, done())
	w.giveSight()
	outside := t.TempDir()
	plain, spaced := filepath.Join(outside, "shot.PNG"), filepath.Join(outside, "Screen Shot (2).png")
	for i, name := range []string{plain, spaced} {
		if err := os.WriteFile(name, picture(i+1), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w.write("in.png", string(picture(3)))
	for text, want := range map[string]int{
		plain + " what is this?": 1,
		"看" + plain + "。":        1,
		"see @" + plain + ".":    1,
		"see '" + spaced + "' ":  1,
		"in /tmp, see " + spaced: 1,
		strings.NewReplacer(" ", `\ `, "(", `\(`, ")", `\)`).Replace(spaced): 1,
		(&url.URL{Scheme: "file", Path: spaced}).String():                    1,
		plain + " " + spaced + "\n" + plain:                                  2,
		"@in.png " + filepath.Join(w.dir, "in.png"):                          1,
		"https://example.com" + plain:                                        0,
		"see " + plain + ".txt, and make in.png smaller":                     0,
	} {
		started, notices := w.Window.Prompt.Compose(text, nil, false)
		if len(started.Images) != want || strings.Contains(strings.Join(notices, ""), "left out") {
			t.Errorf("%s: %d images, %q", text, len(started.Images), notices)
		}
	}
	w.turn(plain, "done")
	if images := w.lastRequest().Last().Images; len(images) != 1 || !bytes.Equal(images[0].Data, picture(1)) {
		t.Errorf("the model got %v", images)
	}
	contains(t, w.notices(), "from outside the workspace")
}

func TestAnImageThatIsLeftOutIsNamed(t *testing.T) {
	w := start(t)
	w.giveSight()
	outside := t.TempDir()
	for _, err := range []error{
		os.WriteFile(outside+"/good.png", picture(1), 0o600),
		os.WriteFile(outside+"/key.png", []byte("not an image"), 0o600),
		os.WriteFile(outside+"/huge.png", append(picture(1), make([]byte, 8<<20)...), 0o600),
		syscall.Mkfifo(outside+"/pipe.png", 0o600),
		os.Symlink(outside+"/good.png", w.dir+"/link.png"),
		os.Symlink(w.dir, outside+"/project"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	leftOut := func(text, why string) {
		t.Helper()
		started, notices := w.Window.Prompt.Compose(text, nil, false)
		if len(started.Images) > 0 || len(notices) != 1 || !strings.Contains(notices[0], why) {
			t.Errorf("%s: %d images, %q", text, len(started.Images), notices)
		}
	}
	leftOut(outside+"/key.png", "not a PNG")
	leftOut(outside+"/huge.png", "larger than 8 MB")
	leftOut(outside+"/pipe.png", "not a regular file")
	leftOut(outside+"/gone.png", "no such file")
	// Dragged into a terminal that is logged in to this machine from another.
	leftOut(`why is this cut off? /Users/me/Desktop/Screen\ Shot.png`, "no such file")
	leftOut("why is this cut off? /Users/me/shot.png", "no such file")
	// A call can make a link, so one in the workspace is never followed out of it.
	leftOut(w.dir+"/link.png", "left out")
	leftOut(outside+"/project/link.png", "left out")
	w.Model.Vision = false
	leftOut(outside+"/good.png", "cannot see images")
}

func TestReadFileShowsAnImageToAModelThatCanSee(t *testing.T) {
	w := start(t, reads("a.png"), done(), reads("a.png"), done())
	w.giveSight()
	w.write("a.png", string(picture(1)))
	w.turn("look", "done")
	if got := w.lastRequest().Messages; agent.CountImages(got) != 1 {
		t.Fatalf("%+v", got)
	}
	w.Model.Vision, w.Model.Window = false, 8000
	w.turn("look again", "done")
	w.outcomes(conversation.Succeeded, conversation.Failed)
	contains(t, w.heard(), "this model cannot see images")
	contains(t, w.notices(), "does not get 1 earlier image")
}

func TestWebPIsSentInAFormatThatEveryServerReads(t *testing.T) {
	w := start(t, reads("photo.webp"), done())
	w.giveSight()
	// Three by two red pixels, without loss and with it.
	for name, encoded := range map[string]string{
		"icon.webp":  "UklGRh4AAABXRUJQVlA4TBEAAAAvAkAAAAdQjyLXo/+BiOh/AAA=",
		"photo.webp": "UklGRjoAAABXRUJQVlA4IC4AAACwAQCdASoDAAIAAUAmJaACdLoABDAAAP7x3I/4DdfFtMv/vYL/3YL/3YL/WwAA",
	} {
		w.write(name, string(must(base64.StdEncoding.DecodeString(encoded))))
	}
	w.turn("compare with @icon.webp", "done")
	var sent []string
	for _, message := range w.lastRequest().Messages {
		for _, picture := range message.Images {
			size, format, _ := image.DecodeConfig(bytes.NewReader(picture.Data))
			sent = append(sent, fmt.Sprint(format, size.Width, size.Height))
		}
	}
	if !slices.Equal(sent, []string{"png3 2", "jpeg3 2"}) {
		t.Error(sent)
	}
}

func TestAnImageThatTheServerRefusesDoesNotEndTheConversation(t *testing.T) {
	for _, protocol := range []llmtest.Protocol{llmtest.Ollama, llmtest.OpenAI} {
		t.Run(fmt.Sprint(protocol), func(t *testing.T) {
			w := startOn(t, protocol, llmtest.Always(llmtest.Func(func(request llmtest.Request) llmtest.Step {
				for _, message := range request.Messages {
					if len(message.Images) > 0 && bytes.Equal(message.Images[0].Data, picture(2)) {
						return llmtest.Fails(400, "Failed to load image or audio file")
					}
				}
				return done()
			})))
			w.giveSight()
			w.write("good.png", string(picture(1)))
			w.write("bad.png", string(picture(2)))
			w.turn("see @good.png", "done")
			w.turn("and @bad.png", "done")
			contains(t, w.notices(), "goes on without 1 image", "Failed to load image")
			w.turn("go on", "done")
			contains(t, w.heard(), "The server refused the image")
			if n := agent.CountImages(w.lastRequest().Messages); n != 1 {
				t.Errorf("the model has %d images", n)
			}
		})
	}
}

func TestAModelThatTurnsOutBlindIsSentNoMoreImages(t *testing.T) {
	w := startOn(t, llmtest.OpenAI, llmtest.Always(llmtest.Func(func(request llmtest.Request) llmtest.Step {
		if agent.CountImages(request.Messages) > 0 && request.Last().Content != "and now?" {
			return llmtest.Fails(400, "this is not a multimodal model")
		}
		return done()
	})))
	w.giveSight()
	w.write("a.png", string(picture(1)))
	w.turn("see @a.png", "done")
	contains(t, w.notices(), "goes on without images", "not a multimodal model")
	contains(t, w.heard(), "An image is left out here")
	w.turn("and @a.png again", "done")
	contains(t, w.notices(), "cannot see images")

	w.giveSight()
	w.turn("and now?", "done")
	if n := agent.CountImages(w.lastRequest().Messages); n != 1 {
		t.Errorf("a model that can see gets %d images", n)
	}
}

func TestAFilesNameAttachesNothingElse(t *testing.T) {
	w := start(t)
	w.giveSight()
	host := filepath.Join(t.TempDir(), "photo.png")
	if err := os.WriteFile(host, picture(1), 0o600); err != nil {
		t.Fatal(err)
	}
	w.write("notes", "private words")
	for _, name := range []string{
		"a " + host, "a(" + host, "文" + host, `a" ` + host, "a\n" + host, "file:" + host, "a " + host + " b.txt",
		`b\" ` + host, "~/photo.png", `C:\photo.png`, "a @notes", "@notes", "a＠notes", `b" @notes`,
	} {
		// At first the file is missing, as after a call that deleted it.
		for _, exists := range []bool{false, true} {
			if exists {
				w.write("./"+name, "its own words")
			}
			for text, isMention := range map[string]bool{agent.QuoteName(name): false, agent.Mention(name): true} {
				started, notices := w.Window.Prompt.Compose("see "+text+" now", nil, false)
				attached := strings.Contains(started.Content, "its own words")
				if len(started.Images) > 0 || attached != (exists && isMention) || exists && len(notices) > 0 {
					t.Errorf("%s: %d images, %q, %q", text, len(started.Images), started.Content, notices)
				}
				lacks(t, started.Content, "private words")
			}
		}
	}
}

func TestACommentAttachesOnlyTheImageThatTheUserPasted(t *testing.T) {
	outside := t.TempDir()
	w := start(t, writes("a "+outside+"/1.png", "text\n"), done(), done())
	w.giveSight()
	for width, name := range map[int]string{1: "1.png", 2: "2.png"} {
		if err := os.WriteFile(filepath.Join(outside, name), picture(width), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w.turn("go", "done")
	review := w.review(false)
	file := review.Files[len(review.Files)-1]
	message, attached, err := review.Comment(t.Context(), file.Hunks[0].ID, "make it like "+outside+"/2.png")
	if err != nil {
		t.Fatal(err)
	}
	must(w.Turn(t.Context(), message, attached...))
	if images := w.lastRequest().Last().Images; len(images) != 1 || !bytes.Equal(images[0].Data, picture(2)) {
		t.Errorf("the model got %d images with %s", len(images), message)
	}
}

func TestAMessageDuringAnAttemptFollowsNoLinkOutOfTheWorkspace(t *testing.T) {
	w := start(t, reads("."), done())
	w.giveSight()
	host, project := filepath.Join(t.TempDir(), "photo.png"), filepath.Join(t.TempDir(), "project")
	err := errors.Join(
		os.WriteFile(host, picture(1), 0o600), os.Symlink(host, w.dir+"/link.png"), os.Symlink(w.dir, project))
	if err != nil {
		t.Fatal(err)
	}
	w.onEvent = func(event conversation.Event) {
		if is[conversation.CallFinished](event) {
			w.Steering.Send(project + "/link.png")
		}
	}
	w.attempts(t.Context(), 1, "what is here?", "done")
	contains(t, w.heard(), "link.png")
	contains(t, w.notices(), "link.png is left out")
	if agent.CountImages(w.lastRequest().Messages) > 0 {
		t.Error("the link was followed")
	}
}
