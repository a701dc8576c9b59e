package terminal

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // the formats that DecodePicture reads
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"
)

const (
	// A few bytes can claim any size, and decoding takes up to eight bytes a pixel.
	maxPixels = 25_000_000
	// No terminal shows more, so nothing larger is kept.
	maxSide = 1600
)

// DecodePicture reads a PNG, JPEG, GIF, WebP or BMP image, and shrinks it if it is larger than a screen.
func DecodePicture(data []byte) (img image.Image, err error) {
	defer func() {
		if fault := recover(); fault != nil { // the file is untrusted, and a decoder's bug must not end the screen
			img, err = nil, fmt.Errorf("the image is damaged: %v", fault)
		}
	}()
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case errors.Is(err, image.ErrFormat):
		return nil, errors.New("not a PNG, JPEG, GIF, WebP or BMP image; open it outside instead")
	case err != nil:
		return nil, fmt.Errorf("the image is damaged: %w", err)
	case config.Width < 1 || config.Height < 1:
		return nil, errors.New("the image is empty")
	case config.Width > maxPixels/config.Height:
		return nil,
			fmt.Errorf("the image is too large to draw (%d×%d); open it outside instead", config.Width, config.Height)
	}
	img, _, err = image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the image is damaged: %w", err)
	}
	if max(config.Width, config.Height) > maxSide {
		img = scale(img, fit(img, maxSide, maxSide))
	}
	return img, nil
}

// fit returns the largest size of img's shape within width by height.
func fit(img image.Image, width, height int) image.Point {
	size := img.Bounds().Size()
	if size.X*height > size.Y*width {
		return image.Pt(width, max((size.Y*width+size.X/2)/size.X, 1))
	}
	return image.Pt(max((size.X*height+size.Y/2)/size.Y, 1), height)
}

// scale resizes img onto white, which is the paper that a transparent figure was drawn for.
func scale(img image.Image, size image.Point) *image.RGBA {
	out := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(out, out.Rect, image.White, image.Point{}, draw.Src)
	var scaler draw.Scaler = draw.BiLinear
	if size.X >= 2*img.Bounds().Dx() {
		scaler = draw.NearestNeighbor // icons stay crisp
	}
	scaler.Scale(out, out.Rect, img, img.Bounds(), draw.Over, nil)
	return out
}
