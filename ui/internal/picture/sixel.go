package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
)

// sixelPalette is a cube of six levels and a ramp of greys, within the 256 registers that terminals offer.
func sixelPalette() color.Palette {
	var p color.Palette
	for i := range 216 {
		p = append(p, color.RGBA{uint8(i / 36 * 51), uint8(i / 6 % 6 * 51), uint8(i % 6 * 51), 255})
	}
	for i := 1; i < 32; i++ {
		p = append(p, color.RGBA{uint8(i * 8), uint8(i * 8), uint8(i * 8), 255})
	}
	return p
}

func writeSixel(w *bytes.Buffer, src *image.RGBA) {
	img := image.NewPaletted(src.Rect, sixelPalette())
	draw.FloydSteinberg.Draw(img, img.Rect, src, image.Point{})
	width, height := img.Rect.Dx(), img.Rect.Dy()
	fmt.Fprintf(w, "\x1bP0;1q\"1;1;%d;%d", width, height)
	for i, c := range img.Palette {
		r, g, b, _ := c.RGBA()
		fmt.Fprintf(w, "#%d;2;%d;%d;%d", i, r*100/0xffff, g*100/0xffff, b*100/0xffff)
	}
	for top := 0; top < height; top += 6 {
		var band [256][]byte // for each colour, a column's six pixels as bits
		for y := top; y < min(top+6, height); y++ {
			for x, i := range img.Pix[y*img.Stride:][:width] {
				if band[i] == nil {
					band[i] = make([]byte, width)
				}
				band[i][x] |= 1 << (y - top)
			}
		}
		if top > 0 {
			w.WriteByte('-')
		}
		for i, columns := range band {
			if columns != nil {
				fmt.Fprintf(w, "#%d", i)
				writeRuns(w, bytes.TrimRight(columns, "\x00"))
				w.WriteByte('$')
			}
		}
	}
	w.WriteString("\x1b\\")
}

func writeRuns(w *bytes.Buffer, columns []byte) {
	for len(columns) > 0 {
		n := 1
		for n < len(columns) && columns[n] == columns[0] {
			n++
		}
		if n > 3 {
			fmt.Fprintf(w, "!%d", n)
		} else {
			n = 1
		}
		w.WriteByte('?' + columns[0])
		columns = columns[n:]
	}
}
