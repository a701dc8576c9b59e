package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/term"

	"sandpiper/internal/audition"
	"sandpiper/internal/textutil"
)

// scorecard has the tasks and each model's results. Its exported fields are the output of --json.
type scorecard struct {
	Repository string           `json:"repository"`
	Tasks      []scorecardTask  `json:"tasks"`
	Models     []scorecardModel `json:"models"`

	out io.Writer
	// titleWidth is that of the first column.
	titleWidth           int
	bold, dim, good, bad lipgloss.Style
}

// scorecardTask is a past fix. Path and Line say where it began.
type scorecardTask struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Check   string `json:"check"`

	title string
}

// scorecardModel has a result for each task, in the same order, and their sums.
type scorecardModel struct {
	Name         string            `json:"model"`
	Found        int               `json:"found"`
	Fixed        int               `json:"fixed"`
	Seconds      float64           `json:"seconds"`
	PromptTokens int               `json:"prompt_tokens"`
	ReplyTokens  int               `json:"reply_tokens"`
	Results      []audition.Result `json:"results"`
}

// figuresWidth is that of the columns after the first, with room for a remark.
const figuresWidth = 48

// newScorecard returns a card that prints nothing.
func newScorecard(repository string, tasks []audition.Task) *scorecard {
	c := &scorecard{Repository: repository, out: io.Discard}
	for _, task := range tasks {
		title := task.ShortCommit() + "  " + textutil.SafeLine(task.Subject)
		c.Tasks = append(c.Tasks, scorecardTask{
			Commit: task.Commit, Subject: task.Subject, Check: task.Check,
			Path: task.Fault.Path, Line: task.Fault.Line(), title: title,
		})
		c.titleWidth = max(c.titleWidth, lipgloss.Width(title))
	}
	return c
}

// PrintTo prints the heading, and from then on each result.
func (c *scorecard) PrintTo(out io.Writer) {
	renderer := lipgloss.NewRenderer(out)
	style := renderer.NewStyle()
	c.out, c.bold, c.dim = out, style.Bold(true), style.Faint(true)
	c.good, c.bad = style.Foreground(lipgloss.Color("2")), style.Foreground(lipgloss.Color("1"))
	c.titleWidth = max(min(c.titleWidth, widthOf(out)-figuresWidth, 60), 24)
	fmt.Fprintf(out, "%s from the history of %s\n",
		textutil.Count(len(c.Tasks), "task"), c.bold.Render(textutil.SafeLine(c.Repository)))
}

func widthOf(out io.Writer) int {
	if file, ok := out.(*os.File); ok {
		if width, _, err := term.GetSize(file.Fd()); err == nil && width > 0 {
			return width
		}
	}
	return 100
}

// Begin starts the table of a model.
func (c *scorecard) Begin(model string) {
	c.Models = append(c.Models, scorecardModel{Name: model})
	c.heading(textutil.SafeLine(model))
}

// Add takes the latest model's result for its next task. The last one also prints the total.
func (c *scorecard) Add(r audition.Result) {
	m := &c.Models[len(c.Models)-1]
	title := c.Tasks[len(m.Results)].title
	m.Results, m.Seconds = append(m.Results, r), m.Seconds+r.Seconds
	m.PromptTokens, m.ReplyTokens = m.PromptTokens+r.PromptTokens, m.ReplyTokens+r.ReplyTokens
	if r.Found {
		m.Found++
	}
	if r.Fixed {
		m.Fixed++
	}
	tokens := thousands(r.PromptTokens + r.ReplyTokens)
	line := c.row(c.fit(title), c.mark(r.Found), c.mark(r.Fixed), minutes(r.Seconds), tokens)
	if remark := remarks[r.Ending]; remark != "" {
		line += "  " + c.dim.Render(remark)
	}
	fmt.Fprintln(c.out, line)
	if len(m.Results) == len(c.Tasks) {
		c.rule()
		fmt.Fprintln(c.out, c.bold.Render(c.total("total", *m)))
	}
}

// remarks word the endings other than a finished answer.
var remarks = map[string]string{
	audition.TimeLimit: "time was up", "step_limit": "step limit", "repeating": "in a loop", "error": "error",
}

// Finish ranks the models, if there are several, and says where to read what they did.
func (c *scorecard) Finish(transcripts string) {
	if len(c.Models) > 1 {
		c.heading("Best first")
		for _, m := range slices.SortedStableFunc(slices.Values(c.Models), better) {
			fmt.Fprintln(c.out, c.total(textutil.SafeLine(m.Name), m))
		}
	}
	const legend = "found: it edited the function that the real fix did. fixed: the commit's tests pass."
	fmt.Fprintln(c.out, "\n"+c.dim.Render(legend))
	fmt.Fprintln(c.out, c.dim.Render("Transcripts are in "+textutil.SafeLine(transcripts)))
}

func better(a, b scorecardModel) int {
	return cmp.Or(cmp.Compare(b.Fixed, a.Fixed), cmp.Compare(b.Found, a.Found), cmp.Compare(a.Seconds, b.Seconds))
}

func (c *scorecard) heading(title string) {
	columns := c.row("", "found", "fixed", "minutes", "tokens")
	fmt.Fprintln(c.out, "\n"+c.bold.Render(c.fit(title))+c.dim.Render(columns))
	c.rule()
}

func (c *scorecard) rule() {
	fmt.Fprintln(c.out, c.dim.Render(strings.Repeat("─", len(c.row(c.fit(""), "", "", "", "")))))
}

func (c *scorecard) total(title string, m scorecardModel) string {
	share := func(count int) string { return fmt.Sprintf("%d/%d", count, len(c.Tasks)) }
	tokens := thousands(m.PromptTokens + m.ReplyTokens)
	return c.row(c.fit(title), share(m.Found), share(m.Fixed), minutes(m.Seconds), tokens)
}

func (c *scorecard) row(title, found, fixed, minutes, tokens string) string {
	right := func(width int, text string) string { return lipgloss.PlaceHorizontal(width, lipgloss.Right, text) }
	return title + right(8, found) + right(7, fixed) + right(9, minutes) + right(11, tokens)
}

// fit cuts or pads a title to its column.
func (c *scorecard) fit(title string) string {
	return lipgloss.PlaceHorizontal(c.titleWidth, lipgloss.Left, textutil.CutToWidth(title, c.titleWidth, "…"))
}

func (c *scorecard) mark(yes bool) string {
	if yes {
		return c.good.Render("✓")
	}
	return c.bad.Render("✗")
}

func minutes(seconds float64) string { return fmt.Sprintf("%.1f", seconds/60) }

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
