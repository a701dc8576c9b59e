package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/dom"
	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"sandpiper/internal/textutil"
)

// Markdown repeats an indent on every line and fills every row of a table, so without these bounds a small page
// could become gigabytes.
const (
	maxNesting = 10
	maxColumns = 40
	maxSpan    = 8
)

// pageText decodes a response, and turns HTML into Markdown.
func pageText(ctx context.Context, body []byte, contentType string, address *url.URL) (string, error) {
	sniffed := http.DetectContentType(body)
	kind, _, _ := mime.ParseMediaType(cmp.Or(contentType, sniffed))
	// A text may start as some binary format does, such as with "BM".
	isPlainText := strings.HasPrefix(kind, "text/") && utf8.Valid(body) && !bytes.Contains(body, []byte{0})
	if !strings.HasPrefix(sniffed, "text/") && !isPlainText {
		return "", fmt.Errorf("the page is %s, and fetch reads only text", cmp.Or(kind, sniffed))
	}
	// A guess looks only at the first kilobyte, which is often plain ASCII.
	encoding, _, certain := charset.DetermineEncoding(body, contentType)
	if certain || len(body) < maxPageBytes && !utf8.Valid(body) {
		if decoded, err := encoding.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	text := strings.TrimPrefix(strings.ToValidUTF8(string(body), "\uFFFD"), "\uFEFF")
	if kind == "text/html" || kind == "application/xhtml+xml" {
		var err error
		text, err = markdown(ctx, text, address)
		if err != nil {
			return "", fmt.Errorf("cannot read the page's HTML: %w", err)
		}
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the page has no text; it may need JavaScript, which fetch does not run")
	}
	return text, nil
}

func markdown(ctx context.Context, page string, address *url.URL) (string, error) {
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	address = baseOf(root, address)
	forward := forwardNote(root, address)
	root = cmp.Or(dom.FindFirstNode(root, isMainContent), root)
	simplify(root, 0)
	tables := table.NewTablePlugin(
		table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal),
		table.WithNewlineBehavior(table.NewlineBehaviorPreserve),
	)
	plugins := converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), tables)
	// Escapes would change names such as __init__, and nobody renders this text.
	convert := converter.NewConverter(plugins, converter.WithEscapeMode(converter.EscapeModeDisabled))
	convert.Register.Renderer(func(converter.Context, converter.Writer, *html.Node) converter.RenderStatus {
		if ctx.Err() != nil {
			return converter.RenderSuccess // skips the rest of the page
		}
		return converter.RenderTryNext
	}, converter.PriorityEarly)
	text, err := convert.ConvertNode(root, converter.WithDomain(address.String()))
	return forward + string(text), err
}

func isMainContent(n *html.Node) bool {
	_, hidden := dom.GetAttribute(n, "hidden")
	isMain := n.Type == html.ElementNode && n.Data == "main" || role(n) == "main"
	return isMain && !hidden && strings.TrimSpace(dom.CollectText(n)) != ""
}

// baseOf returns the URL to which the page's links are relative.
func baseOf(root *html.Node, address *url.URL) *url.URL {
	node := dom.FindFirstNode(root, func(n *html.Node) bool { return n.Type == html.ElementNode && n.Data == "base" })
	if node == nil {
		return address
	}
	base, _ := address.Parse(dom.GetAttributeOr(node, "href", "")) // browsers ignore a bad one too
	return cmp.Or(base, address)
}

var refreshTarget = textutil.Pattern(`(?i)^[\d.\s]*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)`)

// forwardNote names the target of <meta http-equiv="refresh">, with which sites of static files redirect.
func forwardNote(root *html.Node, address *url.URL) string {
	node := dom.FindFirstNode(root, func(n *html.Node) bool {
		return strings.EqualFold(dom.GetAttributeOr(n, "http-equiv", ""), "refresh")
	})
	if node == nil {
		return ""
	}
	match := refreshTarget().FindStringSubmatch(dom.GetAttributeOr(node, "content", ""))
	if match == nil {
		return ""
	}
	target, err := address.Parse(strings.TrimSpace(match[1]))
	if err != nil {
		return ""
	}
	return "This page forwards to " + target.String() + "\n\n"
}

func role(n *html.Node) string { return dom.GetAttributeOr(n, "role", "") }

// simplify removes what is not the page's content, and flattens what is over the bounds above.
func simplify(parent *html.Node, nesting int) {
	for column, n := range dom.AllChildElements(parent) {
		if slices.Contains([]string{"nav", "svg", "template"}, n.Data) || role(n) == "navigation" {
			parent.RemoveChild(n)
			continue
		}
		inner := nesting
		if slices.Contains([]string{"blockquote", "ul", "ol", "table"}, n.Data) {
			inner++
		}
		if inner > maxNesting || parent.Data == "tr" && column >= maxColumns {
			n.Data = "div"
		}
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool {
			span, _ := strconv.Atoi(a.Val)
			return strings.HasPrefix(a.Val, "data:") || (a.Key == "colspan" || a.Key == "rowspan") && span > maxSpan
		})
		simplify(n, inner)
	}
}
