package tools

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sandpiper/sandbox/redact"
)

// website is a loopback server, to which every name resolves.
type website struct {
	bench
	*http.ServeMux
	port              string
	requests, lookups atomic.Int32
}

func newWebsite(t *testing.T, allowed ...string) *website {
	w := &website{bench: newBench(t), ServeMux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.requests.Add(1)
		w.ServeHTTP(out, r)
	}))
	t.Cleanup(server.Close)
	w.port = must(url.Parse(server.URL)).Port()
	w.Web = &Web{
		Allows: func(host string) bool { return slices.Contains(allowed, strings.TrimSuffix(host, ":"+w.port)) },
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			w.lookups.Add(1)
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
	}
	return w
}

func (w *website) url(host, path string) string { return "http://" + host + ":" + w.port + path }

func (w *website) args(host, path string) string { return fmt.Sprintf(`{"url":%q}`, w.url(host, path)) }

func (w *website) serve(path, contentType, body string) {
	w.HandleFunc(path, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(out, body)
	})
}

func TestFetchGivesAPagesContentAsMarkdown(t *testing.T) {
	w := newWebsite(t, "docs.test")
	w.serve("/a/guide", "text/html", `<title>x</title><nav>Menu</nav><main><h1>Café</h1><script>track()</script>
		<p>Call __init__, see <a href="next">more</a>.<img src="data:image/png;base64,AAAA"></p>
		<pre><code class="language-go">if a &lt; b {}</code></pre>
		<table><tr><th>Name<th>Use<tr><td colspan="999999999">x<td>y</table></main><footer>Legal</footer>`)
	want := untrustedPage + "# Café\n\nCall __init__, see [more](" + w.url("docs.test", "/a/next") + ").\n\n" +
		"```go\nif a < b {}\n```\n\n| Name | Use |\n|---|---|\n| x | y |"
	if told := w.told("fetch", w.args("docs.test", "/a/guide")); told != want {
		t.Errorf("got:\n%s\nwant:\n%s", told, want)
	}
	w.serve("/latin", "text/html; charset=iso-8859-1", "<p>caf\xe9")
	w.serve("/json", "application/json", `{"a":"<b>"}`)
	w.serve("/pdf", "application/pdf", "%PDF-1.7")
	w.serve("/app", "text/html", "<script>render()</script>")
	w.says("fetch", w.args("docs.test", "/latin"), "café")
	w.says("fetch", w.args("docs.test", "/json"), `{"a":"<b>"}`)
	w.says("fetch", w.args("docs.test", "/pdf"), "application/pdf", "only text")
	w.says("fetch", w.args("docs.test", "/app"), "JavaScript")
	w.says("fetch", w.args("docs.test", "/absent"), "404 Not Found")
}

func TestFetchFindsTheTextOfUnusualPages(t *testing.T) {
	w := newWebsite(t, "docs.test")
	at := func(path string) string { return w.url("docs.test", path) }
	for i, page := range []struct{ kind, body, want string }{
		{"text/html", "<main hidden>old</main><main>new</main>", "new"},
		{"text/html", "<main>\n</main><div>beside it</div>", "beside it"},
		{"text/html", `<base href="/docs/"><a href="x">next</a>`, "[next](" + at("/docs/x") + ")"},
		{"text/html", `<meta http-equiv="Refresh" content="0; URL='v2/'">`, "This page forwards to " + at("/v2/")},
		{"text/html", `<meta http-equiv="refresh" content="30"><p>news`, "news"},
		{"text/html", "\xff\xfeh\x00i\x00", "hi"},
		{"text/plain", "BM25 ranks texts", "BM25 ranks texts"},
	} {
		path := fmt.Sprint("/", i)
		w.serve(path, page.kind, page.body)
		if told := w.told("fetch", w.args("docs.test", path)); told != untrustedPage+page.want {
			t.Errorf("%q: %s", page.body, told)
		}
	}
}

