package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"path/filepath"
	"testing"

	"sandpiper/internal/testkit/llmtest"
)

// withPictures gives the user a model that can see, in.png in the workspace, and a photo outside it.
func withPictures(t *testing.T, replies int) (u *user, photo string) {
	u = newUser(t)
	for range replies {
		u.server.Add(llmtest.Says("Seen."))
	}
	u.server.Configure(func(o *llmtest.Options) { o.Vision = true })
	photo = filepath.Join(u.home, "photo.png")
	write(t, photo, picture(1))
	u.write("in.png", picture(2))
	return u, photo
}

func picture(width int) string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1)))
	return data.String()
}

// sawOnly checks that the last message to the model had just this image.
func (u *user) sawOnly(want string) {
	u.t.Helper()
	requests := u.server.Requests()
	if images := requests[len(requests)-1].Last().Images; len(images) != 1 || string(images[0].Data) != want {
		u.t.Fatalf("the model got %d images, or another one:\n%s", len(images), u.heard())
	}
}

func TestPipedTextAttachesOnlyImagesOfTheWorkspace(t *testing.T) {
	u, photo := withPictures(t, 3)
	u.run("run", "what is "+photo+"?").gives(0, "from outside the workspace")
	u.sawOnly(picture(1))
	u.pipe("compare "+photo+" and @"+photo+" with @in.png", "run", "-").gives(0, photo+" is left out: piped text")
	u.sawOnly(picture(2))
	u.pipe("in /srv, see "+u.dir+"/in.png", "run", "-").gives(0)
	u.sawOnly(picture(2))
}

func TestAnEditorSendsImagesAndNamesNoneOutsideTheWorkspace(t *testing.T) {
	u, photo := withPictures(t, 3)
	e := u.editor(nil)
	contains(t, e.since(0), `"image":true`)
	link := func(path string) object { return object{"type": "resource_link", "name": "a", "uri": "file://" + path} }
	e.call("session/prompt", e.params("see "+photo, link(photo), link(u.dir+"/in.png")))
	contains(t, e.since(0), "attach the image itself")
	u.sawOnly(picture(2))

	encoded := func(width int) string { return base64.StdEncoding.EncodeToString([]byte(picture(width))) }
	e.call("session/prompt", e.params("", object{"type": "image", "mimeType": "image/png", "data": encoded(3)}))
	u.sawOnly(picture(3))
	embedded := object{"uri": "file://" + photo, "mimeType": "image/png", "blob": encoded(4)}
	e.call("session/prompt", e.params("and this?", object{"type": "resource", "resource": embedded}))
	u.sawOnly(picture(4))
	broken := object{"type": "image", "mimeType": "image/png", "data": "?"}
	e.refuses(e.begin("session/prompt", e.params("see", broken)), -32602, "Base64")
	e.leaves(u)
}
