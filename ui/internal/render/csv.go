package render

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"sandpiper/internal/textutil"
)

const (
	maxCSVRows    = 1000
	maxCSVColumns = 100
	// A preview shows fewer columns rather than cutting them shorter than this.
	minCSVColumn = 10
)

// Table previews a CSV file as people save them: any usual separator, with or without a
// title. Long cells are cut, and rows and columns left out are counted. It reports false if data is no table.
func (r *Renderer) Table(data []byte, width int) ([]string, bool) {
	width = max(width, 1)
	raw, isText := textutil.DecodeRaw(data)
	text := csvText(strings.ToValidUTF8(raw, "\ufffd"))
	separator, columns := findSeparator(text)
	if columns < 2 || !isText {
		return nil, false
	}
	records, more := readCSV(text, separator, maxCSVRows+1)
	var lines []string
	remark := func(s string) {
		for _, line := range r.Plain(s, width) {
			lines = append(lines, r.theme.Ink.Muted.Paint(line))
		}
	}
	// A preview's bytes may stop in the middle of a character.
	if textutil.BadLine(strings.TrimRight(raw, "\ufffd")) > 0 {
		remark("Not UTF-8: \ufffd marks other bytes.")
	}
	for len(records) > 1 && isTitle(records[0], columns) {
		remark(strings.TrimSpace(strings.Join(records[0], " ")))
		records = records[1:]
	}
	for _, record := range records {
		columns = max(columns, len(record))
	}
	t := csvTable(records, min(columns, maxCSVColumns), width)
	for _, line := range (tableDrawer{r.theme}).wrapTable(t, width) {
		lines = append(lines, safeRow(line, width))
	}
	if more > 0 {
		remark("… " + textutil.Count(more, "more row"))
	}
	if hidden := columns - len(t.heading); hidden > 0 {
		remark("… " + textutil.Count(hidden, "more column"))
	}
	return lines, true
}

// csvTable keeps as many columns as fit, and cuts each cell to one line.
func csvTable(records [][]string, columns, width int) table {
	rows := make([][]spans, len(records))
	for y, record := range records {
		rows[y] = make([]spans, columns)
		for x, cell := range record[:min(len(record), columns)] {
			rows[y][x] = spans{{text: textutil.SafeLine(strings.Join(strings.Fields(cell), " "))}}
		}
	}
	wanted := make([]int, columns)
	for x := range wanted {
		for _, row := range rows {
			wanted[x] = max(wanted[x], row[x].width(), 1)
		}
	}
	widths := []int{width}
	for n := columns; n > 0; n-- {
		if fitted, ok := fitColumns(wanted[:n], width, minCSVColumn); ok {
			widths = fitted
			break
		}
	}
	align := slices.Repeat([]alignment{right}, len(widths))
	for y := range rows {
		rows[y] = rows[y][:len(widths)]
		for x, cell := range rows[y] {
			if y > 0 && strings.Trim(cell.text(), "0123456789.,+-−%$€£eE ") != "" {
				align[x] = left
			}
			rows[y][x] = spans{{text: textutil.CutToWidth(cell.text(), widths[x], "…")}}
		}
	}
	return table{align: align, heading: rows[0], rows: rows[1:], headed: true, widths: widths}
}

func isTitle(record []string, columns int) bool {
	return len(record) == 1 || columns > 2 && strings.TrimSpace(strings.Join(record[1:], "")) == ""
}

// csvText gives text plain line ends, and drops a spreadsheet's hint at the separator.
func csvText(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if hint, rest, _ := strings.Cut(text, "\n"); len(hint) == 5 && strings.HasPrefix(hint, "sep=") {
		return rest
	}
	return text
}

// findSeparator picks the separator that gives the most of the first rows one number of columns.
// The comma comes last, since it may be a decimal one.
func findSeparator(text string) (separator rune, columns int) {
	best := 0
	for _, candidate := range "\t;|," {
		records, _ := readCSV(text[:min(len(text), 64<<10)], candidate, 50)
		rowsWith := map[int]int{}
		for _, record := range records {
			n := len(record)
			rowsWith[n]++
			if n > 1 && rowsWith[n] > best && rowsWith[n]*3 >= len(records) {
				separator, columns, best = candidate, n, rowsWith[n]
			}
		}
	}
	return separator, columns
}

func readCSV(text string, separator rune, limit int) (records [][]string, more int) {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.LazyQuotes, r.FieldsPerRecord = separator, true, -1
	for {
		record, err := r.Read()
		switch {
		case errors.Is(err, io.EOF):
			return records, more
		case err == nil && len(records) < limit:
			records = append(records, record)
		default:
			more++
		}
	}
}
