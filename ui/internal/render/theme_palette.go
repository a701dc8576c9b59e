package render

import "github.com/muesli/termenv"

// Colour is "#rrggbb" or a palette index, already fitted to the terminal. It is empty where the
// terminal has nothing suitable.
type Colour string

// Palette is the colours of a shore: sand for what needs the user, sea for what is in focus.
type Palette struct {
	// Text is for use on a tint. Elsewhere text keeps the terminal's own colour.
	Text, Muted, Faint, Border                Colour
	Sand, Sea, Sky, Kelp, Amber, Coral, Shell Colour
	// Tints are backgrounds; they are empty below 256 colours.
	Surface, Selection, AddedLine, AddedWord, RemovedLine, RemovedWord Colour
}

// The 256 and 16 colours are chosen by eye: the nearest match turns every soft tint grey.
func palette(dark bool, profile termenv.Profile) Palette {
	pick := func(full, of256, of16 Colour) Colour {
		switch profile {
		case termenv.TrueColor:
			return full
		case termenv.ANSI256:
			return of256
		case termenv.ANSI:
			return of16
		}
		return ""
	}
	if dark {
		return Palette{
			Text:        pick("#dcdad2", "253", ""),
			Muted:       pick("#9aa5ab", "247", ""),
			Faint:       pick("#75838c", "244", ""),
			Border:      pick("#414f59", "239", ""),
			Sand:        pick("#e3c08d", "180", "3"),
			Sea:         pick("#6cc5c0", "73", "6"),
			Sky:         pick("#8db8e8", "110", "12"),
			Kelp:        pick("#9ccb8f", "114", "2"),
			Amber:       pick("#f0b35e", "215", "11"),
			Coral:       pick("#f08c80", "210", "9"),
			Shell:       pick("#cfa8dc", "182", "13"),
			Surface:     pick("#212a31", "235", ""),
			Selection:   pick("#29474f", "238", ""),
			AddedLine:   pick("#1b3329", "22", ""),
			AddedWord:   pick("#27513b", "22", ""),
			RemovedLine: pick("#3b2427", "52", ""),
			RemovedWord: pick("#5f3033", "88", ""),
		}
	}
	return Palette{
		Text:        pick("#29343b", "236", ""),
		Muted:       pick("#59666e", "241", ""),
		Faint:       pick("#78838a", "244", ""),
		Border:      pick("#c2bcae", "250", ""),
		Sand:        pick("#8c5e14", "94", "3"),
		Sea:         pick("#0b7078", "30", "6"),
		Sky:         pick("#255fa6", "25", "4"),
		Kelp:        pick("#35702c", "28", "2"),
		Amber:       pick("#a35200", "130", "3"),
		Coral:       pick("#b5382e", "124", "1"),
		Shell:       pick("#82459c", "90", "5"),
		Surface:     pick("#f2ede2", "255", ""),
		Selection:   pick("#d0e8e6", "152", ""),
		AddedLine:   pick("#e2f2dc", "194", ""),
		AddedWord:   pick("#c0e4b8", "157", ""),
		RemovedLine: pick("#fbe6e2", "224", ""),
		RemovedWord: pick("#f5c4bc", "217", ""),
	}
}
