package acp

import (
	"net/url"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/agent/window"
	"sandpiper/internal/config/watch"
	"sandpiper/internal/workspace"
)

// compose writes a prompt as the user would have typed it. A link to a file of the workspace becomes an @ mention,
// and any other link stays words: nothing outside the workspace is read.
func compose(files *workspace.Workspace, blocks []sdk.ContentBlock) (text string, attached []window.Attachment, _ error) {
	var out strings.Builder
	for _, block := range blocks {
		var piece string
		switch {
		case block.Text != nil:
			piece = block.Text.Text
		case block.ResourceLink != nil:
			piece = mention(files, block.ResourceLink.Uri)
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			piece = mention(files, block.Resource.Resource.BlobResourceContents.Uri)
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			// It may be a part of the file, or not yet saved, so the model has not thereby read the file.
			resource := block.Resource.Resource.TextResourceContents
			piece, _ = nameOf(files, resource.Uri)
			attached = append(attached, window.Attachment{Name: piece + ", as the editor has it", Text: resource.Text})
		default:
			return "", nil, refusal(invalidParams, "a prompt takes text, resource_link and resource; for an image, save it in the workspace and mention that file")
		}
		if before := out.String(); before != "" && piece != "" && !strings.ContainsAny(before[len(before)-1:]+piece[:1], " \t\n") {
			out.WriteByte(' ')
		}
		out.WriteString(piece)
	}
	if text = strings.TrimSpace(out.String()); text == "" {
		return "", nil, refusal(invalidParams, "the prompt is empty; say what you want done")
	}
	return text, attached, nil
}

func mention(files *workspace.Workspace, uri string) string {
	name, inWorkspace := nameOf(files, uri)
	switch {
	case !inWorkspace:
		return name
	case strings.ContainsAny(name, " \t"):
		return `@"` + name + `"`
	}
	return "@" + name
}

// nameOf is the path in the workspace that uri stands for, or else uri.
func nameOf(files *workspace.Workspace, uri string) (name string, inWorkspace bool) {
	if link, err := url.Parse(uri); err == nil && link.Scheme == "file" {
		if name, ok := strings.CutPrefix(watch.Real(link.Path)+"/", files.Dir()+"/"); ok {
			if name = strings.TrimSuffix(name, "/"); name == "" {
				name = "."
			}
			return name, true
		}
	}
	return uri, false
}
