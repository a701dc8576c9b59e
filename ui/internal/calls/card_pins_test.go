package calls

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"sandpiper/internal/tools"
	"sandpiper/sandbox"
	"sandpiper/ui/internal/render"
	"sandpiper/ui/internal/widget"
)

func boardWith(findings ...sandbox.Finding) pinBoard {
	board := pinBoard{painter: widget.NewPainter(render.NewTheme("dark", termenv.Ascii))}
	board.Card.Findings = findings
	return board
}

func TestACardShortOfRoomKeepsItsGravestFindings(t *testing.T) {
	board := boardWith(
		sandbox.Finding{Line: 1, Kind: "write", Text: "writes a"},
		sandbox.Finding{Line: 2, Kind: "write", Text: "writes b"},
		sandbox.Finding{Line: 3, Kind: "network", Text: "uses the network"},
		sandbox.Finding{Line: 4, Kind: "delete", Text: "deletes files"},
	)
	for rows, want := range map[int]string{
		4: "▲ line 4: deletes files ▲ line 3: uses the network ▲ line 1: writes a ▲ line 2: writes b",
		3: "▲ delete: line 4 ▲ network: line 3 ▲ write: lines 1, 2",
		2: "▲ delete: line 4 ⋯ 2 more: v shows all",
		1: "▲ delete: line 4 … v more",
	} {
		lines := board.fit(60, rows)
		got := strings.Join(strings.Fields(ansi.Strip(strings.Join(lines, " "))), " ")
		if got != want || len(lines) > rows {
			t.Errorf("in %d rows: got %d lines, %q", rows, len(lines), got)
		}
	}
}

func TestAFindingCannotControlTheTerminalOrOverflowTheCard(t *testing.T) {
	const hostile = "\x1b[2J\x1b]0;title\a\nsecond line "
	board := boardWith(sandbox.Finding{Line: 1, Kind: hostile, Text: strings.Repeat(hostile, 9)})
	for rows := 1; rows < 20; rows++ {
		for _, line := range board.fit(30, rows) {
			if strings.ContainsAny(line, "\a\n") || strings.Contains(line, "\x1b[2J") || ansi.StringWidth(line) > 30 {
				t.Fatalf("in %d rows: %q", rows, line)
			}
		}
	}
}

func TestAWarningIsMarkedOnItsOwnCardAndInABatch(t *testing.T) {
	card := tools.Card{Place: tools.HostWrites, Summary: ".envrc", Warning: "direnv runs it", Notes: []string{"new file"}}
	own, batch := boardWith(), boardWith()
	own.Card, batch.Later = card, []tools.Card{card}
	for want, board := range map[string]pinBoard{
		".envrc\n▲ direnv runs it\n· new file": own, "▲ later, .envrc: direnv runs it": batch,
	} {
		if got := ansi.Strip(strings.Join(board.all(60), "\n")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
