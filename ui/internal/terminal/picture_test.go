package terminal

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/sixel"
	"github.com/muesli/termenv"

	"sandpiper/ui/internal/render"
)

// redOverBlue returns a picture whose halves differ.
func redOverBlue(width, height int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(img, img.Rect, image.NewUniform(color.RGBA{B: 255, A: 255}), image.Point{}, draw.Src)
	draw.Draw(img, image.Rect(0, 0, width, height/2), image.NewUniform(color.RGBA{R: 255, A: 255}), image.Point{}, draw.Src)
	return img
}

func TestDecodeIsBounded(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, redOverBlue(3200, 20)); err != nil {
		t.Fatal(err)
	}
	if img, err := DecodePicture(file.Bytes()); err != nil || img.Bounds().Size() != image.Pt(1600, 10) {
		t.Errorf("a wide image was not shrunk: %v", err)
	}
	for data, want := range map[string]string{
		"GIF89a\xff\xff\xff\xff\x00\x00\x00": "too large to draw (65535×65535)",
		"<svg/>":                             "not a PNG",
		file.String()[:60]:                   "damaged",
	} {
		if _, err := DecodePicture([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestHalfBlocksAtEveryColourDepth(t *testing.T) {
	for profile, want := range map[termenv.Profile]string{
		termenv.TrueColor: "\x1b[38;2;255;0;0;48;2;0;0;255m▀▀\x1b[0m",
		termenv.ANSI256:   "\x1b[38;5;196;48;5;21m▀▀\x1b[0m",
		termenv.ANSI:      "\x1b[31;44m▀▀\x1b[0m",
		termenv.Ascii:     "░░",
	} {
		if got := HalfBlocks(redOverBlue(2, 2), 9, 1, render.NewTheme("dark", profile)); len(got) != 1 || got[0] != want {
			t.Errorf("%s: %q", profile.Name(), got)
		}
	}
}

func TestAFiguresThinLineSurvivesWithoutColour(t *testing.T) {
	figure := image.NewRGBA(image.Rect(0, 0, 400, 200)) // transparent
	draw.Draw(figure, image.Rect(0, 109, 400, 111), image.Black, image.Point{}, draw.Src)
	lines := HalfBlocks(figure, 40, 10, render.NewTheme("dark", termenv.Ascii))
	if strings.Contains(lines[5], " ") || strings.TrimSpace(lines[0]) != "" {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}

func TestHalfBlocksFitTheirBox(t *testing.T) {
	random, dark := rand.New(rand.NewPCG(1, 1)), render.NewTheme("dark", termenv.ANSI256)
	for range 100 {
		width, height := 1+random.IntN(30), 1+random.IntN(10)
		lines := HalfBlocks(redOverBlue(1+random.IntN(90), 1+random.IntN(90)), width, height, dark)
		if w := ansi.StringWidth(lines[0]); w > width || len(lines) > height || w < width && len(lines) < height {
			t.Fatalf("%d×%d in a box of %d×%d", w, len(lines), width, height)
		}
	}
}

func TestKittyAndITermGetAWholePNG(t *testing.T) {
	noise := image.NewGray(image.Rect(0, 0, 160, 80))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	for protocol, form := range map[Protocol]string{
		Kitty: `\x1b_G(?:f=100,q=2,C=1,c=20,r=5,a=T|q=2),m=[01];([^\x1b]+)\x1b\\`,
		ITerm: `\x1b\]1337;File=size=\d+;width=20;height=5;inline=1:([^\a]+)\a`,
	} {
		var out strings.Builder
		if err := SharpPicture(&out, noise, protocol, 20, 20); err != nil {
			t.Fatal(err)
		}
		data := regexp.MustCompile(form).ReplaceAllString(out.String(), "$1")
		img, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
		if err != nil || img.Bounds() != noise.Rect {
			t.Errorf("protocol %d: %v", protocol, err)
		}
		if chunks := (len(data) + 4095) / 4096; protocol == Kitty && strings.Count(out.String(), "m=1;") != chunks-1 {
			t.Errorf("kitty did not get %d chunks", chunks)
		}
	}
}

func TestSixelBands(t *testing.T) {
	var out strings.Builder
	if err := SharpPicture(&out, redOverBlue(8, 8), Sixel, 1, 1); err != nil {
		t.Fatal(err)
	}
	_, data, _ := strings.Cut(strings.TrimSuffix(out.String(), "\x1b\\"), "q")
	img, err := new(sixel.Decoder).Decode(strings.NewReader(data))
	if err != nil || !strings.HasPrefix(out.String(), "\x1bP0;1q") || img.Bounds().Size() != image.Pt(8, 8) {
		t.Fatalf("%v: %q", err, out.String())
	}
	for y, want := range map[int]color.RGBA{3: {R: 255, A: 255}, 4: {B: 255, A: 255}, 7: {B: 255, A: 255}} {
		if got := color.RGBAModel.Convert(img.At(7, y)); got != want {
			t.Errorf("row %d is %v", y, got)
		}
	}
}

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		setting, env string
		want         Protocol
	}{
		{"auto", "TERM=xterm-256color", None},
		{"auto", "TERM=xterm-kitty", Kitty},
		{"", "TERM_PROGRAM=iTerm.app", ITerm},
		{"auto", "TERM=foot", Sixel},
		{"auto", "TERM=tmux-256color LC_TERMINAL=iTerm2", None},
		{"sixel", "TERM=tmux-256color", Sixel},
		{"blocks", "TERM=xterm-kitty", None},
	} {
		for _, setting := range strings.Fields("TERM= TERM_PROGRAM= TMUX= ZELLIJ= LC_TERMINAL= KONSOLE_VERSION= " + c.env) {
			key, value, _ := strings.Cut(setting, "=")
			t.Setenv(key, value)
		}
		if got := DetectProtocol(c.setting); got != c.want {
			t.Errorf("%q with %s: %d, want %d", c.setting, c.env, got, c.want)
		}
	}
}
