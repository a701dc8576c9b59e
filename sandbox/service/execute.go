package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"sandpiper/sandbox"
)

type response struct {
	sandbox.Result
	// Blocked is set when screening refused the call.
	Blocked  bool              `json:"blocked,omitempty"`
	Findings []sandbox.Finding `json:"findings,omitempty"`
}

func (h *handler) execute(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, "the body passes 1 MiB; send less, or give the service the data with --mount")
		return
	}
	var call sandbox.Call
	if err == nil {
		call, err = parseCall(body)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	select {
	case h.admitted <- struct{}{}:
	default:
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, fmt.Sprintf("%d requests are running or waiting; try again soon", cap(h.admitted)))
		return
	}
	entry := newEntry(r.RemoteAddr, call)
	resp, err := h.run(r.Context(), call, entry)
	<-h.admitted
	if err != nil && r.Context().Err() != nil {
		resp, err = response{Result: sandbox.Result{WasKilled: true, KillReason: sandbox.KilledCancelled, ExitCode: -1}}, nil
	}
	h.log.write(entry, resp, err)
	w.Header().Set("X-Request-Id", entry.ID)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, h.redactor.Text("the call did not run: "+err.Error()))
		return
	}
	answer(w, http.StatusOK, h.redacted(resp))
}

// run screens the call and runs it, unless ctx ends first.
func (h *handler) run(ctx context.Context, call sandbox.Call, entry *entry) (response, error) {
	box, release, err := h.pool.take(ctx)
	entry.dequeued()
	if err != nil {
		return response{}, err
	}
	defer release()
	var resp response
	if h.screen != "off" {
		if resp.Findings, err = box.Screen(ctx, call); err != nil {
			return resp, fmt.Errorf("screening failed: %w", err)
		}
	}
	if reason := h.refusal(resp.Findings); reason != "" {
		resp.Blocked, resp.Result = true, sandbox.Result{Error: reason, ExitCode: 1}
		return resp, nil
	}
	resp.Result, err = box.Run(ctx, call)
	return resp, err
}

// refusal says why a call may not run, or returns "". A syntax error is left for the interpreter to report.
func (h *handler) refusal(findings []sandbox.Finding) string {
	if reason := sandbox.Refusal(findings, h.screen == "block"); reason != "" {
		return "blocked by screening; nothing ran: " + reason
	}
	return ""
}

func (h *handler) redacted(resp response) response {
	text := h.redactor.Text
	resp.Output, resp.Error, resp.Data = text(resp.Output), text(resp.Error), h.redactor.JSON(resp.Data)
	for i, note := range resp.Notes {
		resp.Notes[i] = text(note)
	}
	for i, c := range resp.Connections {
		resp.Connections[i] = sandbox.Connection{Host: text(c.Host), Address: text(c.Address), Allowed: c.Allowed, Reason: text(c.Reason)}
	}
	for i, f := range resp.Findings {
		resp.Findings[i].Text = text(f.Text)
	}
	return resp
}
