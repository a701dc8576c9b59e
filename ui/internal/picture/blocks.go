package picture

import (
	"fmt"
	"image"
	"image/color"
	"strconv"
	"strings"

	"github.com/muesli/termenv"

	"sandpiper/ui/internal/theme"
)

// HalfBlocks draws img within width by height cells, two pixels to a cell, keeping its shape.
// Without colour it draws in shades. It reads the whole image, so keep its result.
func HalfBlocks(img image.Image, width, height int, t *theme.Theme) []string {
	if width < 1 || height < 1 || img.Bounds().Empty() {
		return nil
	}
	size := fit(img, width, 2*height)
	size.Y += size.Y % 2
	small := scale(img, size)
	if t.Profile == termenv.Ascii {
		return shades(small, t.Dark)
	}
	lines := make([]string, size.Y/2)
	for y := range lines {
		var line strings.Builder
		var last theme.Ink
		run := 0
		for x := range size.X {
			ink := nearest(small.RGBAAt(x, 2*y), t.Profile).Foreground().With(nearest(small.RGBAAt(x, 2*y+1), t.Profile).Background())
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

func nearest(c color.RGBA, profile termenv.Profile) theme.Colour {
	r, g, b := int(c.R), int(c.G), int(c.B)
	low, high := min(r, g, b), max(r, g, b)
	var index int
	switch {
	case profile == termenv.TrueColor:
		return theme.Colour(fmt.Sprintf("#%02x%02x%02x", r, g, b))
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
	return theme.Colour(strconv.Itoa(index))
}

func luma(c color.RGBA) int { return (299*int(c.R) + 587*int(c.G) + 114*int(c.B)) / 1000 }

// shades draws what differs from the paper. A photograph has no paper, and follows the terminal's background.
func shades(img *image.RGBA, dark bool) []string {
	ramp := []rune(" ░▒▓█")
	size := img.Rect.Size()
	tones, white, black := make([]int, 0, size.X*size.Y/2), 0, 0
	for y := 0; y < size.Y; y += 2 {
		for x := range size.X {
			tone := (luma(img.RGBAAt(x, y)) + luma(img.RGBAAt(x, y+1))) / 2
			if tones = append(tones, tone); tone > 240 {
				white++
			} else if tone < 15 {
				black++
			}
		}
	}
	onWhite := 3*white > len(tones) && white > black || !dark && 3*black <= len(tones)
	lines := make([]string, size.Y/2)
	for y := range lines {
		line := make([]rune, size.X)
		for x := range line {
			tone := tones[y*size.X+x]
			if onWhite {
				tone = 255 - tone
			}
			line[x] = ramp[min((tone+46)/60, len(ramp)-1)] // thin lines come out faint, so the first step is short
		}
		lines[y] = string(line)
	}
	return lines
}
