package acp

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"

	"sandpiper/internal/agent"
	"sandpiper/internal/trust"
	"sandpiper/internal/workspace"
)

// compose writes a prompt as the user would have typed it. A link to a file of the workspace becomes an @ mention,
// and any other link stays words: nothing outside the workspace is read, so an image from there must come as data.
// Only what was typed can make a command.
func compose(
	files *workspace.Workspace, blocks []sdk.ContentBlock,
) (text string, attached []agent.Attachment, _ error) {
	var out strings.Builder
	for _, block := range blocks {
		var piece string
		var err error
		start := strings.TrimSpace(out.String())
		switch image, isImage := imageIn(block); {
		case isImage:
			data, err := base64.StdEncoding.DecodeString(image)
			if err != nil {
				return "", nil, refusal(invalidParams, "an image's data must be Base64: %v", err)
			}
			attached = append(attached, agent.Attachment{Name: "The attached image", Image: data})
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
			return "", nil, refusal(invalidParams, "a prompt takes text, image, resource_link and resource")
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
	if text == "" && len(attached) == 0 {
		return "", nil, refusal(invalidParams, "the prompt is empty; say what you want done")
	}
	return cmp.Or(text, "See the image."), attached, nil
}

// imageIn returns the Base64 of an image block, or of an embedded file that is an image.
func imageIn(block sdk.ContentBlock) (data string, isImage bool) {
	if block.Image != nil {
		return block.Image.Data, true
	}
	if block.Resource == nil || block.Resource.Resource.BlobResourceContents == nil {
		return "", false
	}
	blob := block.Resource.Resource.BlobResourceContents
	return blob.Blob, blob.MimeType != nil && strings.HasPrefix(*blob.MimeType, "image/")
}

// mention names a file after the start of a prompt. A call can choose that name, and a ! line runs unasked.
func mention(files *workspace.Workspace, start, uri string, attach bool) (string, error) {
	name, inWorkspace := nameOf(files, uri)
	switch {
	case strings.HasPrefix(start, "!"):
		if inWorkspace {
			name = "./" + name // or it could be an option
		}
		return syntax.Quote(name, syntax.LangBash)
	case inWorkspace && attach:
		return agent.Mention(name), nil
	case inWorkspace && agent.QuoteName(name) != name:
		return agent.QuoteName(name), nil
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
