package acp

import (
	"net/url"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/agent"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
)

// compose writes a prompt as the user would have typed it. A link to a file of the workspace becomes an @ mention,
// and any other link stays words: nothing outside the workspace is read. Only what was typed can make a command.
func compose(
	files *workspace.Workspace, blocks []sdk.ContentBlock,
) (text string, attached []agent.Attachment, _ error) {
	var out strings.Builder
	for _, block := range blocks {
		var piece string
		var err error
		start := strings.TrimSpace(out.String())
		switch {
		case block.Text != nil:
			piece = block.Text.Text
		case block.ResourceLink != nil:
			piece, err = mention(files, start, block.ResourceLink.Uri, true)
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			piece, err = mention(files, start, block.Resource.Resource.BlobResourceContents.Uri, true)
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			// It may be a part of the file, or not yet saved, so the model has not thereby read the file.
			resource := block.Resource.Resource.TextResourceContents
			name, _ := nameOf(files, resource.Uri)
			piece, err = mention(files, start, resource.Uri, false)
			attached = append(attached, agent.Attachment{Name: name + ", as the editor has it", Text: resource.Text})
		default:
			return "", nil, refusal(invalidParams, "a prompt takes text, resource_link and resource; for an image, "+
				"save it in the workspace and mention that file")
		}
		if err != nil {
			return "", nil, refusal(invalidParams, "a file's name cannot go into a shell command: %v", err)
		}
		before := out.String()
		if before != "" && piece != "" && !strings.ContainsAny(before[len(before)-1:]+piece[:1], " \t\n") {
			out.WriteByte(' ')
		}
		out.WriteString(piece)
	}
	text = strings.TrimSpace(out.String())
	if text == "" {
		return "", nil, refusal(invalidParams, "the prompt is empty; say what you want done")
	}
	return text, attached, nil
}

// mention names a file after the start of a prompt. A call can choose that name, and a ! line runs unasked.
func mention(files *workspace.Workspace, start, uri string, attach bool) (string, error) {
	name, inWorkspace := nameOf(files, uri)
	attach = attach && inWorkspace
	switch {
	case strings.HasPrefix(start, "!"):
		if inWorkspace {
			name = "./" + name // or it could be an option
		}
		return syntax.Quote(name, syntax.LangBash)
	case attach && strings.ContainsAny(name, " \t"):
		return `@"` + name + `"`, nil
	case attach:
		return "@" + name, nil
	case start == "" && strings.IndexAny(strings.TrimSpace(name), "!/") == 0:
		return `"` + name + `"`, nil
	}
	return name, nil
}

// nameOf is the path in the workspace that uri stands for, or else uri.
func nameOf(files *workspace.Workspace, uri string) (name string, inWorkspace bool) {
	if link, err := url.Parse(uri); err == nil && link.Scheme == "file" {
		if name, ok := strings.CutPrefix(trust.RealPath(link.Path)+"/", files.Dir()+"/"); ok {
			name = strings.TrimSuffix(name, "/")
			if name == "" {
				name = "."
			}
			return name, true
		}
	}
	return uri, false
}