func TestFetchReadsOnWithoutAnotherRequest(t *testing.T) {
	w := newWebsite(t, "docs.test")
	var page strings.Builder
	for i := range 200 {
		fmt.Fprintf(&page, "line %03d\n", i+1)
	}
	w.serve("/", "text/plain", page.String())
	env := Env{Budget: 900, Folder: t.TempDir()}
	first := must(w.prepare("fetch", w.args("docs.test", "/"))).Run(t.Context(), env).ModelText
	if !strings.Contains(first, "line 100\n\n[") || !strings.Contains(first, `"/output/id" and offset 101`) {
		t.Fatal(first)
	}
	second := must(w.prepare("read_file", `{"path":"/output/id","offset":101}`)).Run(t.Context(), env).ModelText
	if !strings.HasPrefix(second, "line 101\n") || w.requests.Load() != 1 {
		t.Errorf("%d requests, then: %s", w.requests.Load(), second)
	}
}

func TestFetchShowsTheURLThatItSends(t *testing.T) {
	w := newWebsite(t)
	call := must(w.prepare("web_fetch", `{"url":"https://Docs.test/a b?q=\u200bx y#top"}`))
	if call.Card.Source != "https://Docs.test/a%20b?q=%E2%80%8Bx%20y" || call.Host != "docs.test" {
		t.Errorf("%s at %s", call.Card.Source, call.Host)
	}
	for address, want := range map[string]string{
		"file:///a.txt":            "must start with",
		"docs.test/a":              "must start with",
		"https://me:pw@docs.test/": "no user name",
		"https://dоcs.test/":       "ASCII",
		"https:///a":               "host",
		"https://docs.test/" + strings.Repeat("a", maxURLBytes): "limit",
	} {
		if _, err := w.prepare("fetch", fmt.Sprintf(`{"url":%q}`, address)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: %v", address, err)
		}
	}
	if w.lookups.Load() != 0 {
		t.Error("a name was looked up before any decision")
	}
	if _, err := w.At(w.Site).Prepare(t.Context(), "id", "fetch", []byte(w.args("docs.test", "/"))); err == nil {
		t.Error("a copy can fetch")
	}
}

func TestFetchRefusesAPrivateAddressUnlessItsHostIsNamed(t *testing.T) {
	w := newWebsite(t, "docs.test", "mirror.test")
	w.serve("/page", "text/plain", "content")
	w.HandleFunc("/to/{host}", func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, w.url(r.PathValue("host"), "/page"), http.StatusFound)
	})
	w.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	w.says("fetch", w.args("other.test", "/page"), "loopback address", "fetch:other.test:"+w.port)
	w.says("fetch", w.args("127.0.0.1", "/page"), "loopback address")
	w.says("fetch", w.args("[::ffff:127.0.0.1]", "/page"), "loopback address")
	w.says("fetch", w.args("docs.test", "/to/other.test"), "redirects to "+w.url("other.test", "/page"))
	if w.requests.Load() != 1 || w.lookups.Load() != 2 {
		t.Errorf("%d requests after %d lookups", w.requests.Load(), w.lookups.Load())
	}
	w.says("fetch", w.args("docs.test", "/to/mirror.test"), "content", "Redirected to")
	w.says("fetch", w.args("docs.test", "/loop"), "more than 10 times")
}

