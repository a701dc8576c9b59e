package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandpiper/internal/conversation"
	"sandpiper/internal/session"
	"sandpiper/internal/textutil"
	"sandpiper/internal/tools"
	"sandpiper/internal/workspace"
)

// mostChanges bounds the list of one result, which a model must read.
const mostChanges = 200

// mcpReport is a result as data. It repeats the text, since some clients show their model only one of the two.
type mcpReport struct {
	Call     string             `json:"call,omitempty" jsonschema:"the id of the call that ran or was undone"`
	Outcome  string             `json:"outcome" jsonschema:"succeeded, failed, killed, cancelled, blocked, invalid, undone or partly undone"`
	ExitCode *int               `json:"exit_code,omitempty"`
	Output   string             `json:"output,omitempty"`
	Changes  []workspace.Change `json:"changes" jsonschema:"what happened to the workspace"`
	Notes    []string           `json:"notes,omitempty"`

	// status is a call's outcome in words, for the text.
	status string
}

func (s mcpServer) result(done session.Done, err error) *mcp.CallToolResult {
	finished := done.Finished
	r := mcpReport{
		Call: finished.ID, Outcome: string(cmp.Or(finished.Outcome, conversation.Failed)), ExitCode: finished.ExitCode,
		Output: s.output(finished.Result), Changes: finished.Changes,
		Notes:  slices.Concat(finished.Notes, done.Notices),
		status: conversation.DescribeResult(finished.Result).Status,
	}
	undone := done.Undone
	if undone.ID != "" {
		r.Call, r.Outcome, r.Changes = undone.ID, string(conversation.StateUndone), undone.Changes
		for _, remark := range conversation.DescribeSkipped(undone.Skipped) {
			r.Notes = append(r.Notes, remark.Text)
		}
		if done.Partly {
			r.Outcome = string(conversation.StatePartlyUndone)
		}
	}
	if err != nil && !slices.Contains(r.Notes, err.Error()) {
		r.Notes = append(r.Notes, err.Error())
	}
	for _, connection := range conversation.DescribeConnections(finished.Connections) {
		if connection.Warning {
			r.Notes = append(r.Notes, connection.Text)
		}
	}
	var images []mcp.Content
	for _, path := range finished.Figures {
		if data, err := os.ReadFile(path); err != nil {
			r.Notes = append(r.Notes, "A figure could not be read: "+err.Error())
		} else {
			images = append(images, &mcp.ImageContent{MIMEType: "image/png", Data: data})
		}
	}
	r = s.forModel(r)
	worked := r.Outcome == string(conversation.Succeeded) || r.Outcome == string(conversation.StateUndone)
	return &mcp.CallToolResult{
		Content: append([]mcp.Content{&mcp.TextContent{Text: r.String()}}, images...), StructuredContent: r,
		IsError: err != nil || !worked,
	}
}

// output redacts the whole before it is cut, since half a secret no longer looks like one.
func (s mcpServer) output(result conversation.Result) string {
	text := result.Output
	if whole, err := os.ReadFile(result.OutputFile); err == nil {
		text = string(whole)
	}
	s.redactor.Refresh()
	return tools.Shorten(s.redactor.Text(text))
}

// forModel bounds the changes, keeping those that are flagged, and redacts all but the output, which already is.
func (s mcpServer) forModel(r mcpReport) mcpReport {
	changes := workspace.FlaggedLast(r.Changes)
	over := len(changes) - mostChanges
	if over > 0 {
		changes = changes[over:]
		r.Notes = append(r.Notes, fmt.Sprintf("Not listed: %s more.", textutil.Count(over, "change")))
	}
	r.Changes = []workspace.Change{}
	for _, c := range changes {
		c.Diff = nil
		for _, text := range []*string{&c.Path, &c.Detail, &c.Warning, &c.NotUndoable} {
			*text = s.redactor.Text(*text)
		}
		r.Changes = append(r.Changes, c)
	}
	for i, note := range r.Notes {
		r.Notes[i] = s.redactor.Text(note)
	}
	return r
}

func (r mcpReport) String() string {
	status := cmp.Or(r.status, r.Outcome)
	if r.Call != "" {
		status += ", call " + r.Call
	}
	lines := append([]string{r.Output, "[" + status + "]"}, r.Notes...)
	if len(r.Changes) == 0 {
		lines = append(lines, "No file changed.")
	}
	for _, c := range r.Changes {
		lines = append(lines, textutil.SafeLine(c.String()))
	}
	return textutil.JoinLines(lines...)
}
