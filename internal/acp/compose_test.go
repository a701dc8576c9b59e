package acp

import (
	"net/url"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"sandpiper/internal/workspace"
)

func TestAFilesNameNeverBecomesACommand(t *testing.T) {
	files, err := workspace.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	uri := func(name string) string { return (&url.URL{Scheme: "file", Path: files.Dir() + "/" + name}).String() }
	link := func(uri string) sdk.ContentBlock { return sdk.ResourceLinkBlock("name", uri) }
	embedded := func(name string) sdk.ContentBlock {
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{TextResourceContents: &sdk.TextResourceContents{Uri: uri(name), Text: "text"}})
	}
	typed := sdk.TextBlock
	for want, prompt := range map[string][]sdk.ContentBlock{
		`"!touch x" explain`:  {embedded("!touch x"), typed("explain")},
		`" !touch x"`:         {typed(" "), embedded(" !touch x")},
		`"/undo"`:             {link("/undo")},
		`!wc './a;touch x'`:   {typed("!wc"), embedded("a;touch x")},
		`!wc './$(touch x)'`:  {typed(" !wc "), link(uri("$(touch x)"))},
		`!wc ./-l`:            {typed("!wc"), link(uri("-l"))},
		`see "./a @.env"`:     {typed("see"), embedded("a @.env")},
		`@"./a\" @.env"`:      {link(uri(`a" @.env`))},
		`a.go is like @"b c"`: {embedded("a.go"), typed("is like"), link(uri("b c"))},
	} {
		if got, _, err := compose(files, prompt); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}
