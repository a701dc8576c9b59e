package terminal

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"strconv"
	"strings"

	"github.com/muesli/termenv"

	"sandpiper/ui/internal/render"
)

// HalfBlocks draws img within width by height cells, two pixels to a cell, keeping its shape.
// Without colour it draws in shades. It reads the whole image, so keep its result.
func HalfBlocks(img image.Image, width, height int, t *render.Theme) []string {
	if width < 1 || height < 1 || img.Bounds().Empty() {
		return nil
	}
	size := fit(img, width, 2*height)
	size.Y += size.Y % 2
	small := scale(img, size)
	figure := share(small, 255) > 0.4
	if figure && img.Bounds().Dx() > 3*size.X {
		darken(small)
	}
	if t.Profile == termenv.Ascii {
		return shades(small, figure || !t.Dark && share(small, 0) <= 0.4)
	}
	lines := make([]string, size.Y/2)
	for y := range lines {
		var line strings.Builder
		var last render.Ink
		run := 0
		for x := range size.X {
			upper, lower := nearest(small.RGBAAt(x, 2*y), t.Profile), nearest(small.RGBAAt(x, 2*y+1), t.Profile)
			ink := upper.Foreground().With(lower.Background())
			if ink != last {
				line.WriteString(last.Paint(strings.Repeat("▀", run)))
				last, run = ink, 0
			}
			run++
		}
		lines[y] = line.String() + last.Paint(strings.Repeat("▀", run))
	}
	return lines
}

// share returns the part of img that is of about this brightness.
func share(img *image.RGBA, tone int) float64 {
	n := 0
	for i := 0; i < len(img.Pix); i += 4 {
		if d := luma(color.RGBA{R: img.Pix[i], G: img.Pix[i+1], B: img.Pix[i+2]}) - tone; d > -15 && d < 15 {
			n++
		}
	}
	return float64(4*n) / float64(len(img.Pix))
}

// darken brings back a figure's thin lines, which shrinking blends into the white paper.
// Hues are kept, and solid colours change little.
func darken(img *image.RGBA) {
	for i := 0; i < len(img.Pix); i += 4 {
		rgb := img.Pix[i : i+3]
		ink := float64(255-slices.Min(rgb)) / 255
		gain := 3.5 / (1 + 2.5*ink)
		for c, v := range rgb {
			rgb[c] = 255 - uint8(float64(255-v)*gain)
		}
	}
}

func nearest(c color.RGBA, profile termenv.Profile) render.Colour {
	r, g, b := int(c.R), int(c.G), int(c.B)
	low, high := min(r, g, b), max(r, g, b)
	var index int
	switch {
	case profile == termenv.TrueColor:
		return render.Colour(fmt.Sprintf("#%02x%02x%02x", r, g, b))
	case profile == termenv.ANSI256 && high-low < 16 && low > 4 && high < 247:
		index = 232 + min(max((luma(c)-3)/10, 0), 23)
	case profile == termenv.ANSI256:
		level := func(v int) int { return max((v-35)/40, min(v/48, 1)) } // the cube's steps are 0, 95, 135, … 255
		index = 16 + 36*level(r) + 6*level(g) + level(b)
	case high-low < 32:
		index = [...]int{0, 0, 8, 8, 8, 7, 7, 15}[luma(c)/32]
	default:
		// By hue rather than by distance, or a thin line blurred into its paper would turn grey.
		for bit, v := range []int{r, g, b} {
			if 2*v > low+high {
				index |= 1 << bit
			}
		}
		if low > 110 {
			index += 8
		}
	}
	return render.Colour(strconv.Itoa(index))
}

func luma(c color.RGBA) int { return (299*int(c.R) + 587*int(c.G) + 114*int(c.B)) / 1000 }

// shades draws dark pixels if onWhite is set, and else light ones.
func shades(img *image.RGBA, onWhite bool) []string {
	ramp := []rune(" ░▒▓█")
	lines := make([]string, img.Rect.Dy()/2)
	for y := range lines {
		line := make([]rune, img.Rect.Dx())
		for x := range line {
			tone := (luma(img.RGBAAt(x, 2*y)) + luma(img.RGBAAt(x, 2*y+1))) / 2
			if onWhite {
				tone = 255 - tone
			}
			line[x] = ramp[min((tone+40)/60, len(ramp)-1)] // thin lines come out faint, so the first step is short
		}
		lines[y] = string(line)
	}
	return lines
}
