package render

// Ink is the parameters of an SGR sequence. It colours text far more cheaply than a Lip Gloss style,
// and never changes the text. The zero Ink leaves text as it is.
type Ink string

// Attributes, which work with or without colour.
const (
	Bold      Ink = "1"
	Dim       Ink = "2"
	Italic    Ink = "3"
	Underline Ink = "4"
	Reverse   Ink = "7"
	Struck    Ink = "9"
	// Caret is Reverse, spelt so that the screen can find it in a frame and put the terminal's cursor there.
	Caret Ink = "07"
)

// With lays other over i; where both set a colour, other wins.
func (i Ink) With(other Ink) Ink {
	if i == "" || other == "" {
		return i + other
	}
	return i + ";" + other
}

// Paint returns one line of text in this ink, ending with a reset.
func (i Ink) Paint(s string) string {
	if i == "" || s == "" {
		return s
	}
	return "\x1b[" + string(i) + "m" + s + "\x1b[0m"
}
