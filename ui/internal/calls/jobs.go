package calls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sandpiper/internal/conversation"
	"sandpiper/internal/textutil"
	"sandpiper/ui/internal/widget"
)

// A job above the composer shows so many of its last lines, taken from so many bytes.
const stripOutputLines, stripBytes = 3, 4 << 10

// Jobs keeps each running job and each published port in view, whatever the panes show.
type Jobs struct {
	painter   *widget.Painter
	running   []*runningJob
	published map[int]string
}

type runningJob struct {
	conversation.JobStatus
	// end is the end of its output, and changed counts the paths that are listed under it.
	end     string
	changed int
}

func (js *Jobs) find(id string) *runningJob {
	if i := slices.IndexFunc(js.running, func(j *runningJob) bool { return j.ID == id }); i >= 0 {
		return js.running[i]
	}
	return nil
}

// update takes a job's status, and for a new one, what it has printed so far.
func (js *Jobs) update(status conversation.JobStatus, printed string) {
	switch j := js.find(status.ID); {
	case status.Ended:
		js.running = slices.DeleteFunc(js.running, func(other *runningJob) bool { return other == j })
	case j != nil:
		j.JobStatus = status
	default:
		js.running = append(js.running, &runningJob{JobStatus: status})
		js.print(status.ID, printed)
	}
}

func (js *Jobs) print(id, text string) {
	if j := js.find(id); j != nil {
		text = j.end + text[max(len(text)-stripBytes, 0):]
		j.end = widget.FromRuneStart(text[max(len(text)-stripBytes, 0):])
	}
}

func (js *Jobs) publish(port conversation.Published) {
	js.published[port.Port] = port.URL
	if port.URL == "" {
		delete(js.published, port.Port)
	}
}

// View returns at most height lines: one for each job and each port of no job, and in what is left, output.
func (js *Jobs) View(width, height int) (lines []string) {
	p := js.painter
	var idle []string
	for _, port := range slices.Sorted(maps.Keys(js.published)) {
		if !slices.ContainsFunc(js.running, func(j *runningJob) bool { return slices.Contains(j.Ports, port) }) {
			idle = append(idle, widget.Spread(p.Muted.Render(fmt.Sprintf(" ⇄ port %d is published", port)),
				p.Muted.Render(textutil.SafeLine(js.published[port])+" "), width))
		}
	}
	each := min((height-len(idle))/max(len(js.running), 1)-1, stripOutputLines)
	for _, j := range js.running {
		lines = append(append(lines, js.headline(j, width)), js.lastLines(j, width, each)...)
	}
	lines = append(lines, idle...)
	if len(lines) <= height || height < 1 {
		return lines[:min(len(lines), max(height, 0))]
	}
	return append(lines[:height-1],
		p.Muted.Render(fmt.Sprintf(" ⋯ %d more: /jobs and /publish list them", len(lines)-height+1)))
}

func (js *Jobs) headline(j *runningJob, width int) string {
	p := js.painter
	var facts []string
	if j.changed > 0 {
		facts = append(facts, p.Muted.Render(textutil.Count(j.changed, "change")))
	}
	for _, port := range j.Ports[:min(len(j.Ports), max(width/40, 1))] {
		if url := js.published[port]; url != "" {
			facts = append(facts, p.Accent.Render(textutil.SafeLine(url)))
		} else {
			facts = append(facts, p.Muted.Render(fmt.Sprintf("port %d", port)))
		}
	}
	left := p.Accent.Render(fmt.Sprintf(" ● job %d ", j.Number)) + p.Text.Render(textutil.SafeLine(j.Command))
	return widget.Spread(left, strings.Join(facts, p.Faint.Render(" · "))+" ", width)
}

// lastLines always returns count lines, so that the panes above do not move as output comes.
func (js *Jobs) lastLines(j *runningJob, width, count int) []string {
	p := js.painter
	var found []string
	for _, line := range slices.Backward(strings.Split(textutil.Collapse(j.end), "\n")) {
		if len(found) >= count {
			break
		}
		if wrapped := p.Plain(line, max(width-6, 1)); len(wrapped) > 0 && strings.TrimSpace(ansi.Strip(line)) != "" {
			found = slices.Insert(found, 0, wrapped[0])
		}
	}
	found = widget.Exactly(found, max(count, 0))
	for i := range found {
		found[i] = p.Border.Render("   │ ") + found[i]
	}
	return found
}