func TestAPublicNameLeadsToAPrivateAddressOnlyIfTheUserTypedIt(t *testing.T) {
	const private = "this host is on your own machine or network"
	w := newWebsite(t, "docs.example.org", "docs.test")
	w.serve("/page", "text/plain", "content")
	w.Handle("/away", http.RedirectHandler(w.url("docs.example.org", "/page"), http.StatusFound))
	for host, isPrivate := range map[string]bool{
		"docs.example.org": false, "localhost.example.org": false, "docs.example.org.": false,
		"localhost": true, "wiki": true, "Wiki.Internal.": true, "app.localhost": true, "127.0.0.1": true,
	} {
		call := must(w.prepare("fetch", w.args(host, "/page")))
		out := call.Run(t.Context(), Env{Budget: 900, ByUser: true})
		if slices.Contains(call.Card.Notes, private) != isPrivate || out.Failed == isPrivate {
			t.Errorf("%s: the card says %q, and then: %s", host, call.Card.Notes, out.ModelText)
		}
	}
	w.says("fetch", w.args("localhost", "/page"), "refused", "fetch:localhost:"+w.port)
	w.says("fetch", w.args("docs.example.org", "/page"), "refused", "--allow fetch:docs.example.org:"+w.port)
	w.says("fetch", w.args("docs.test", "/away"), "refused")
	w.Web.Typed = w.Web.Allows
	w.says("fetch", w.args("docs.example.org", "/page"), "content")
}

func TestFetchSendsNoSecretThatRedactionKnows(t *testing.T) {
	const key, phrase = "Zq8vN2xLp4Rt7Km1Wb9c", "c0rrect h0rse/b@ttery#9"
	w := newWebsite(t, "docs.test", "127.0.0.1")
	w.serve("/", "text/plain", "content")
	w.Redactor = must(redact.New(redact.Strict, "/home/me")).WithWorkspace(w.Workspace.Dir())
	w.Redactor.Refresh()
	if err := w.Workspace.WriteFile(".env", []byte("API_KEY="+key+"\nDB_PASSWORD='"+phrase+"'\n")); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{
		w.args("docs.test", "/"+key), w.args(key+".test", "/"), w.args("docs.test", "/?a=%zz&b=%5A"+key[1:]),
		w.args("docs.test", "/?q="+url.QueryEscape(phrase)), w.args("docs.test", "/"+url.PathEscape(phrase)),
		w.args("docs.test", "/?q="+phrase), w.args("docs.test", "/?q=/tmp/"+key),
		w.args("docs.test", "/?q=ghp"+"_"+strings.Repeat("aB3x", 9)),
	} {
		if told := w.told("fetch", args); !strings.Contains(told, "holds a secret") || strings.Contains(told, key) {
			t.Errorf("%s: %s", args, told)
		}
	}
	if w.requests.Load() != 0 || w.lookups.Load() != 0 {
		t.Errorf("%d requests after %d lookups", w.requests.Load(), w.lookups.Load())
	}
	w.says("fetch", w.args("127.0.0.1", "/?file=/home/me&commit=2d9dffa82904e96310b7da38652eef82413c1d57"), "content")
}

func TestFetchSendsNoCredentialAndUsesNoProxy(t *testing.T) {
	w := newWebsite(t, "docs.test")
	t.Setenv("HTTP_PROXY", w.url("me:pw@127.0.0.1", ""))
	w.HandleFunc("/login", func(out http.ResponseWriter, r *http.Request) {
		http.SetCookie(out, &http.Cookie{Name: "id", Value: "1"})
		http.Redirect(out, r, "/headers", http.StatusFound)
	})
	w.HandleFunc("/headers", func(out http.ResponseWriter, r *http.Request) {
		for _, name := range []string{"Cookie", "Authorization", "Proxy-Authorization", "Referer"} {
			_, _ = io.WriteString(out, r.Header.Get(name))
		}
		fmt.Fprintf(out, "<%s>", r.RequestURI)
	})
	w.says("fetch", w.args("docs.test", "/login"), untrustedPage+"</headers>")
}

func TestFetchHasLimitsOfSizeAndTime(t *testing.T) {
	w := newWebsite(t, "docs.test")
	w.Redactor = nil
	w.HandleFunc("/endless", func(out http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(out, strings.Repeat("some more words\n", 1000))
		}
	})
	w.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	w.says("fetch", w.args("docs.test", "/endless"), "first 5 MB")
	w.Web.Timeout = 50 * time.Millisecond
	w.says("fetch", w.args("docs.test", "/silent"), "longer than 50ms")
}
