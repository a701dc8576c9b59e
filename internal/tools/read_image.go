package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// ImageType returns the MIME type of an image in a format that models take, and "" for any other data.
func ImageType(data []byte) string {
	mime := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return ""
	}
	return mime
}

// imageError says that a file which was read as text is an image. read_file shows it instead.
type imageError struct {
	name string
	data []byte
}

func (e *imageError) Error() string {
	return fmt.Sprintf("%s is an image (%d bytes), not text", e.name, len(e.data))
}

// showImage gives the image to a model that can see, and a copy of a PNG to the user.
func showImage(image *imageError, env Env) Output {
	if !env.SeesImages {
		return failure(errors.New(image.Error() + ", and this model cannot see images; " +
			"use a script on it, or ask the user"))
	}
	mime := ImageType(image.data)
	text := fmt.Sprintf("%s is attached as an image (%s, %d bytes).", image.name, mime, len(image.data))
	out := Output{Shown: text, Told: text, Image: image.data}
	if mime == "image/png" {
		sum := sha256.Sum256(image.data)
		if path, err := saveFile(env.Folder, fmt.Sprintf("image-%x.png", sum[:8]), image.data); err == nil {
			out.Figures = []string{path}
		}
	}
	return out
}
