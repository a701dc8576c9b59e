package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/term"

	"sandpiper/internal/textutil"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(file.Fd()) }

// plain makes untrusted text safe for a terminal. Tabs stay, since the text may be code on its way to a file.
func plain(text string) string {
	cells := strings.Split(text, "\t")
	for i, cell := range cells {
		cells[i] = textutil.SafeText(cell)
	}
	return strings.Join(cells, "\t")
}

// writeJSON prints value on one line.
func writeJSON(w io.Writer, value any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return writeJSONLine(w, line.Bytes())
}

// writeJSONLine also escapes the controls that JSON allows raw and terminals obey.
func writeJSONLine(w io.Writer, line []byte) error {
	var safe bytes.Buffer
	for _, r := range string(line) {
		if r >= 0x7f && r <= 0x9f {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}

// note prints a line for the user on standard error.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, plain(strings.TrimSuffix(fmt.Sprintf(format, args...), "\n")))
}

func buildProgress(line string) { note("%s", line) }
