package service

import (
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandpiper/sandbox/redact"
)

//go:embed openapi.json
var openAPI []byte

type route struct {
	method, path string
	// public routes need no token, so that what watches the service cannot run code on it.
	public bool
	serve  func(*handler, http.ResponseWriter, *http.Request) reply
}

var routes = []route{
	{http.MethodPost, "/execute", false, (*handler).execute},
	{http.MethodGet, "/healthz", true, (*handler).health},
	{http.MethodGet, "/metrics", true, func(h *handler, _ http.ResponseWriter, _ *http.Request) reply {
		return reply{http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", h.metrics.text()}
	}},
	{http.MethodGet, "/openapi.json", true, func(*handler, http.ResponseWriter, *http.Request) reply {
		return reply{http.StatusOK, jsonType, openAPI}
	}},
}

func (r route) methods() []string {
	if r.method == http.MethodGet {
		return []string{r.method, http.MethodHead}
	}
	return []string{r.method}
}

type handler struct {
	// token is hashed so that comparing it reveals not even its length.
	token    [sha256.Size]byte
	screen   string
	redactor *redact.Redactor
	pool     *pool
	// admitted holds a slot for each request that runs or waits.
	admitted chan struct{}
	log      *executionLog
	metrics  *metrics
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found := route{path: "other"}
	if i := slices.IndexFunc(routes, func(known route) bool { return known.path == r.URL.Path }); i >= 0 {
		found = routes[i]
	}
	answer := h.reply(w, r, found)
	h.metrics.add(httpRequests, 1, "route", found.path, "code", strconv.Itoa(answer.status))
	answer.send(w)
}

func (h *handler) reply(w http.ResponseWriter, r *http.Request, to route) reply {
	_, browser := r.Header["Origin"]
	allowed := slices.Contains(to.methods(), r.Method)
	switch {
	case browser:
		return refusal(http.StatusForbidden, "requests from browsers are refused; call the service from a program")
	case (!to.public || !allowed) && !h.authorized(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return refusal(http.StatusUnauthorized, "missing or wrong token; send the header Authorization: Bearer TOKEN")
	case to.serve == nil:
		return refusal(http.StatusNotFound, "no such path; use POST /execute, or see GET /openapi.json")
	case !allowed:
		w.Header().Set("Allow", strings.Join(to.methods(), ", "))
		return refusal(http.StatusMethodNotAllowed, "wrong method; use "+to.method+" "+to.path)
	}
	return to.serve(h, w, r)
}

func (h *handler) authorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sum := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return subtle.ConstantTimeCompare(sum[:], h.token[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

func (h *handler) health(http.ResponseWriter, *http.Request) reply {
	status, word := http.StatusOK, "ok"
	if h.pool.failing.Load() {
		status, word = http.StatusServiceUnavailable, "unavailable"
	}
	return reply{status, jsonType, map[string]any{"status": word, "requests": len(h.admitted)}}
}

const jsonType = "application/json"

type reply struct {
	status      int
	contentType string
	// body is bytes to send as they are, or a value to send as JSON.
	body any
}

func refusal(status int, reason string) reply {
	return reply{status, jsonType, map[string]any{"success": false, "error": reason}}
}

// send ignores errors: they mean that the client has left, and there is nobody to tell.
func (r reply) send(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	w.Header().Set("Content-Type", r.contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(r.status)
	if raw, ok := r.body.([]byte); ok {
		_, _ = w.Write(raw)
		return
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r.body)
}
