package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"unicode/utf8"

	"sandpiper/sandbox"
)

type response struct {
	sandbox.Result
	// Blocked is set when screening refused the call.
	Blocked  bool              `json:"blocked,omitempty"`
	Findings []sandbox.Finding `json:"findings,omitempty"`
	// Files is nil unless the request asked for them.
	Files []file `json:"files,omitzero"`
}

func (h *handler) execute(w http.ResponseWriter, r *http.Request) reply {
	// The slot comes first, as it also bounds how many bodies are in memory.
	select {
	case h.admitted <- struct{}{}:
		defer func() { <-h.admitted }()
	default:
		// A client that is still sending would see a broken connection, and not the answer.
		_, _ = io.CopyN(io.Discard, r.Body, maxBodyBytes)
		w.Header().Set("Retry-After", "1")
		return refusal(http.StatusTooManyRequests,
			fmt.Sprintf("%d requests are running or waiting; try again soon", cap(h.admitted)))
	}
	o, err := readRequest(w, r)
	if _, over := errors.AsType[tooLarge](err); over {
		return refusal(http.StatusRequestEntityTooLarge, err.Error())
	} else if err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	entry := newEntry(r.RemoteAddr, o.call)
	resp, err := h.run(r.Context(), o, entry)
	if err != nil && r.Context().Err() != nil {
		cancelled := sandbox.Result{WasKilled: true, KillReason: sandbox.KilledCancelled, ExitCode: -1}
		resp, err = response{Result: cancelled}, nil
	}
	entry.ended(resp, err)
	h.metrics.execution(entry)
	h.log.write(entry)
	w.Header().Set("X-Request-Id", entry.ID)
	if err != nil {
		return refusal(http.StatusServiceUnavailable, h.redactor.Text("the call did not run: "+err.Error()))
	}
	return reply{http.StatusOK, jsonType, h.redacted(resp)}
}

// run screens the call and runs it, unless ctx ends first.
func (h *handler) run(ctx context.Context, o checkedRequest, entry *entry) (response, error) {
	box, release, err := h.pool.take(ctx)
	entry.dequeued()
	if err != nil {
		return response{}, err
	}
	defer release()
	h.metrics.add(running, 1)
	defer h.metrics.add(running, -1)
	var resp response
	if h.screen != "off" {
		var inFiles []sandbox.Finding
		resp.Findings, err = box.Screen(ctx, o.call)
		if err == nil {
			inFiles, err = screenFiles(ctx, box, o.files)
		}
		if err != nil {
			return resp, fmt.Errorf("screening failed: %w", err)
		}
		resp.Findings = append(resp.Findings, inFiles...)
	}
	if reason := h.whyBlocked(resp.Findings, o); reason != "" {
		resp.Blocked, resp.Result = true, sandbox.Result{Error: reason, ExitCode: 1}
		return resp, nil
	}
	if err := putFiles(ctx, box, o.files); err != nil {
		return resp, err
	}
	filled := box.Info().ContainerID
	resp.Result, err = box.Run(ctx, o.call)
	if err != nil {
		return resp, err
	}
	if len(o.files) > 0 && box.Info().ContainerID != filled {
		resp.Notes = append(resp.Notes, "The sandbox was replaced before the call, "+
			"which ran without the files that were sent.")
	}
	if o.returnFiles {
		resp.addFiles(ctx, box, o.files)
	}
	return resp, nil
}

// addFiles does not fail, since the client must still get the result of a call that ran.
func (r *response) addFiles(ctx context.Context, box *sandbox.Sandbox, sent []file) {
	files, note, err := collectFiles(ctx, box, sent)
	if err != nil {
		note = fmt.Sprintf("No files could be returned: %v.", err)
	}
	if note != "" {
		r.Notes = append(r.Notes, note)
	}
	r.Files = append([]file{}, files...)
}

// whyBlocked says why a call may not run, or returns "". A syntax error is left for the interpreter to report.
func (h *handler) whyBlocked(findings []sandbox.Finding, o checkedRequest) string {
	writes := func(f sandbox.Finding) bool { return f.Kind == "write" }
	if o.returnFiles {
		findings = slices.DeleteFunc(slices.Clone(findings), writes)
	}
	reason := sandbox.Refusal(findings, h.screen == "block")
	if reason == "" {
		return ""
	}
	if h.screen == "block" && slices.ContainsFunc(findings, writes) {
		reason += `; to write files, set "return_files"`
	}
	return "blocked by screening; nothing ran: " + reason
}

func (h *handler) redacted(resp response) response {
	text := h.redactor.Text
	resp.Output, resp.Error, resp.Data = text(resp.Output), text(resp.Error), h.redactor.JSON(resp.Data)
	for i, note := range resp.Notes {
		resp.Notes[i] = text(note)
	}
	for i, c := range resp.Connections {
		resp.Connections[i] = sandbox.Connection{
			Host: text(c.Host), Address: text(c.Address), Allowed: c.Allowed, Reason: text(c.Reason),
		}
	}
	for i, f := range resp.Findings {
		resp.Findings[i].Text = text(f.Text)
	}
	for i, f := range resp.Files {
		if !utf8.Valid(f.Content) {
			continue
		}
		if hidden := text(string(f.Content)); hidden != string(f.Content) {
			resp.Files[i].Content, resp.Files[i].Redacted = []byte(hidden), true
		}
	}
	return resp
}
