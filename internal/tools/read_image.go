package tools

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"

	"golang.org/x/image/webp"
)

// ImageType returns the MIME type of an image in a format that models take, and "" for any other data.
func ImageType(data []byte) string {
	mime := http.DetectContentType(data)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return ""
	}
	return mime
}

// mostPixels bounds the memory that converting an image takes.
const mostPixels = 50_000_000

// PortableImage returns an image as every server takes it. llama.cpp cannot read WebP, so that is converted.
// One that cannot be converted stays as it is, and the server's refusal is shown.
func PortableImage(data []byte) []byte {
	size, err := webp.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width*size.Height > mostPixels {
		return data
	}
	picture, err := webp.Decode(bytes.NewReader(data))
	if err != nil {
		return data
	}
	var converted bytes.Buffer
	// A photo would be many times larger as a PNG.
	if _, isLossy := picture.(*image.YCbCr); isLossy {
		err = jpeg.Encode(&converted, picture, &jpeg.Options{Quality: 90})
	} else {
		err = png.Encode(&converted, picture)
	}
	if err != nil {
		return data
	}
	return converted.Bytes()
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
func showImage(file *imageError, env Env) Output {
	if !env.SeesImages {
		return failure(errors.New(file.Error() + ", and this model cannot see images; " +
			"use a script on it, or ask the user"))
	}
	mime := ImageType(file.data)
	text := fmt.Sprintf("%s is attached as an image (%s, %d bytes).", file.name, mime, len(file.data))
	out := Output{Shown: text, ModelText: text, Image: file.data}
	if mime == "image/png" {
		sum := sha256.Sum256(file.data)
		if path, err := saveFile(env.Folder, fmt.Sprintf("image-%x.png", sum[:8]), file.data); err == nil {
			out.Figures = []string{path}
		}
	}
	return out
}
